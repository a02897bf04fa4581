import type { Page } from "@playwright/test";
import { expect, navigate } from "../harness.ts";

/** Drops a file on the page's drop zone, as from a file manager. */
export async function dropFile(page: Page, name: string, content: string) {
  const dataTransfer = await page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([file.content], file.name));
      return transfer;
    },
    { name, content },
  );
  await page.locator(".drop-zone").dispatchEvent("drop", { dataTransfer });
}

/** Adds a stream for a file, with what was detected. */
export async function addStream(page: Page, name: string, csv: string) {
  await navigate(page, "Streams");
  await page
    .getByLabel("Drop a file to add a stream")
    .setInputFiles({ name: `${name}.csv`, mimeType: "text/csv", buffer: Buffer.from(csv) });
  await expect(page.getByRole("checkbox", { name: "Key: id", exact: true })).toBeChecked();
  await page.getByRole("button", { name: "Create and load" }).click();
  await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
}

/** Uploads a file on a stream's page. */
export async function uploadChange(page: Page, name: string, csv: string) {
  await dropFile(page, name, csv);
  await page.getByRole("button", { name: "Upload and load" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}
