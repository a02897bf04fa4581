import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { Tarn, type Project } from "./server.ts";

export { expect, Tarn };

interface Fixtures {
  project: Project;
  /** Statuses that the test provokes. Chromium logs each refusal as a console error; any other fails the test. */
  refusals: number[];
  tarn: Tarn;
}

/** Each test gets its own server, and a page that is signed in. It fails on a console error or an outside request. */
export const test = base.extend<Fixtures>({
  project: ["empty", { option: true }],
  refusals: async ({ project: _ }, use) => use([]),
  tarn: async ({ project }, use) => {
    const tarn = new Tarn();
    try {
      await tarn.start(project);
      await use(tarn);
    } finally {
      await tarn.stop();
    }
  },
  baseURL: async ({ tarn }, use) => use(tarn.url),
  page: async ({ page, context, tarn, refusals }, use) => {
    const faults: string[] = [];
    context.on("weberror", (thrown) => faults.push(thrown.error().stack ?? thrown.error().message));
    context.on("dialog", (dialog) => {
      if (dialog.type() !== "beforeunload") faults.push(`a script opened a dialog: ${dialog.message()}`);
      void dialog.accept();
    });
    context.on("console", (message) => {
      const status = Number(/^Failed to load resource: .* status of (\d+)/.exec(message.text())?.[1]);
      if (message.type() === "error" && !refusals.includes(status))
        faults.push(`${message.text()} at ${message.location().url}`);
    });
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== tarn.url) faults.push(`a request left the server: ${request.url()}`);
    });
    await page.request.post("/signin", { headers: { Authorization: `Bearer ${tarn.token}` }, failOnStatusCode: true });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Text that would show an image, and run a script, if it were taken as markup. */
export const markup = "<img src=x onerror=alert(1)><b>bold</b>";

/** Goes to a page by the navigation, with no reload. */
export async function navigate(page: Page, label: string) {
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: label, exact: true }).click();
}

/**
 * Fails on a serious or critical finding of axe. With TARN_SCREENSHOTS set to a folder, it checks the dark theme
 * too, and saves both themes there at 1280 pixels and at a phone's width.
 */
export async function review(page: Page, name: string) {
  await expect(page.locator("[data-loading]")).toHaveCount(0);
  await expectAccessible(page);
  const folder = process.env.TARN_SCREENSHOTS;
  if (!folder) return;
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    for (const size of [
      { width: 390, height: 844 },
      { width: 1280, height: 800 },
    ]) {
      await page.setViewportSize(size);
      // Canvases and charts follow a resize a few frames later.
      for (let frame = 0; frame < 4; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.screenshot({ path: join(folder, `${name}-${size.width}-${colorScheme}.png`) });
    }
    if (colorScheme === "dark") await expectAccessible(page);
  }
}

async function expectAccessible(page: Page) {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)))
    .toEqual([]);
}
