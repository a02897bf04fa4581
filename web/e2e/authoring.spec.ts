import { join } from "node:path";
import type { Route } from "@playwright/test";
import { expect, review, test } from "./harness.ts";
import { openShop, people, settingsOf } from "./shop.ts";
import { builder } from "./steps/builder.ts";

test("a SQL transform loses no edit, shows current rows, and is renamed", async ({ page, tarn, refusals }) => {
  await openShop(tarn, "transforms:\n  gone: {sql: SELECT id FROM crm}\n");
  await tarn.api("DELETE /definitions/transforms/gone");
  await page.goto("/ui/transforms");
  await page.getByRole("link", { name: "Write SQL" }).click();
  await page.getByLabel("Type").selectOption("streaming");
  const editor = page.getByRole("textbox", { name: "SQL" });
  await editor.fill('SELECT id, "open" AS state, amount FROM orders');
  await page.getByLabel("Name", { exact: true }).fill("gone");

  refusals.push(401, 428);
  tarn.cli("token", "revoke", "browser");
  await page.getByRole("button", { name: "Save", exact: true }).dispatchEvent("click");
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await page.keyboard.press("Escape");
  // The page hears that it has no session only after it has got the new one.
  const answered = Promise.withResolvers<undefined>();
  const signedIn = page.waitForResponse("**/signin");
  const answerLate = async (route: Route) => {
    const response = await route.fetch();
    answered.resolve(undefined);
    await (await signedIn).finished();
    await route.fulfill({ response });
  };
  await page.route("**/session", answerLate, { times: 1 });
  const asking = setInterval(() => void page.evaluate(() => dispatchEvent(new Event("tarn:unauthorized"))), 100);
  await answered.promise;
  clearInterval(asking);
  await page.getByLabel("Or paste an admin token").fill(tarn.token);
  await page.getByLabel("Or paste an admin token").press("Enter");
  await expect(page.getByText("Your session has ended")).toBeHidden();
  await expect(editor).toContainText('"open" AS state');

  await page.getByRole("button", { name: "Try on a branch" }).click();
  await page.getByRole("dialog", { name: "Take over a kept object?" }).getByRole("button", { name: "Cancel" }).click();

  const key = page.getByRole("combobox", { name: "Key" });
  await key.pressSequentially("id");
  await key.press("Control+s");
  await expect(page.getByRole("dialog")).toContainText("lake.gone (5 rows)");
  await page.getByRole("button", { name: "Take it over" }).click();
  await expect(page.getByRole("button", { name: "Saved" })).toBeVisible();
  expect(await settingsOf(tarn, "transforms/gone")).toMatchObject({ type: "streaming", key: "id" });
  await key.pressSequentially("state");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect.poll(() => settingsOf(tarn, "transforms/gone")).toMatchObject({ key: ["id", "state"] });

  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("cell", { name: "open" })).toHaveCount(4);
  await editor.fill('SELECT id, "shut" AS state, amount FROM orders');
  await page.getByRole("button", { name: "Try on a branch" }).click();
  await page.getByRole("button", { name: "Promote" }).click();
  await expect(page.getByRole("dialog")).toBeHidden(); // it has such cells too
  await expect(page.getByRole("cell", { name: "shut" })).toHaveCount(4);
  tarn.write("inbox/orders/2.csv", "id,customer_id,amount,status,ordered_at\ne,1,1,paid,\n");
  await expect(page.getByRole("cell", { name: "shut" })).toHaveCount(5);

  await page.getByRole("button", { name: "Rename gone" }).click();
  await page.getByLabel("New name").fill("states");
  await review(page, "rename");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "states", level: 1 })).toBeVisible();
  await expect(page.getByRole("link", { name: "states" })).toBeVisible();
  expect(await settingsOf(tarn, "transforms/states")).toMatchObject({ renamed_from: "gone" });
});

