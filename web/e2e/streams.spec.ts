import { uploadPath } from "../src/pages/streams/settings.ts";
import { expect, markup, navigate, review, test } from "./harness.ts";
import { dropFile, uploadChange } from "./steps/streams.ts";
import { test as plain } from "@playwright/test";

const header = `Code;Seats;${markup};Price;Internal\n`;
const big = "12345678901234567890.10";

test("a file is reviewed, loaded, corrected and explored, and its markup stays text", async ({ page, tarn }) => {
  await page.goto("/");
  await expect(page.getByRole("heading", { name: "Start with a file" })).toBeVisible();
  await review(page, "map-empty");
  await page.getByRole("link", { name: "Add a stream" }).click();

  await dropFile(page, "Plans 2026.csv", `${header}A;1;${markup};${big};x\nB;many;it's;7.50;x\nC;3;;9.00;x\n`);
  await expect(page.getByLabel("Name", { exact: true })).toHaveValue("plans_2026");
  await expect(page.getByRole("cell", { name: markup, exact: true })).toBeVisible();
  await page.getByLabel("Name", { exact: true }).fill("plans");
  await page.getByLabel(/^Name of img/).fill("Seats");
  await expect(page.getByRole("alert")).toHaveText("Two fields are named seats. Rename one.");
  await page.getByLabel(/^Name of img/).fill("note");
  await page.getByLabel("Type of Seats").selectOption("integer");
  await page.getByLabel("Load Internal").uncheck();
  await expect(page.getByLabel("Key: Code")).toBeChecked();
  await review(page, "stream-new");
  await page.getByRole("button", { name: "Create and load" }).click();

  const rejected = page.getByRole("table", { name: "Rejected rows" });
  await expect(rejected.getByRole("cell", { name: "many", exact: true })).toBeVisible();
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows2");
  expect(tarn.read("tarn.yaml")).toContain("inbox/plans/*.csv");
  expect(tarn.read("tarn.yaml")).not.toContain("Internal");
  await review(page, "stream");

  await uploadChange(page, "Plans 2026.csv", `${header}A;5;${markup};${big};x\nB;2;it's;7.50;x\nC;3;;9.00;x\n`);
  await expect(rejected).toBeHidden();
  await uploadChange(page, "wrong.csv", "city;size\nOslo;1\n");
  await expect(page.getByRole("log", { name: "Messages" })).toContainText("plans failed: inbox/plans/wrong.csv");
  await uploadChange(page, "Deletion_old.csv", "C\n");
  await expect(page.getByRole("alert")).toContainText("inbox/plans/wrong.csv");
  await page.getByRole("button", { name: "Remove the file" }).click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await expect(page.getByRole("group", { name: "Version" })).toHaveText("Version3");

  await page.getByRole("link", { name: "Explore", exact: true }).click();
  const rows = page.getByRole("table", { name: "Rows" }).locator("tbody tr");
  await expect(rows).toHaveText([`A5${markup}${big}`, "B2it's7.50"]);
  await page.getByLabel("Field", { exact: true }).selectOption("note");
  await page.getByLabel("Value").fill("IT'S");
  await page.getByLabel("Value").press("Enter");
  await expect(rows).toHaveText(["B2it's7.50"]);

  await page.getByRole("tab", { name: "Rows" }).press("End");
  await page.getByRole("tab", { name: "Lineage", selected: true }).press("ArrowLeft");
  const changes = page.getByRole("table", { name: "Changes" });
  await expect(changes.locator("tbody tr")).toHaveText(["DeletedC3null9.00"]);
  await page.getByRole("button", { name: "Version 2" }).click();
  await expect(changes.locator("del")).toHaveText(["1"]);
  await expect(changes.locator("ins")).toHaveText(["5"]);
  await expect(changes).toContainText(markup);

  // A stream without fields takes its fields' names from the file, markup and all.
  tarn.write("inbox/raw/a.csv", `id,${markup}\n1,${markup}\n`);
  await tarn.api("PUT /definitions/streams/raw", { settings: { files: "inbox/raw/*.csv", key: "id" } });
  await tarn.api("POST /runs?wait=true", {});
  await page.getByRole("navigation", { name: "Objects" }).getByRole("link", { name: "raw" }).click();
  await expect(page.getByRole("columnheader", { name: markup })).toBeVisible();
  await page.getByRole("tab", { name: "Columns" }).click();
  await expect(
    page.locator(".profile", { has: page.getByRole("heading", { name: markup }) }).getByRole("listitem"),
  ).toHaveText(`${markup}1`);
  await expect(page.locator("main img, main b")).toHaveCount(0);

  await navigate(page, "Streams");
  await expect(page.getByRole("row", { name: "plans" })).toContainText("Fresh");
  await review(page, "streams");
});

