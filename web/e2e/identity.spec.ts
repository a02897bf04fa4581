import { expect, markup, review, test } from "./harness.ts";
import { openShop, people, settingsOf } from "./shop.ts";
import { save, saveAndAwaitRun } from "./steps/audience.ts";

test("rules are written, and a profile shows how they linked its records", async ({ page, tarn, refusals }) => {
  refusals.push(400); // an edited ruleset has no figures until it has run
  await openShop(tarn, people);
  await page.goto("/ui/identity");
  await page.getByRole("link", { name: "Write match rules" }).click();
  await saveAndAwaitRun(page);
  await expect(page.getByRole("group", { name: "Unified profiles" })).toContainText("6");

  await page.getByRole("tab", { name: "Rules" }).click();
  await page.getByRole("button", { name: "Add rule" }).click();
  const rule = page.getByRole("group", { name: "Rule 2" });
  await rule.getByLabel("Rule name").fill(markup);
  for (const field of ["FirstName", "LastName"]) {
    await rule.getByLabel("Add a field").selectOption(field);
    await rule.getByLabel(`How ${field} is compared`).selectOption("fuzzy");
  }
  await page.getByLabel("Value of FirstName").selectOption("source_priority");
  await page.getByRole("button", { name: "Move web earlier" }).click();
  await review(page, "identity-rules");
  await save(page);
  expect(await settingsOf(tarn, "identity/people")).toEqual({
    match: [
      { name: "email", all: { "ContactPointEmail.EmailAddress": "normalized" } },
      { name: markup, all: { FirstName: "fuzzy", LastName: "fuzzy" } },
    ],
    reconcile: { FirstName: { source_priority: ["web", "crm"] } },
  });

  await page.getByRole("tab", { name: "Consolidation" }).click();
  await expect(page.getByRole("group", { name: "Consolidation rate" })).toContainText("37.5%");
  await expect(page.getByRole("table", { name: "Records by source" }).getByRole("cell")).toHaveText([
    "crm",
    "5",
    "2",
    "40%",
    "web",
    "3",
    "3",
    "100%",
  ]);
  await review(page, "identity-consolidation");

  await page.getByRole("tab", { name: "Profiles" }).click();
  const profiles = page.getByRole("table", { name: "Profiles" }).getByRole("link");
  await page.getByLabel("Search profiles").fill("o'neil");
  await expect(profiles).toHaveCount(1);
  await page.getByLabel("Search profiles").fill("RS@example");
  await expect(page.getByRole("cell", { name: "Bob" })).toBeVisible();
  await profiles.click();
  const graph = page.getByRole("figure", { name: "Match graph" });
  await expect(graph.locator("strong")).toHaveCount(3);
  await expect(graph.getByText("Rob Smyth")).toBeVisible();
  await expect(graph.getByText(markup)).toBeVisible();
  await expect(page.getByRole("table", { name: "Links" })).toContainText("both have bob@example.com");
  await review(page, "identity-profile");

  refusals.push(404); // the profile is gone
  const bobs = () => tarn.cli("query", "--format", "csv", "SELECT COUNT(*) AS n FROM crm WHERE first_name = 'Robert'");
  await page.getByRole("button", { name: "Erase…" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("row", { name: "lake.web" }).getByRole("cell")).toHaveText(["lake.web", "2", "0"]);
  await review(page, "identity-erase");
  expect(bobs()).toMatch(/^n\s+1/);
  for (const box of await dialog.getByRole("checkbox").all()) await box.check();
  await dialog.getByRole("button", { name: "Erase", exact: true }).click();
  await expect(dialog).toContainText("This person was erased");
  expect(bobs()).toMatch(/^n\s+0/);

  // Two people share an address, and only one of them is to go.
  await dialog.getByRole("button", { name: "Done" }).click();
  await profiles.first().waitFor();
  expect(await profiles.count()).toBe(4); // at once, and not only after the list has been asked for again
  await page
    .getByRole("row", { name: /\bNg\b/ })
    .getByRole("link")
    .click();
  await page.getByRole("button", { name: "Erase…" }).click();
  await expect(dialog).toContainText("their first names or birth dates differ");
  await expect(dialog).not.toContainText("--");
  await dialog.getByLabel("Whom to erase").selectOption({ label: "Only 3 (WEB): Cy Ng" });
  await expect(dialog.getByRole("row", { name: "lake.web" })).toBeVisible();
  await expect(dialog.getByRole("row", { name: "lake.crm" })).toBeHidden();
  await dialog.getByLabel("I understand").check();
  await dialog.getByRole("button", { name: "Erase", exact: true }).click();
  await expect(dialog).toContainText("This record was erased");
  const sql = "SELECT DataSourceObject FROM Individual WHERE LastName = 'Ng'";
  expect(await tarn.api("POST /query", { sql })).toMatchObject({ rows: [["crm"]] });
});
