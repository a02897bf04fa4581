import { readFileSync } from "node:fs";
import { expect, markup, review, test } from "./harness.ts";
import { builder, dragAround, wideGraph } from "./steps/builder.ts";

const orders = `id,person,amount\no1,${markup},10\no2,bo,20\no3,bo,5\n`;

test("a transform is built, mended, scheduled and saved by keyboard alone", async ({ page, tarn }) => {
  await tarn.addStream("orders", orders);
  const b = builder(page);
  const { keyboard } = page;
  const add = async (search: string) => {
    await keyboard.press("a");
    await keyboard.type(search);
    await keyboard.press("Enter");
  };
  await page.goto("/ui/transforms/new");
  await expect(page.getByRole("button", { name: "orders" })).toBeVisible();
  await add("orders");
  await b.expectRows([`o1 ${markup} 10.00`, "o2 bo 20.00", "o3 bo 5.00"]);

  await keyboard.press("Escape");
  await add("formula");
  await keyboard.type("twice");
  await keyboard.press("Tab");
  await keyboard.press("Tab");
  await keyboard.type("2 * amo");
  await expect(b.card("Formula")).toContainText('"amo"');
  await expect(b.settings.locator(".cm-lintRange")).toHaveText("amo");
  await expect(page.getByRole("option", { name: /^amount/ })).toBeVisible();
  await review(page, "builder-fault");
  await keyboard.press("Enter");
  await expect(b.text("Formula")).toHaveText("2 * amount");
  await b.expectRows([`o1 ${markup} 10.00 20.00`, "o2 bo 20.00 40.00", "o3 bo 5.00 10.00"]);

  // With nothing selected, the output comes unconnected, and its input takes the focus.
  await keyboard.press("Escape");
  await keyboard.press("Escape");
  await add("output");
  await expect(b.card("Output")).toContainText("Connect an input");
  await keyboard.type("Formula");
  await keyboard.press("Tab");
  await keyboard.type("doubled");
  await expect(b.settings.getByText(/^id follows from the graph/)).toBeVisible();
  await keyboard.press("Tab");
  await keyboard.press("Tab");
  await keyboard.type("pers");
  await keyboard.press("Enter");
  await expect(b.preview.getByText("1 key is on more than one row")).toBeVisible();
  await expect(b.preview.locator("tbody tr")).toHaveText([/^o[23]bo/, /^o[23]bo/]);
  await expect(b.card("Output")).toContainText("1 key is on more than one row");
  await review(page, "builder-duplicates");
  await keyboard.press("Control+s");
  await expect(page.getByRole("dialog", { name: "Save with duplicates?" })).toBeVisible();
  await keyboard.press("Escape");
  await keyboard.press("Control+z");
  await expect(b.settings.getByText(/^id follows from the graph/)).toBeVisible();

  await b.card("Formula").press("Enter");
  await keyboard.press("Delete");
  await expect(b.canvas.getByLabel("From orders to Output")).toBeAttached();
  await keyboard.press("Control+z");
  await keyboard.press("Control+y");
  await expect(b.card("Formula")).toHaveCount(0);
  await keyboard.press("Control+z");
  await keyboard.press("l");

  await page.getByRole("button", { name: "Schedule" }).press("Enter");
  await keyboard.type("Every day");
  await page.getByRole("button", { name: "Apply" }).press("Enter");
  await expect(b.preview).toHaveAttribute("aria-busy", "false");
  await keyboard.press("Control+Enter");
  await page.getByRole("dialog").getByLabel("Name", { exact: true }).press("Enter");
  await expect(page.getByText("The run finished: 3")).toBeVisible();
  expect(tarn.read("tarn.yaml")).toMatch(/doubled:\s+graph: graphs\/doubled.json\s+schedule: "?0 6 \* \* \*/);
  expect(tarn.cli("query", "SELECT SUM(twice) FROM doubled")).toContain("70");
  expect(JSON.parse(tarn.read("graphs/doubled.json"))).toMatchObject({
    ui: {
      nodes: {
        LOAD_DATASET0: { left: 112, top: 112 },
        TRANSFORM0: { left: 252, top: 112, graph: { FORMULA0: {} } },
        OUTPUT0: { left: 392, top: 112 },
      },
    },
  });
});

const formulaNode = (source: string, name: string, formulaExpression: string) => ({
  action: "Formula",
  sources: [source],
  parameters: { fields: [{ name, label: "Kept", type: "TEXT", precision: 255, defaultValue: "", formulaExpression }] },
});
const exported = {
  name: "Large",
  type: "BATCH",
  fullRunFrequency: "DAILY",
  definition: {
    type: "STL",
    version: "66.0",
    unknown: { exact: "EXACT" },
    nodes: {
      L: {
        action: "load",
        sources: [],
        parameters: {
          dataset: { name: "orders__dll", type: "dataLakeObject" },
          fields: ["id__c", "person__c", "amount__c"],
          sampleDetails: { type: "TopN" },
        },
      },
      F: {
        action: "filter",
        sources: ["L"],
        note: 1,
        parameters: {
          filter_expressions: [{ field: "amount__c", type: "NUMBER", operator: "GreaterThan", operands: ["5"] }],
        },
      },
      A: formulaNode("F", "a__c", "concat(id__c, '<')"),
      B: {
        ...formulaNode("A", "b__c", "upper(a__c)"),
        schema: { slice: { mode: "DROP", fields: ["a__c", "person__c"] } },
      },
      O: {
        action: "outputD360",
        sources: ["B"],
        parameters: {
          name: "Large__dll",
          type: "dataLakeObject",
          fieldsMappings: [{ sourceField: "b__c", targetField: "Id__c" }],
        },
      },
    },
    outputDataObjects: [{ name: "Large__dll", fields: [{ name: "Id__c", type: "Text", isPrimaryKey: true }] }],
    ui: {
      nodes: {
        L: { label: markup, type: "LOAD_DATASET", top: 112, left: 112, parameters: { sampleSize: 2000 } },
        F: { label: "Over five", type: "FILTER", top: 252.4, left: 252, description: "" },
        T: {
          label: "Tidy",
          type: "TRANSFORM",
          top: 112,
          left: 392,
          graph: { A: { label: "Mark" }, B: null },
          connectors: [{ source: "A", target: "B" }],
        },
        O: { label: "Result", type: "OUTPUT", top: 112, left: 532 },
      },
      connectors: [
        { source: "L", target: "F" },
        { source: "F", target: "T" },
        { source: "T", target: "O" },
      ],
      hiddenColumns: [],
    },
  },
};
const exact = "[1.50,12345678901234567890]";

test("an imported graph saves back as it came, and never over a change on disk", async ({ page, tarn, refusals }) => {
  await tarn.addStream("orders", orders);
  const b = builder(page);
  const file = "graphs/Large.json";
  const escaped = JSON.stringify({ dataTransforms: [exported] })
    .replace('"EXACT"', exact)
    .replaceAll("'", "&#39;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
  const stored = () =>
    JSON.parse(tarn.read(file).replace(/\s*\[\s*1\.50,\s*12345678901234567890\s*\]/, '"EXACT"')) as typeof exported;
  await page.goto("/ui/transforms");
  await page.getByRole("button", { name: "Import from Data 360" }).click();
  await page
    .locator("input[type=file]:not([webkitdirectory])")
    .setInputFiles({ name: "list.json", mimeType: "application/json", buffer: Buffer.from(escaped) });
  await page.getByRole("button", { name: "Open Large" }).click();
  await expect(b.card(markup)).toBeVisible();
  await review(page, "builder-imported");

  for (const label of [markup, "Over five", "Result", "Tidy"]) await b.card(label).getByText(label).click();
  await b.expectRows(["o1 10.00 O1<", "o2 20.00 O2<"]);
  await b.card("Tidy").getByRole("button", { name: "Step 1: Mark" }).click();
  await expect(b.text("Formula")).toHaveText("concat(id__c, '<')");
  await expect(page.getByRole("button", { name: "Save", exact: true })).toBeDisabled();

  await b.card("Over five").click();
  await b.settings.getByLabel("Value", { exact: true }).fill("15");
  await b.expectRows(["o2 bo 20.00"]);
  await dragAround(page, b.card("Result"), 3);
  await page.getByRole("button", { name: "Save and run" }).click();
  await expect(page.getByText("The run finished")).toBeVisible();
  const wanted = structuredClone(exported);
  wanted.definition.nodes.F.parameters.filter_expressions[0]!.operands = ["15"];
  const { left, top } = stored().definition.ui.nodes.O;
  expect(left).toBeGreaterThan(532);
  Object.assign(wanted.definition.ui.nodes.O, { left, top });
  expect(JSON.stringify(stored())).toBe(JSON.stringify(wanted));
  expect(tarn.cli("query", "SELECT Id FROM Large", "--format", "csv")).toBe("Id\nO2<\n");

  await page.getByRole("button", { name: "JSON" }).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download", exact: true }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe(tarn.read(file));
  await page.keyboard.press("Escape");

  tarn.write(file, tarn.read(file).replace("Over five", "Followed"));
  await expect(b.card("Followed")).toBeVisible();
  await b.card("Followed").click();
  await b.text("Node name").fill("Mine");
  const theirs = tarn.read(file).replace("Followed", "Theirs");
  tarn.write(file, theirs);
  refusals.push(409);
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await page.getByRole("button", { name: "Load the version on disk" }).click();
  await expect(b.card("Theirs")).toBeVisible();
  expect(tarn.read(file)).toBe(theirs);
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(b.card("Mine")).toBeVisible();
});

test("a drag among 100 nodes touches only that node and its lines", async ({ page, tarn }) => {
  await tarn.addStream("orders", orders);
  await tarn.api("PUT /graphs/wide", { settings: { schedule: "manual" }, document: wideGraph(100) });
  await page.goto("/ui/transforms/wide");
  await expect(page.locator(".react-flow__edge")).toHaveCount(90);
  await expect(page.getByText("Writes lake.wide_0")).toBeVisible();
  await expect(page.locator(".react-flow__viewport")).toHaveAttribute("style", /scale\(0\.6\)/); // large enough to read
  await page.getByRole("button", { name: "Fit View" }).click();
  for (const id of ["N0", "N99"]) await expect(page.locator(`.react-flow__node[data-id="${id}"]`)).toBeInViewport();
  const touched = await page.locator(".react-flow__viewport").evaluateHandle((viewport) => {
    const ids = new Set<string | null | undefined>();
    new MutationObserver((records) =>
      records.forEach(({ target }) => ids.add((target as Element).closest("[data-id]")?.getAttribute("data-id"))),
    ).observe(viewport, { subtree: true, attributes: true, childList: true });
    return ids;
  });
  await dragAround(page, page.locator('.react-flow__node[data-id="N44"]'), 8);
  await expect(page.getByText("Unsaved changes")).toBeVisible();
  expect(await touched.evaluate((ids) => [...ids].map((id) => id?.split("-")[0]).sort())).toEqual([
    "N44",
    "link",
    "link",
  ]);
});
