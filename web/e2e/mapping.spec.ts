import { expect, markup, navigate, review, test } from "./harness.ts";
import { openShop, settingsOf } from "./shop.ts";
import { buildSegment, expectSegmentCount, mapObject, saveAndAwaitRun } from "./steps/audience.ts";

test("fields are mapped by suggestion, as custom fields and with qualifiers", async ({ page, tarn }) => {
  await openShop(tarn, "mappings:\n  web_people: {from: web, to: Individual, fields: {Id: id}}\n");
  await page.goto("/ui/mapping");
  await mapObject(page, { from: "crm", to: "Individual", fields: { MiddleName: markup }, newFields: ["tier"] });
  expect(await settingsOf(tarn, "mappings/crm_to_individual")).toEqual({
    from: "crm",
    to: "Individual",
    fields: { Id: "id", FirstName: "first_name", LastName: "surname", MiddleName: markup, Tier: "tier" },
  });
  await expect(page.getByRole("row", { name: /^FirstName/ })).toContainText(markup);

  await navigate(page, "Mapping");
  await review(page, "mapping-list");
  await page.getByRole("link", { name: "Map orders" }).click();
  await page.getByRole("button", { name: "SalesOrder", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("Whose ids does SoldToCustomerId hold?");
  await review(page, "mapping-editor");
  await page.getByLabel("Qualifier of SoldToCustomerId").fill("CRM");
  await saveAndAwaitRun(page);
  expect(
    await tarn.api("POST /query", {
      sql: "SELECT KQ_SoldToCustomerId, GrandTotalAmount FROM SalesOrder WHERE Id = 'a'",
    }),
  ).toMatchObject({ rows: [["CRM", 120.5]] });

  await page.goto("/ui/mapping/new?from=web");
  await page.getByRole("button", { name: "New custom object" }).click();
  await page.getByLabel("Object name").fill("Signup");
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Source of Surname")).toHaveValue("surname");
  await saveAndAwaitRun(page);
  await buildSegment(page, { name: "smiths", of: "Signup", field: "Surname", operator: "starts with", value: "sm" });
  await expectSegmentCount(page, 2);
});
