import { readFileSync } from "node:fs";
import { expect, navigate, review, test } from "./harness.ts";

test.use({ project: "demo" });

test("the map, the explorer, runs and usage follow the demo as it changes", async ({ page, tarn }) => {
  await page.goto("/");
  const step = (name: string) => page.locator(".map-step", { has: page.getByTitle(name, { exact: true }) });
  await expect(page.locator(".map-step")).toHaveCount(14);
  await expect(page.getByText("1 held")).toBeVisible();
  await expect(step("orders")).toContainText("100,005 rows · incremental");
  await expect(page.locator('.react-flow__edge[data-id="stream:orders>transform:paid_orders"]')).toBeAttached();
  await review(page, "map");
  for (const [list, entry] of Object.entries({
    Transforms: "paid_orders",
    Identity: "people",
    Segments: "active_gold",
    Activations: "thank_you",
  })) {
    await navigate(page, list);
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(list);
    await expect(page.getByRole("main")).toContainText(entry);
    await review(page, `${list.toLowerCase()}-list`);
  }
  await navigate(page, "Branches");
  await page.getByRole("link", { name: "try-active_gold" }).click();
  await expect(page.getByRole("row", { name: "segment.active_gold" })).toContainText(/gains \d+ members, loses [1-9]/);
  await expect(page.getByRole("table", { name: "Changes" })).toContainText("Lost");
  await review(page, "branch");
  await page.getByRole("button", { name: "Discard" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Discard" }).click();
  await expect(page.getByRole("heading", { name: "There are no branches" })).toBeVisible();
  await navigate(page, "Pipeline");

  await page.getByRole("button", { name: "Pause all" }).click();
  await expect(page.getByText("Automatic runs are paused")).toBeVisible();
  tarn.write(
    "inbox/orders/003.csv",
    "id,customer_id,amount,status,ordered_at\nZ-1,1,99999.5,paid,2026-01-01T00:00:00Z\n",
  );
  await page.getByRole("button", { name: "Resume all" }).click();
  await expect(step("orders")).toContainText("100,006 rows");

  tarn.write("inbox/contacts/broken.csv", "first_name\nAda\n");
  await expect(step("contacts")).toContainText("Failed");
  await expect(step("Individual")).toContainText("blocked by stream contacts");
  await step("contacts").press("Enter");
  await expect(page.getByRole("complementary", { name: "About contacts" }).getByRole("alert")).toContainText(
    "broken.csv",
  );
  await review(page, "map-failure");

  await page.getByRole("link", { name: "Show its runs" }).click();
  await expect(page.getByRole("table").first()).toContainText("broken.csv");
  await tarn.api("POST /pause", {});
  await page.getByLabel("Step", { exact: true }).selectOption("");
  await page.getByRole("button", { name: /^#2 / }).click();
  await expect(page.getByRole("table", { name: "Steps of run 2" })).toContainText("25 rows changed in orders");
  await review(page, "runs");

  await navigate(page, "Usage");
  const usage = await tarn.api<{ rows_processed: number }>("GET /usage");
  await expect(page.getByRole("group", { name: "Rows processed" })).toContainText(
    usage.rows_processed.toLocaleString("en-US"),
  );
  await review(page, "usage");

  await navigate(page, "Explorer");
  await page.getByTitle("lake.orders", { exact: true }).click();
  const first = page.getByRole("table", { name: "Rows" }).locator("tbody tr").first();
  await expect(first).toContainText("SO-000001");
  await page.getByRole("button", { name: "Next page" }).click();
  await expect(page.getByText("Rows 101–200 of 100,006")).toBeVisible();
  await page.getByRole("button", { name: /^amount/ }).click();
  await page.getByRole("button", { name: /^amount/ }).click();
  await expect(first).toContainText("99999.50");
  await review(page, "explorer");
  await page.getByLabel("Field", { exact: true }).selectOption("amount");
  await page.getByLabel("Operator").selectOption("is above");
  await page.getByLabel("Value").fill("99999.4");
  await page.getByRole("button", { name: "Filter", exact: true }).click();
  await expect(page.getByText("Rows 1–1 of 1", { exact: true })).toBeVisible();
  const downloading = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download CSV" }).click();
  expect(readFileSync(await (await downloading).path(), "utf8")).toMatch(/ordered_at\r?\nZ-1,1,99999.5/);

  await page.getByRole("tab", { name: "Columns" }).click();
  await expect(page.locator(".profile").first()).toContainText("100,006 distinct");
  await expect(page.getByRole("img", { name: "How ordered_at is spread" })).toBeVisible();
  await review(page, "explorer-columns");
  await page.getByRole("tab", { name: "Versions" }).click();
  await page.getByRole("button", { name: "Version 2" }).click();
  await expect(page.getByText("25 of 25 changes")).toBeVisible();
  await review(page, "explorer-versions");
});
