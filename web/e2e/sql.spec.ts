import { readFileSync } from "node:fs";
import { expect, markup, review, test } from "./harness.ts";
import { openShop, settingsOf } from "./shop.ts";
import { save, saveAndAwaitRun } from "./steps/audience.ts";

test("a query is completed, corrected, charted, downloaded and saved, and never over a change on disk", async ({
  page,
  tarn,
}) => {
  tarn.write("sql/by_status.sql", "SELECT status, COUNT(*) AS n\nFROM orders GROUP BY status\n");
  await openShop(tarn, "insights:\n  by_status: {sql_file: sql/by_status.sql}\n");
  await page.goto("/ui/sql");
  const editor = page.getByRole("textbox", { name: "SQL" });
  await expect(page.getByRole("button", { name: "orders", exact: true })).toBeVisible();
  await editor.pressSequentially("SELECT * FROM ord");
  await expect(page.getByRole("listbox").getByRole("option", { name: /^orders/ })).toBeVisible();

  const query = "SELECT status,\n  SUM(amount) AS total\nFROM orders GROUP BY status";
  await editor.fill(query.replace("amount", "amont"));
  await expect(page.getByText(/^Line 2: .*did you mean "amount"/)).toBeVisible();
  await expect(page.locator(".cm-lintRange-error")).toHaveText("amont");

  await editor.fill(`${query} ORDER BY total`);
  await editor.press("Control+Enter");
  await expect(page.getByRole("table", { name: "Results" }).getByRole("cell")).toHaveText([
    "returned",
    "15.00",
    "paid",
    "150.50",
    markup,
    "400.00",
  ]);
  await review(page, "sql-query");
  await page.getByRole("tab", { name: "Chart" }).click();
  await expect(page.getByRole("img", { name: "total by status" })).toBeVisible();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download all rows" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toContain("paid,150.5");

  await editor.fill('SELECT id, "open" AS state, amount FROM orders');
  await page.getByRole("link", { name: "Save as transform" }).click();
  await expect(page.locator(".cm-lintRange-error")).toContainText("open");
  await page.getByLabel("Type").selectOption("streaming");
  await page.getByLabel("Name", { exact: true }).fill("states");
  await saveAndAwaitRun(page);
  expect(await settingsOf(tarn, "transforms/states")).toEqual({
    sql: 'SELECT id, "open" AS state, amount FROM orders',
    type: "streaming",
  });
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("cell", { name: "open" })).toHaveCount(4);
  await page.getByRole("tab", { name: "Chart" }).click();
  await review(page, "sql-transform");

  await page.getByRole("tab", { name: "Saved SQL" }).click();
  await page.getByRole("link", { name: "by_status" }).click();
  await expect(editor).toContainText("COUNT(*) AS n");
  await editor.fill(query);
  const theirs = "SELECT status, MAX(amount) AS most FROM orders GROUP BY status\n";
  tarn.write("sql/by_status.sql", theirs);
  await page.getByRole("button", { name: "Compare" }).click();
  await expect(page.getByRole("dialog").locator("mark")).toContainText(["SUM(amount)", "MAX(amount)"]);
  await page.keyboard.press("Control+s");
  await page.getByRole("button", { name: "Discard mine" }).click();
  await expect(editor).toHaveText(theirs.trim());
  expect(tarn.read("sql/by_status.sql")).toBe(theirs);
  await editor.fill(query);
  await save(page);
  expect(tarn.read("sql/by_status.sql")).toBe(query);
});
