import { expect, review, test } from "./harness.ts";
import { openShop, people, settingsOf } from "./shop.ts";
import { save } from "./steps/audience.ts";

const long = (name: string) => `quarterly_revenue_by_region_and_product_line_for_the_${name}`;
const field = "LoyaltyProgrammeTierAtTheEndOfTheLastQuarter";
const compared = { method: "exact", only: { LastName: "Smith" } };
const definitions = `${people.replaceAll("Tier", field).replace("web_people", long("web"))}
identity:
  ${long("people")}: {match: [{all: {FirstName: ${JSON.stringify(compared)}}}]}
segments:
  ${long("gold")}: {of: Individual, include: {where: ${field} = 'gold'}}
activations:
  ${long("list")}: {segment: ${long("gold")}, to: {files: out/list}}
`;

/** The page, if it scrolls sideways, and the cells and names that hide some of their text. */
const cutTexts = () =>
  [...document.querySelectorAll(".page-body, td, th, .bars span, .facts dd")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.textContent);

test("long names fit a phone, and a rule keeps the rows that it is limited to", async ({ page, tarn, refusals }) => {
  refusals.push(400); // an edited ruleset has no figures until it has run
  await openShop(tarn, definitions);
  await page.setViewportSize({ width: 390, height: 844 });
  for (const [path, text] of [
    ["segments", long("list")],
    ["activations", long("gold")],
    ["usage", long("people")],
    ["mapping/edit/crm_people", `Also governs ${long("web")}`],
    ["identity", "Ada"],
  ] as const) {
    await page.goto(`/ui/${path}`);
    await expect(page.getByRole("main")).toContainText(text);
    expect(await page.evaluate(cutTexts), path).toEqual([]);
  }
  await page.getByRole("row", { name: "Ada" }).getByRole("link").click();
  await expect(page.getByRole("definition").filter({ hasText: "gold" })).toBeVisible();
  expect(await page.evaluate(cutTexts)).toEqual([]);

  await page.goto(`/ui/identity/${long("people")}?tab=rules`);
  await expect(page.getByText("Only where LastName is Smith")).toBeVisible();
  expect(await page.evaluate(cutTexts)).toEqual([]);
  await page.getByLabel("How FirstName is compared").selectOption("fuzzy");
  await review(page, "identity-only");
  await save(page);
  expect(await settingsOf(tarn, `identity/${long("people")}`)).toEqual({
    match: [{ all: { FirstName: { ...compared, method: "fuzzy" } } }],
  });
});
