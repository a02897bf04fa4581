import { expect, navigate, review, test } from "./harness.ts";

test("a role is made and given out, and its session reads masked rows and changes nothing", async ({
  page,
  tarn,
  refusals,
}) => {
  refusals.push(422);
  await tarn.addStream("people", "id,name,email\n1,Ada,ada@example.com\n");
  await tarn.addStream("payroll", "id,pay\n1,10\n");
  const sql = "SELECT id, name, UPPER(email) AS shouted FROM people";
  await tarn.api("PUT /definitions/transforms/loud", { settings: { sql } });
  await tarn.api("POST /runs?wait=true", {});

  await page.goto("/ui/access");
  await page.getByRole("button", { name: "New role" }).click();
  await page.getByLabel("Name").fill("analyst");
  await page.getByLabel("Reads").fill("people\nlake.loud");
  await page.getByLabel("Masks").fill("people.emial");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText('did you mean "email"');
  await review(page, "access-role");
  await page.getByLabel("Masks").fill("email");
  await page.getByRole("button", { name: "Save" }).click();

  await page.getByRole("button", { name: "New token" }).click();
  await page.getByLabel("Name").fill("notebook");
  await page.getByLabel("May").selectOption("Read as analyst");
  await page.getByRole("button", { name: "Create" }).click();
  await expect(page.getByRole("dialog").getByLabel("Token")).toHaveValue(/^tarn_/);
  await page.getByRole("button", { name: "Done" }).click();
  await expect(page.getByRole("row", { name: /notebook/ })).toContainText("analyst");
  await review(page, "access");
  await page.getByRole("button", { name: "Revoke notebook" }).click();
  await page.getByRole("button", { name: "Revoke", exact: true }).click();
  await expect(page.getByRole("row", { name: /notebook/ })).toHaveCount(0);

  await page.getByRole("button", { name: "Sign-in link" }).click();
  await page.getByLabel("Name").fill("ana");
  await page.getByLabel("May").selectOption("Read as analyst");
  await page.getByRole("button", { name: "Create" }).click();
  await page.goto(await page.getByRole("dialog").getByLabel("Link", { exact: true }).inputValue());

  // From here on, any call of an admin's route is a refusal in the console, which fails the test.
  await expect(page.getByText("Reading as analyst")).toBeVisible();
  await page.goto("/ui/?step=transform:loud");
  await expect(page.getByRole("complementary", { name: "About loud" })).toBeVisible();
  await expect(page.getByRole("button", { name: /^(Run|Pause)/ })).toHaveCount(0);
  await navigate(page, "Explorer");
  await expect(page.getByRole("navigation", { name: "Objects" }).getByRole("link")).toHaveCount(2);
  await page.goto("/ui/explore/loud");
  await expect(page.getByRole("table", { name: "Rows" })).toContainText("Adamasked");
  await page.getByRole("tab", { name: "Columns" }).click();
  await expect(page.getByText("Masked for this role.")).toBeVisible();
  await page.getByRole("tab", { name: "Lineage" }).click();
  await page.getByLabel("Field", { exact: true }).selectOption("shouted");
  await page.getByRole("link", { name: "lake.people.email" }).click();
  await expect(page.getByRole("link", { name: "lake.loud.shouted" })).toBeVisible();
  await review(page, "lineage");

  await page.goto(`/ui/sql?q=${encodeURIComponent("SELECT name, email FROM people")}`);
  await page.getByRole("button", { name: "Run query" }).click();
  await expect(page.getByRole("region", { name: "Results" })).toContainText("Masked for the role analyst");
  await review(page, "sql-masked");
  await navigate(page, "Checks");
  await page.goto("/ui/streams");
  await expect(page.getByRole("heading", { name: "This page is for admins" })).toBeVisible();
});