test("a mapping shows its qualifiers, its dangling references and whose schedule it has", async ({ page, tarn }) => {
  const sales =
    "  sales: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: status}, qualifiers: {SoldToCustomerId: CRM}}\n";
  await openShop(tarn, people.replace("from: web,", 'schedule: "0 6 * * *", from: web,') + sales);
  await page.goto("/ui/mapping");
  await expect(page.getByRole("row", { name: /^crm_people/ })).toContainText("Daily at 06:00, with web_people");
  await page.getByRole("link", { name: "sales", exact: true }).click();
  await expect(page.getByText("Resolves to SHOP")).toBeVisible();
  await expect(page.getByText("4 rows refer to no Individual under the qualifier CRM")).toBeVisible();
  await page.getByLabel("Source of SoldToCustomerId").selectOption("customer_id");
  await expect(page.getByText("rows refer to no")).toBeHidden();
  await expect(page.getByText("Resolves to SHOP")).toBeVisible(); // both notes are away until the edit is checked
  await expect(page.getByText("rows refer to no")).toBeHidden();
  await page.goto("/ui/mapping/edit/crm_people");
  await expect(page.getByRole("group", { name: "Runs" })).toContainText("Daily at 06:00As set on web_people");
  await page.getByRole("link", { name: "web_people" }).click();
  await expect(page.getByText("Also governs crm_people")).toBeVisible();
});

const exported = (least: number) => ({
  name: "Totals",
  definition: {
    nodes: {
      L: { action: "load", parameters: { dataset: { name: "events" } } },
      F: {
        action: "filter",
        sources: ["L"],
        parameters: {
          filterExpressions: [
            { field: "kind", operator: "EQUAL", operands: ["none"] },
            { field: "kind", operator: "NOT", operands: ["none"] },
            { field: "id", operator: "GREATER_THAN", operands: [least] },
          ],
          filterBooleanLogic: "1 OR 2 AND 3",
        },
      },
      A: { action: "aggregate", sources: ["F"], parameters: { aggregations: [{ action: "COUNT", name: "n" }] } },
      T: { action: "output", sources: ["A"], parameters: { name: "totals" } },
      R: { action: "output", sources: ["L"], parameters: { name: "refs" } },
    },
    ui: { nodes: Object.fromEntries([..."LFATR"].map((id, i) => [id, { label: id, left: 140 * i, top: 0 }])) },
    outputDataObjects: [{ name: "refs", category: "Profile", fields: [{ name: "id", isPrimaryKey: true }] }],
  },
});

