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
transforms:
  ${long("kept")}: {sql: SELECT id FROM crm}
activations:
  ${long("list")}: {segment: ${long("gold")}, to: {files: out/list}}
`;

/** The page, if it scrolls sideways, and the cells and names that hide some of their text. */
const cutTexts = () =>
  [...document.querySelectorAll(".page-body, td, th, .bars span, .facts dd, .explorer-filter span")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.textContent);

test("long names fit a phone and the canvas, a rule keeps its limit, and an import asks before it takes over", async ({
  page,
  tarn,
  refusals,
}) => {
  refusals.push(400); // an edited ruleset has no figures until it has run
  await openShop(tarn, definitions);
  await page.setViewportSize({ width: 390, height: 844 });
  for (const [path, text] of [
    ["segments", long("list")],
    ["activations", long("gold")],
    ["usage", long("people")],
    ["transforms/new", long("kept")],
    [`explore/model.Individual?filter=["${field}","contains","gold"]`, `${field} contains gold`],
    ["mapping/edit/crm_people", `Also governs ${long("web")}`],
    ["identity", "Ada"],
  ] as const) {
    await page.goto(`/ui/${path}`);
    await expect(page.getByRole("main")).toContainText(text);
    expect(await page.evaluate(cutTexts), path).toEqual([]);
  }
  await expect(page.getByRole("group", { name: "Source records" })).toBeVisible(); // these move the rows down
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

  refusals.push(428);
  await tarn.api(`DELETE /definitions/transforms/${long("kept")}`);
  const nodes = {
    [long("LOAD_OF_WEB_MEMBERS")]: { action: "load", parameters: { dataset: { name: "web" } } },
    O: { action: "output", sources: [long("LOAD_OF_WEB_MEMBERS")], parameters: { name: long("kept") } },
  };
  await page.goto("/ui/transforms");
  await page.getByRole("button", { name: "Import from Data 360" }).click();
  await page
    .locator("input[type=file]:not([webkitdirectory])")
    .setInputFiles({ name: "copy.json", mimeType: "application/json", buffer: Buffer.from(JSON.stringify({ nodes })) });
  await expect(page.getByRole("dialog")).toContainText(`lake.${long("kept")} (5 rows)`);
  expect(tarn.read("tarn.yaml")).not.toContain("copy");
  await page.getByRole("button", { name: "Take it over" }).click();
  await page.getByRole("button", { name: "Open copy" }).click();
  const cards = page.locator(".builder-card > .grow");
  await expect(cards).toHaveText([`${long("LOAD_OF_WEB_MEMBERS")}web`, `O${long("kept")}`]);
  const spills = (text: HTMLElement) =>
    text.offsetHeight > text.parentElement!.clientHeight ||
    [...text.children].some((line) => line.scrollWidth > line.clientWidth || line.scrollHeight > line.clientHeight + 2);
  for (const card of await cards.all()) expect(await card.evaluate(spills)).toBe(false);
});
