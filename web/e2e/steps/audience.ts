import type { Page } from "@playwright/test";
import { expect, navigate } from "../harness.ts";

/** Saves the open editor, and waits until the file has the edit. */
export async function save(page: Page) {
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByRole("button", { name: "Saved", exact: true })).toBeVisible();
}

/** Saves the open editor, and waits for the server to run it. */
export async function saveAndAwaitRun(page: Page) {
  await save(page);
  await expect(page.locator(".page-head").getByText("Fresh", { exact: true })).toBeVisible();
}

interface Mapping {
  from: string;
  to: string;
  /** The source's field for each model field, beside those that are suggested. */
  fields?: Record<string, string>;
  /** Fields of the source that become custom fields: total_spend becomes TotalSpend. */
  newFields?: string[];
}

export async function mapObject(page: Page, { from, to, fields = {}, newFields = [] }: Mapping) {
  await navigate(page, "Mapping");
  await page.getByRole("link", { name: `Map ${from}`, exact: true }).click();
  await page.getByLabel("Model object").selectOption(to);
  for (const [field, source] of Object.entries(fields)) {
    await page.getByLabel(`Source of ${field}`, { exact: true }).selectOption(source);
  }
  for (const source of newFields) {
    await page.getByRole("button", { name: `Add field for ${source}`, exact: true }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Add field" }).click();
    await expect(page.getByRole("dialog")).toBeHidden();
  }
  await saveAndAwaitRun(page);
}

interface Segment {
  name: string;
  of: string;
  /** A field of the model object, or the source's name for a custom one. */
  field: string;
  operator: string;
  value: string;
}

/** Builds and saves a segment with one criterion, and stays on its page. */
export async function buildSegment(page: Page, { name, of, field, operator, value }: Segment) {
  await navigate(page, "Segments");
  await page.getByRole("link", { name: "New segment" }).click();
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByLabel("Members are").selectOption(of);
  await page.getByRole("button", { name: "Add field" }).first().click();
  await page
    .getByRole("combobox", { name: "Field" })
    .selectOption(field.replace(/(?:^|_)(.)/g, (_, first: string) => first.toUpperCase()));
  await page.getByLabel("Comparison").selectOption({ label: operator });
  await page.getByLabel("Value", { exact: true }).fill(value);
  await saveAndAwaitRun(page);
}

/** Waits for the live count on the open segment's page. */
export async function expectSegmentCount(page: Page, members: number) {
  await expect(page.getByLabel("Members now")).toHaveText(members.toLocaleString("en-US"));
}