test("a guessed key shows its alternatives, and a later file with no key adds its rows", async ({ page }) => {
  await page.goto("/ui/streams");
  await dropFile(page, "orders.csv", "customer_id,total\n7,5\n8,6\n");
  await expect(page.getByText("The proposed key is a guess")).toBeVisible();
  await expect(page.getByLabel("Key: customer_id")).not.toBeChecked();
  await page.getByRole("button", { name: "Use customer_id" }).click();
  await expect(page.getByLabel("Key: customer_id")).toBeChecked();
  await page.getByRole("button", { name: "Use no key" }).click();
  await page.getByRole("button", { name: "Create and load" }).click();
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows2");
  await uploadChange(page, "orders (2).csv", "customer_id,total\n7,9.75\n");
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows3");
});

test("a file that is not UTF-8 waits for its encoding", async ({ page, tarn, refusals }) => {
  refusals.push(415);
  await page.goto("/ui/streams");
  const buffer = Buffer.from("id,name\n1,\xa3ukasz\n", "latin1");
  await page.locator(".drop-zone input").setInputFiles({ name: "klienci.csv", mimeType: "text/csv", buffer });
  await expect(page.getByRole("alert")).toContainText("This file is not UTF-8 text");
  await review(page, "streams-encoding");
  await page.getByLabel("Encoding").selectOption("windows-1250");
  await expect(page.getByRole("cell", { name: "Łukasz" })).toBeVisible();
  await page.getByRole("button", { name: "Create and load" }).click();
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows1");
  expect(tarn.read("tarn.yaml")).toContain("encoding: windows-1250");
});

test("a file with no key can be replaced by each upload", async ({ page }) => {
  const visit = (day: number) => ({ on: `2026-01-0${day}`, paid: day > 1, gate: { name: "north" } });
  await page.goto("/ui/streams");
  await dropFile(page, "visits.json", JSON.stringify([1, 1, 2, 3, 4, 5, 6, 7].map(visit)));
  await expect(page.getByText("With no key, rows are known by their place")).toBeVisible();
  await page.getByLabel("Each upload replaces all rows").check();
  await page.getByRole("button", { name: "Create and load" }).click();
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows8");
  await uploadChange(page, "visits (2).json", JSON.stringify([1, 2, 3, 4, 5, 6, 7].map(visit)));
  await expect(page.getByRole("group", { name: "Rows", exact: true })).toHaveText("Rows7");

  await page.goto("/ui/explore/visits?tab=columns");
  await expect(page.getByRole("img", { name: "How on is spread" })).toBeVisible();
  await expect(page.locator(".profile").getByRole("listitem")).toContainText(["true6", "false1", "north7"]);
});

plain("an upload goes where the stream's pattern finds it", () => {
  expect(uploadPath("in/*.csv", "May.CSV")).toBe("in/May.CSV");
  expect(uploadPath("in/**/sales_*_eu.csv", "may.csv.gz")).toBe("in/sales_may_eu.csv.gz");
  expect(uploadPath("in/sales_*.csv", "Deletion_may.csv")).toBe("in/Deletion_sales_may.csv");
  expect(uploadPath("in", ".may.json")).toBe("in/_may.json");
  expect(uploadPath("orders.csv", "orders (1).csv")).toBe("orders.csv");
  expect(uploadPath("orders.csv", "Deletion_may.csv")).toBe("Deletion_orders.csv");
  expect(() => uploadPath("in/*.csv", "may.xlsx")).toThrow("reads .csv files");
  expect(() => uploadPath("in/*/*.csv", "may.csv")).toThrow("cannot tell");
});
