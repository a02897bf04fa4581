import type { Locator } from "@playwright/test";
import { expect, markup, review, test } from "./harness.ts";
import { openShop, orders, sales, settingsOf } from "./shop.ts";
import { expectSegmentCount, save, saveAndAwaitRun } from "./steps/audience.ts";

async function fillClause(within: Locator, field: string, comparison: string, value?: string) {
  await within.getByRole("combobox", { name: "Field" }).last().selectOption({ label: field });
  await within.getByLabel("Comparison").last().selectOption({ label: comparison });
  if (value) await within.getByLabel("Value", { exact: true }).last().fill(value);
}

test("a nested segment is built without SQL, follows the data, and is activated", async ({ page, tarn }) => {
  await openShop(tarn, sales);
  await page.goto("/ui/segments/new");
  await expectSegmentCount(page, 8);
  await page.getByLabel("Name", { exact: true }).fill("best");

  await page.getByRole("button", { name: "Add field" }).first().press("Enter");
  await expect(page.getByRole("combobox", { name: "Field" })).toBeFocused();
  const own = page.getByRole("group", { name: "Field" });
  await fillClause(own, "Tier", "contains", "100%");
  await expectSegmentCount(page, 1); // and not the tier 1000
  await expect(page.getByRole("table", { name: "Some members" })).toContainText(markup);
  await fillClause(own, "Tier", "is not", "1000");
  await expectSegmentCount(page, 7); // also those with no tier
  await expect(own).toContainText("Includes rows with no value");

  await page.getByRole("button", { name: "Add group" }).first().click();
  const group = page.getByRole("group", { name: "Group" });
  await group.getByRole("button", { name: "Add related rows" }).click();
  const related = group.getByRole("group", { name: "Related rows" });
  await related.getByLabel("Related object").selectOption("SalesOrder");
  await related.getByRole("button", { name: "Filter rows" }).click();
  await fillClause(related, "PurchaseOrderDate", "is in the last");
  await related.getByRole("button", { name: "Count or total" }).click();
  await group.getByRole("button", { name: "Add insight" }).click();
  await page.keyboard.press("Control+s");
  await expect(page.getByRole("alert")).toContainText("1 unfinished criterion");
  await group.getByRole("combobox", { name: "Insight" }).selectOption("spend");
  await fillClause(group, "total", "is more than", "300");
  await expectSegmentCount(page, 2);
  await saveAndAwaitRun(page);
  expect(await settingsOf(tarn, "segments/best")).toEqual({
    of: "Individual",
    include: {
      all: [
        { where: "Tier IS DISTINCT FROM '1000'" },
        {
          any: [
            {
              related: "SalesOrder",
              where: "PurchaseOrderDate BETWEEN NOW() - INTERVAL 30 DAY AND NOW()",
              having: "COUNT(*) >= 2",
            },
            { insight: "spend", where: "total > 300" },
          ],
        },
      ],
    },
  });

  await expectSegmentCount(page, 2);
  tarn.write("inbox/orders/2.csv", orders("e,2,5,paid,1", "f,5,999,paid,200"));
  await expectSegmentCount(page, 4);
  await review(page, "segment-builder");

  await page.getByRole("link", { name: "Activate" }).click();
  await page.getByLabel("Reach them by").selectOption("ContactPointEmail");
  for (const field of ["LastName", "EmailAddress", "total"]) await page.getByLabel(field, { exact: true }).check();
  await expect(page.getByRole("table", { name: "Some rows" })).toContainText("ada@example.com");
  await review(page, "activation");
  await saveAndAwaitRun(page);
  expect(tarn.read("out/best/send_best-00000001-full.csv")).toContain("2,CRM,O'Neil,ada@example.com,20");
});

test("a date means its whole day, and the last days end now", async ({ page, tarn }) => {
  const soon = new Date(Date.now() + 86_400_000).toISOString();
  tarn.write(
    "inbox/orders/2.csv",
    `${orders()}\nx,4,1,paid,2020-03-01T15:30:00Z\ny,4,1,paid,2020-03-03T23:59:00Z\nz,5,1,paid,${soon}\n`,
  );
  tarn.write(
    "defs/days.yaml",
    `segments: {days: {of: SalesOrder, include: {where: "PurchaseOrderDate = DATE '2020-03-01'"}}}`,
  );
  await openShop(tarn, sales);
  await page.goto("/ui/segments/edit/days");
  const clause = page.getByRole("group", { name: "Field" });
  const compare = (label: string) => clause.getByLabel("Comparison").selectOption({ label });
  await expectSegmentCount(page, 0);
  await expect(clause).toContainText("This compares with midnight");
  await compare("is on");
  await expectSegmentCount(page, 1);
  await expect(clause.getByLabel("Comparison")).not.toContainText("is exactly");
  await compare("is between");
  await clause.getByLabel("To", { exact: true }).fill("2020-03-03");
  await expectSegmentCount(page, 2);
  await save(page);
  await page.reload();
  await expect(clause.getByLabel("To", { exact: true })).toHaveValue("2020-03-03");
  await review(page, "segment-days");
  await compare("is newer than");
  await expectSegmentCount(page, 4);
  await compare("is in the last");
  await expectSegmentCount(page, 3);
  await save(page);
  await page.reload();
  await expect(clause.getByLabel("How long")).toHaveValue("30");
});

test("what was written by hand outlasts the builder, also when it changes meanwhile", async ({
  page,
  tarn,
  refusals,
}) => {
  const written = `segments:
  gold: {of: Individual, include: {where: "Tier = 'gold'"}}
  odd:
    description: Kept
    of: Individual
    include:
      any:
        - where: LENGTH(FirstName) > 3 OR Id IN (SELECT SoldToCustomerId FROM SalesOrder) # too much for pickers
        - where: firstname='A AND B'  and  "LastName" in ('x','it''s')
        - where: Tier = 'a' OR Tier = 'b' AND Id = ''
        - where: true
        - not: {not: {segment: gold}}
        - {related: SalesOrder, via: SoldToCustomerId, having: sum(GrandTotalAmount) between 1 and 12345678901234567890.5}
    exclude:
      where: LastName = 'Ray'
    rank: {by: spend.total, limit: 50, per: Tier}
`;
  tarn.write("defs/segments.yaml", written);
  await openShop(tarn, sales);
  await page.goto("/ui/segments");
  await page.getByRole("link", { name: "odd" }).click();
  await expectSegmentCount(page, 7);
  await expect(page.getByRole("textbox", { name: "Condition in SQL" })).toHaveCount(2);
  await expect(page.getByLabel("Value", { exact: true }).first()).toHaveValue("A AND B");
  await review(page, "segment-handwritten");
  const excluded = page.getByLabel("Value", { exact: true }).last();
  await excluded.fill("Ng");
  await save(page);
  expect(tarn.read("defs/segments.yaml")).toBe(written.replace("'Ray'", "'Ng'"));

  // The file changes as the save is on its way, so only the server can know.
  refusals.push(409);
  const theirs = written.replace("limit: 50", "limit: 1");
  await page.route("**/definitions/segments/odd", async (route) => {
    tarn.write("defs/segments.yaml", theirs);
    await route.continue();
  });
  await excluded.fill("Park");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("Nothing was overwritten");
  await expect(excluded).toHaveValue("Park");
  expect(tarn.read("defs/segments.yaml")).toBe(theirs);
});
