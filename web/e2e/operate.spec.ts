import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, navigate, review, test } from "./harness.ts";
import { openShop, settingsOf } from "./shop.ts";
import { save } from "./steps/audience.ts";
import { dropFile, uploadChange } from "./steps/streams.ts";

const messages = (page: Page) => page.getByRole("log", { name: "Messages" });
const stat = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
const tableRows = (page: Page, name: string) => page.getByRole("table", { name, exact: true }).locator("tbody tr");

test("an upload says what it did, and a stream is edited, held, accepted and rolled back", async ({ page, tarn }) => {
  const note = (end: string) => `${"a long note that is the same at first - ".repeat(3)}${end}`;
  const header = "id,note,price,sold\n";
  tarn.write("inbox/sales/left.csv", `${header}9,left by a removed stream,1.00,01/01/2020\n`);
  await tarn.addStream("old", "id\n1\n");
  await tarn.api("DELETE /definitions/streams/old");
  await page.goto("/ui/streams");
  await dropFile(page, "old.csv", `${header}1,${note("red")},1.50,03/04/2026\n2,b,2.50,05/04/2026\n`);
  await expect(page.getByText("A removed definition left 1 row under this name")).toBeVisible();
  await page.getByLabel("Name", { exact: true }).fill("sales");
  await page.getByLabel("Order of sold").selectOption("MM/dd/yyyy");
  await review(page, "stream-dates");
  await page.getByRole("button", { name: "Create and load" }).click();
  await expect(messages(page)).toContainText("Loaded sales: 2 inserted.");
  expect(tarn.cli("query", "--format", "csv", "SELECT MIN(sold) AS first FROM sales")).toContain("2026-03-04");

  const second = `${header}1,${note("blue")},1.50,03/04/2026\n3,c,1,01/01/2026\n3,d,3.14159,01/01/2026\n`;
  await uploadChange(page, "second.csv", second);
  await expect(messages(page)).toContainText("Loaded sales: 1 inserted, 1 updated, with 2 warnings.");
  await expect(page.getByRole("region", { name: "Last load" })).toContainText("rounded");
  await expect(page.getByRole("region", { name: "Last load" })).toContainText("dropped 1 row");
  await review(page, "stream-warnings");
  await uploadChange(page, "second.csv", second);
  await expect(messages(page)).toContainText("No row of sales changed");

  await page.getByRole("link", { name: "Edit" }).click();
  for (const [from, to] of [
    ["id", "code"],
    ["code", "sku"],
  ] as const) {
    await page.getByLabel(`Name of ${from}`).fill(to);
    await page.getByRole("button", { name: "Save", exact: true }).click();
    await expect(page.getByLabel(`Name of ${to}`)).toBeVisible();
    await tarn.api("POST /runs?wait=true", {});
  }
  await review(page, "stream-edit");
  expect(await settingsOf(tarn, "streams/sales")).toMatchObject({
    key: "sku",
    fields: { sku: { from: "id", renamed_from: "code" }, sold: { format: "MM/dd/yyyy" } },
  });

  await page.goto("/ui/explore/sales");
  await page.getByLabel("Field", { exact: true }).selectOption("price");
  await page.getByLabel("Operator").selectOption("is above");
  await page.getByLabel("Value").fill("1.5");
  await page.getByLabel("Value").press("Enter");
  await page.getByRole("tab", { name: "Versions" }).click();
  await page.getByRole("button", { name: "Version 2" }).click();
  const changed = page.getByRole("table", { name: "Changes" }).locator("ins");
  await expect(changed).toHaveText(note("blue"));
  for (const width of [1440, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    await expect(changed).toBeInViewport({ ratio: 0.99 });
    expect(await changed.evaluate((cell) => cell.scrollWidth - cell.clientWidth)).toBe(0);
  }
  await review(page, "explorer-long-values");
  await page.reload();
  await page.getByRole("tab", { name: "Rows" }).click();
  await expect(tableRows(page, "Rows")).toHaveText([/^2b/, /^3d/]);

  await page.getByRole("tab", { name: "Versions" }).click();
  await page.getByRole("button", { name: "Version 1" }).click();
  await page.getByRole("button", { name: "Roll back to this" }).click();
  await expect(page.getByRole("dialog")).toContainText("1 updated, 1 deleted");
  await expect(page.locator(".page-about")).toContainText("3 rows");
  await review(page, "rollback");
  await page.getByRole("button", { name: "Roll back", exact: true }).click();
  await expect(page.locator(".page-about")).toContainText("2 rows");

  await navigate(page, "Checks");
  await page.getByRole("link", { name: "New check" }).click();
  await page.getByLabel("Name", { exact: true }).fill("sane");
  await page.getByLabel("Object").selectOption("lake.sales");
  await page.getByLabel("Rule").selectOption("accepted_values");
  await page.getByRole("combobox", { name: "Fields" }).selectOption("sku");
  await page.getByRole("combobox", { name: "Values of sku" }).fill("1");
  await page.getByLabel("On failure").selectOption("warn");
  await save(page);
  expect(await settingsOf(tarn, "checks/sane")).toEqual({
    object: "lake.sales",
    accepted_values: { sku: ["1"] },
    on_fail: "warn",
  });
  await navigate(page, "Checks");
  await page.getByRole("link", { name: "Edit sane" }).click();
  await page.getByLabel("Rule").selectOption("expect");
  await page.getByLabel("On failure").selectOption("hold");
  await page.getByRole("textbox", { name: "Condition" }).fill("price < 100");
  await save(page);
  await review(page, "check");
  await page.goto("/ui/streams/sales");
  await uploadChange(page, "cents.csv", `${header}0,e,250,01/01/2026\n`);
  await expect(messages(page)).toContainText("sales is held");
  await expect(stat(page, "Rows")).toHaveText("Rows2");
  await navigate(page, "Holds");
  await expect(page.getByRole("main")).toContainText("sane: 1 row");
  await review(page, "holds");
  await page.getByRole("button", { name: "Accept" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Accept" }).click();
  await expect(page.getByRole("heading", { name: "Nothing is held" })).toBeVisible();
  await navigate(page, "Checks");
  await expect(tableRows(page, "Offending rows")).toHaveText([/^0/]);
  await review(page, "checks");

  await tarn.api("PUT /definitions/transforms/cheap", { settings: { sql: "SELECT sku FROM sales WHERE price < 2" } });
  await page.goto("/ui/sql/transforms/cheap");
  await page.locator(".cm-content").fill("SELECT sku FROM sales WHERE price > 100");
  await page.getByRole("button", { name: "Try on a branch" }).click();
  await expect(tableRows(page, "Changes")).toHaveText(["Gained0", "Lost1"]);
  expect(tarn.read("tarn.yaml")).toContain("price < 2");
  await review(page, "try");
  await page.getByRole("button", { name: "Promote" }).click();
  await expect(page.getByRole("button", { name: "Saved" })).toBeVisible();
  expect(tarn.read("tarn.yaml")).toContain("price > 100");
  await expect.poll(() => tarn.api("GET /branches")).toEqual({ branches: [] });

  await page.goto("/ui/explore/sales");
  const downloading = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  const lines = readFileSync(await (await downloading).path(), "utf8")
    .trimEnd()
    .split("\n");
  expect(lines.map((line) => line.split(",")[0])).toEqual(["\uFEFFsku", "0", "1", "2"]);
});

test("every page shows a fault, and a map of 100 steps can be read", async ({ page, tarn }) => {
  const long = (n: number) => `quarterly_revenue_by_region_and_product_line_${n}`;
  const step = (n: number) => `  ${long(n)}: {schedule: manual, sql: SELECT id FROM ${n % 5 ? long(n - 1) : "crm"}}\n`;
  await openShop(tarn, `transforms:\n${Array.from({ length: 97 }, (_, n) => step(n)).join("")}`);
  await page.goto("/");
  const cards = page.locator(".map-step");
  await expect(cards).toHaveCount(100);
  await expect(page.locator(".react-flow__viewport")).not.toHaveAttribute("style", /scale\(1\)/); // it has been fitted
  expect((await cards.first().boundingBox())?.width).toBeGreaterThan(140);
  await review(page, "map-large");
  await page.getByLabel("Find a step").fill("line_42");
  await page.getByRole("navigation", { name: "Steps" }).getByRole("button").click();
  await expect(cards).toHaveCount(6);
  const name = cards.getByTitle(long(42));
  await expect(name).toBeInViewport({ ratio: 0.99 });
  expect(await name.evaluate((text) => text.scrollWidth - text.clientWidth)).toBe(0);
  await review(page, "map-line");

  const definitions = tarn.read("tarn.yaml");
  tarn.write("tarn.yaml", `${definitions}  oops: [\n`);
  await navigate(page, "Streams");
  const faults = page.getByRole("region", { name: "Faults in the project" });
  await faults.getByText("The project has 1 fault").click();
  await expect(faults.getByRole("listitem").first()).toContainText("tarn.yaml:");
  await expect(tableRows(page, "Streams")).toHaveCount(3);
  await review(page, "fault");
  tarn.write("tarn.yaml", definitions);
  await expect(faults).toBeHidden();
});

test("streams are added from forms, and Runs folds retries and cancels a step", async ({ page, tarn, refusals }) => {
  refusals.push(403);
  await page.goto("/ui/streams");
  await page.getByRole("link", { name: "Ingestion API" }).click();
  await page.getByLabel("Source", { exact: true }).fill("web");
  await page.getByLabel("Object").fill("clicks");
  await page.getByRole("button", { name: "Add field" }).click();
  await page.getByLabel("Name of field 1").fill("id");
  await page.getByLabel("Key").fill("id");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(stat(page, "Rows")).toBeVisible();
  expect(await settingsOf(tarn, "streams/clicks")).toEqual({
    api: { source: "web", object: "clicks" },
    key: "id",
    fields: { id: "text" },
  });

  await page.goto("/ui/streams/new/postgres");
  await page.getByLabel("Table").fill("public.customers");
  await page.getByLabel("Address").fill("postgres://me:hunter2@127.0.0.1/shop");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("alert")).toContainText("would put a secret");
  await page.getByLabel("Address").fill("${PG_URL}");
  await page.getByRole("button", { name: "Check" }).click();
  await expect(page.getByRole("alert")).toContainText("lake: {secrets: [PG_URL]}");
  await review(page, "stream-postgres");

  // What the server takes only from disk is given as text, which is a definition with no fault.
  await page.goto("/ui/streams/new/iceberg");
  await page.getByLabel("Metadata file").fill("lake/v1.metadata.json");
  await page.getByLabel("Key").pressSequentially("shop, id");
  await review(page, "stream-iceberg");
  tarn.write("defs/new.yaml", await page.getByRole("region", { name: "Definition" }).innerText());
  expect(await settingsOf(tarn, "streams/new_stream")).toEqual({
    iceberg: { metadata: "lake/v1.metadata.json" },
    key: ["shop", "id"],
  });
  rmSync(join(tarn.dir, "defs/new.yaml"));

  await tarn.addStream("big", `id,n\n${Array.from({ length: 3000 }, (_, n) => `o${n},${n}`).join("\n")}\n`);
  for (let run = 0; run < 50; run++) await tarn.api("POST /runs?wait=true", { names: ["clicks"] });
  await page.goto("/ui/runs");
  await expect(page.getByRole("button", { name: "Show earlier runs" })).toBeVisible();
  await page.getByLabel("Step", { exact: true }).selectOption("stream:big");
  await expect(page.locator(".run-summary")).toHaveText([/3,000 inserted/]);

  const sql = "SELECT 1 AS one, COUNT(*) AS n FROM big a, big b, big c, big d WHERE a.n * b.n + c.n * d.n = 7";
  await tarn.api("PUT /definitions/transforms/slow", { settings: { sql, key: "one" } });
  await page.goto("/ui/runs?step=transform:slow");
  await expect(stat(page, "Running: slow")).toBeVisible();
  await stat(page, "Running: slow").getByRole("button", { name: "Cancel" }).click();
  await expect(page.locator(".run-summary")).toHaveText([/Canceled/]);
  await expect(stat(page, "Running: slow")).toBeHidden();

  tarn.write("inbox/big/big.csv", "other\n1\n");
  await page.getByLabel("Step", { exact: true }).selectOption("stream:big");
  await page.getByLabel("Failures only").check();
  await expect(page.locator(".run-summary")).toHaveText([/tried \d+ times/]);
  await review(page, "runs-retries");

  await navigate(page, "SQL");
  await page.locator(".cm-content").fill("SELECT 'a' AS what, 5 AS gain, -3 AS loss");
  await page.keyboard.press("Control+Enter");
  await page.getByRole("tab", { name: "Chart" }).click();
  await page.getByLabel("Kind of chart").selectOption("stacked");
  await page.getByRole("checkbox", { name: "loss" }).check();
  const [gain, loss] = await page
    .locator(".chart rect[rx]")
    .evaluateAll((bars) =>
      bars.map((bar) => (bar as SVGRectElement).getBBox()).map(({ y, height }) => ({ top: y, bottom: y + height })),
    );
  expect(loss?.top).toBeCloseTo(gain!.bottom);
});

test.describe(() => {
  test.use({ project: "broken" });

  test("a server that starts on broken YAML does not call the project empty", async ({ page, tarn, refusals }) => {
    refusals.push(422);
    await page.goto("/");
    await expect(page.getByText("The project has 1 fault, and nothing runs")).toBeVisible();
    for (const label of ["Transforms", "SQL", "Streams"]) {
      await navigate(page, label);
      await expect(page.getByRole("heading", { name: label, level: 1 })).toBeVisible();
      await expect(page.getByRole("main")).toContainText("not valid YAML");
    }
    tarn.write("tarn.yaml", "streams:\n  sales: {files: inbox/sales/*.csv, key: id, fields: {id: text}}\n");
    await expect(tableRows(page, "Streams")).toHaveText([/^sales/]);
  });
});