test("the builder imports again, and tells what is true of all rows", async ({ page, tarn, refusals }) => {
  const rows = Array.from({ length: 50_001 }, (_, i) => `${i + 1},${i % 50_000},${i < 50_000 ? "common" : "rare"}`);
  await tarn.addStream("events", `id,ref,kind\n${rows.join("\n")}\n`);
  await tarn.api("POST /import", { content: JSON.stringify(exported(7)) });
  const b = builder(page);
  const dialog = page.getByRole("dialog");
  tarn.write("../kit/main/Totals.json", JSON.stringify(exported(0)));
  tarn.write("../kit/README.md", "");
  await page.goto("/ui/transforms");
  await page.getByRole("button", { name: "Import from Data 360" }).click();
  await dialog.locator("input[webkitdirectory]").setInputFiles(join(tarn.dir, "../kit"));
  await expect(dialog).toContainText("1 transform differs from the file");
  await review(page, "import-differs");
  await dialog.getByRole("button", { name: "Replace with the file’s" }).click();
  await expect(dialog.getByRole("cell", { name: "Updated" })).toBeVisible();
  await dialog.getByRole("button", { name: "Open Totals" }).click();

  // The cards are in one row, so the line to the last has to leave it.
  const [line, row] = [b.canvas.getByLabel("From L to R"), b.card("F")];
  await expect(line).toBeAttached();
  await expect
    .poll(async () => (await line.boundingBox())!.height / (await row.boundingBox())!.height)
    .toBeGreaterThan(0.6);

  await b.card("F").click();
  await expect(b.settings.getByText("Rows where kind is empty are left out too")).toBeVisible();
  await b.click("Remove condition 1");
  await expect(b.text("Custom logic")).toHaveValue("1 AND 2");
  await b.click("Add condition");
  await expect(b.text("Custom logic")).toHaveValue("1 AND 2 AND 3");
  await b.click("Remove condition 3");

  await b.card("A").click();
  await b.settings.getByText("Pivot or hierarchy").click();
  await b.pick("Pivot by", "kind");
  await b.click("Use its 2 values");

  await page.getByRole("button", { name: "JSON" }).click();
  await dialog.getByRole("textbox").pressSequentially("x");
  for (let i = 0; i < 3; i++) await page.keyboard.press("Escape");
  await dialog.getByRole("button", { name: "Keep editing" }).click();
  refusals.push(400);
  await dialog.getByRole("button", { name: "Apply" }).click();
  await expect(dialog.getByText(/^Line 1: /)).toBeVisible();
  await dialog.getByRole("button", { name: "Close" }).click();
  await dialog.getByRole("button", { name: "Discard changes" }).click();

  await page.getByRole("button", { name: "Schedule" }).click();
  await dialog.getByLabel("Run", { exact: true }).selectOption("cron");
  await dialog.getByLabel("Cron line").fill("61 * * * *");
  await dialog.getByRole("button", { name: "Apply" }).click();
  await expect(dialog.getByRole("alert")).toContainText("61");
  await dialog.getByRole("button", { name: "Cancel" }).click();

  // The run that the page asks for comes second, and so finds nothing left to do.
  await page.route("**/runs?wait=true", async (route) => {
    await tarn.api("POST /runs?wait=true", {});
    await route.continue();
  });
  const saves: string[] = [];
  page.on("request", (request) => void (request.method() === "PUT" && saves.push(request.url())));
  await page.getByRole("button", { name: "Save and run" }).evaluate((button) => {
    // Both clicks come before the button is drawn as busy, as they do on a slow page.
    for (const detail of [1, 2]) button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail }));
  });
  await expect(page.getByRole("log")).toContainText("1 updated");
  expect(saves).toHaveLength(1);
  expect(tarn.cli("query", "SELECT common_n, rare_n FROM totals", "--format", "csv")).toContain("50000,1");

  await b.card("R").click();
  await expect(b.settings.getByLabel("Category")).toHaveValue("profile");
  // Both edits come before the server has said anything of the first.
  const edited = Promise.withResolvers<undefined>();
  await page.route("**/inspect", async (route) => {
    await edited.promise;
    await route.continue();
  });
  await b.click("Remove id from Key");
  await b.pick("Key", "ref");
  await expect(b.settings.getByRole("button", { name: /^Remove .* from Key$/ })).toHaveCount(1);
  await expect(b.settings.getByText(/No two rows/)).toHaveCount(0);
  edited.resolve(undefined);
  const duplicates = b.preview.getByRole("tab", { name: /^Duplicates/ });
  await expect(duplicates).toContainText("None in the sample");
  await duplicates.click();
  await b.preview.getByRole("button", { name: "Check all rows" }).click();
  await expect(duplicates).toContainText("Found");
  await expect(b.card("R")).toContainText("1 key is on more than one row");

  await page.getByRole("button", { name: "Undo" }).click();
  await b.pick("Key", "id");
  await b.text("Object name").fill("renamed");
  await page.getByRole("button", { name: "Try on a branch" }).click();
  await page.getByRole("button", { name: "Promote" }).click();
  await expect(page.getByRole("button", { name: "Run now" })).toBeVisible();
  await expect.poll(() => tarn.api("GET /objects/renamed")).toMatchObject({ key: ["id"], category: "profile" });
});
