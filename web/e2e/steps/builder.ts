import type { Locator, Page } from "@playwright/test";
import { expect, navigate } from "../harness.ts";

/** The parts of the builder's page. */
export function builder(page: Page) {
  const settings = page.getByRole("region", { name: "Node settings" });
  const preview = page.getByRole("region", { name: "Preview" });
  return {
    settings,
    preview,
    canvas: page.getByRole("region", { name: "Canvas" }),
    card: (label: string) =>
      page
        .locator(".react-flow__node")
        .filter({ has: page.locator(".builder-card-label").getByText(label, { exact: true }) }),
    palette: (kind: string) =>
      page.getByRole("group", { name: "Add a node" }).getByRole("button", { name: kind, exact: true }),
    text: (name: string, within: Locator = settings) => within.getByRole("textbox", { name, exact: true }),
    select: (name: string, label: string, within: Locator = settings) =>
      within.getByRole("combobox", { name, exact: true }).selectOption({ label }),
    click: (name: string | RegExp) => settings.getByRole("button", { name, exact: true }).click(),

    async pick(name: string, choice: string, within: Locator = settings) {
      await within.getByRole("combobox", { name, exact: true }).click();
      await within.getByRole("listbox").getByRole("option", { name: choice, exact: true }).click();
    },

    /** Waits until the preview has those rows, each as its cells joined by spaces. */
    async expectRows(rows: unknown[]) {
      const shown = () =>
        preview.locator("tbody tr").evaluateAll((all) =>
          all.map((row) =>
            [...row.children]
              .map((cell) => cell.textContent)
              .join(" ")
              .trim(),
          ),
        );
      await expect.poll(shown, { intervals: [50] }).toEqual(rows);
    },
  };
}

/** Draws a line from one card to an input of another. */
export async function connect(page: Page, from: Locator, to: Locator, input: string) {
  await from.locator(".source").hover();
  await page.mouse.down();
  await to.getByTitle(input, { exact: true }).hover();
  await page.mouse.up();
}

/**
 * Builds, saves and runs customer_spend(customer_id, name, email, total_spend, order_count), from the streams
 * orders(id, customer_id, quantity, price, status) and customers(id, name, email).
 */
export async function buildSpendTransform(page: Page) {
  const b = builder(page);
  await navigate(page, "Transforms");
  await page.getByRole("link", { name: "New transform" }).click();
  await page.getByRole("button", { name: "orders", exact: true }).click();
  await b.palette("Input").click();
  await b.pick("Object", "customers");

  await b.palette("Join").dragTo(b.card("orders"));
  await connect(page, b.card("customers"), b.card("Join"), "Right");
  await b.click("Use customer_id = id");

  await b.palette("Formula").click();
  await b.text("Field name").fill("total");
  await b.text("Formula").fill("quantity * price");
  await expect(b.preview.getByRole("columnheader", { name: "total" })).toBeVisible();

  await b.palette("Filter").click();
  await b.pick("Field", "status");
  await b.settings.getByLabel("Value", { exact: true }).fill("paid");

  await b.palette("Aggregate").click();
  for (const field of ["customer_id", "customers.name", "customers.email"]) await b.pick("Group by", field);
  await b.click("Add aggregation");
  await b.select("Function", "Sum");
  await b.pick("Of field", "total");
  await b.text("Result name").fill("total_spend");
  await b.click("Add aggregation");
  await b.text("Result name").last().fill("order_count");

  await b.palette("Output").click();
  await b.text("Object name").fill("customer_spend");
  await expect(b.preview.getByRole("columnheader", { name: "order_count" })).toBeVisible();
  await b.click("Take the prefixes off the names");
  await b.click("Use just customer_id, which decides the rest");
  await expect(b.settings.getByText("No two rows share this key")).toBeVisible();
  await expect(b.preview).toHaveAttribute("aria-busy", "false");

  await page.getByRole("button", { name: "Save and run" }).click();
  await expect(page.getByRole("dialog").getByLabel("Name", { exact: true })).toHaveValue("customer_spend");
  await page.getByRole("dialog").getByRole("button", { name: "Save and run" }).click();
  await expect(page.getByText("The run finished")).toBeVisible();
  await expect(page.getByRole("heading", { name: "customer_spend", level: 1 })).toBeVisible();
}

/** Drags a card down and to the right, in some steps of the pointer. */
export async function dragAround(page: Page, card: Locator, steps: number) {
  const { x, y, width, height } = (await card.boundingBox())!;
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 40, y + height / 2 + 30, { steps });
  await page.mouse.up();
}

/** A graph with no layout, of chains of ten nodes that read orders(amount). */
export function wideGraph(size: number): string {
  const nodeAt = (n: number) => {
    if (n % 10 === 0) return { action: "load", parameters: { dataset: { name: "orders" } } };
    const sources = [`N${n - 1}`];
    if (n % 10 === 9) return { action: "outputD360", sources, parameters: { name: `wide_${(n - 9) / 10}` } };
    return {
      action: "formula",
      sources,
      parameters: { fields: [{ name: `f${n}`, formulaExpression: `amount + ${n}` }] },
    };
  };
  return JSON.stringify({ nodes: Object.fromEntries(Array.from({ length: size }, (_, n) => [`N${n}`, nodeAt(n)])) });
}
