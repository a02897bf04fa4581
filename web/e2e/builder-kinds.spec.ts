import { expect, test } from "./harness.ts";
import { builder } from "./steps/builder.ts";

const staff = `id,boss,grade,hired,doc
a,,10,2026-03-04,"{""n"":1,""tags"":[""x"",""y""]}"
b,a,20,2025-12-31,"{""n"":2,""tags"":[]}"
`;

test("each kind of node is set up through its form", async ({ page, tarn }) => {
  await tarn.addStream("staff", staff);
  const b = builder(page);
  const add = async (kind: string) => {
    await b.palette("All nodes").click();
    await page.keyboard.insertText(kind);
    await page.keyboard.press("Enter");
  };
  /** Sets up a node after the input, and takes it away once its last fields show those values. */
  const expectNode = async (kind: string, setUp: () => Promise<unknown>, ends: string[]) => {
    await test.step(kind, async () => {
      await add(kind);
      await setUp();
      await expect(b.preview.getByRole("table", { name: "Rows", exact: true })).toBeVisible();
      await b.expectRows(ends.map((end) => expect.stringMatching(`(^| )${end}$`)));
      if (process.env.TARN_SCREENSHOTS)
        await page.screenshot({ path: `${process.env.TARN_SCREENSHOTS}/builder-kind-${kind}.png` });
      await b.click("Remove node");
    });
  };
  const value = (name: string, text: string) => b.settings.getByLabel(name, { exact: true }).last().fill(text);
  await page.goto("/ui/transforms/new");
  await page.getByRole("button", { name: "staff", exact: true }).click();

  await add("Flatten JSON");
  await b.pick("Field that holds JSON", "doc");
  await b.click("Infer it from the preview");
  await expectNode("Extract table", () => b.pick("Table", "tags"), ["1 [xy]", "1 [xy]"]);
  await b.click("Remove node");
  await b.settings.getByRole("checkbox", { name: "doc" }).uncheck();

  await expectNode("Formula filter", () => b.text("Condition").fill("grade > 10"), ["20 2025-12-31"]);
  await expectNode(
    "Filter",
    async () => {
      await b.pick("Field", "hired");
      await b.select("Operator", "is between");
      await value("From", "2026-01-01");
    },
    ["10 2026-03-04"],
  );
  await expectNode(
    "Window",
    async () => {
      await b.click("Add sort field");
      await b.pick("In order of", "hired");
      await b.text("Field name").fill("place");
      await b.text("Formula").fill("row_number()");
    },
    ["2", "1"],
  );
  await expectNode(
    "Edit fields",
    async () => {
      await b.settings.getByRole("checkbox", { name: "hired" }).uncheck();
      await b.text("New name of grade").fill("level");
      await expect(b.preview.getByRole("columnheader", { name: "level" })).toBeVisible();
    },
    ["a null 10", "b a 20"],
  );
  await expectNode(
    "Convert",
    async () => {
      await b.pick("Field", "id");
      await b.text("New name").fill("number");
      await b.settings.getByText("Format and failures").click();
      await value("If it does not convert", "7");
    },
    ["7", "7"],
  );
  await expectNode(
    "Bucket",
    async () => {
      await b.pick("Field", "grade");
      await b.click("Add bucket");
      await value("Label", "low");
      await value("To", "15");
    },
    ["low", "null"],
  );
  await expectNode(
    "Rule bucket",
    async () => {
      await b.pick("Field", "id");
      await b.click("Add bucket");
      await value("Label", "second");
      await value("Value", "b");
    },
    ["null", "second"],
  );
  await expectNode(
    "Split",
    async () => {
      await b.pick("Split", "hired");
      await value("At each", "-");
    },
    ["2026 03", "2025 12"],
  );
  await expectNode("Date parts", () => b.pick("Date field", "hired"), ["2026", "2025"]);
  await expectNode(
    "Format date",
    async () => {
      await b.pick("Date field", "hired");
      await value("Write as", "dd/MM");
    },
    ["04/03", "31/12"],
  );
  const hierarchy = async () => {
    await b.pick("Row's own id", "id");
    await b.pick("Parent's id", "boss");
  };
  await expectNode("Hierarchy path", hierarchy, ["null", "a"]);
  await expectNode(
    "Aggregate",
    async () => {
      await b.click("Add aggregation");
      await b.settings.getByText("Pivot or hierarchy").click();
      await b.pick("Pivot by", "boss");
      await b.click("Use its 2 values");
      await b.expectRows(["1 1"]);
      await b.settings.getByRole("checkbox").check();
      await hierarchy();
    },
    ["2", "1"],
  );
  await expectNode(
    "Append",
    () => b.select("Bottom input", "staff"),
    ["04", "04", "31", "31"].map((day) => `.*-${day}`),
  );
  await expectNode(
    "Update",
    async () => {
      await b.select("Right input", "staff");
      await b.pick("Left field", "boss");
      await b.pick("Right field", "id");
      await b.click("Add field");
      await b.pick("Field to overwrite", "grade");
    },
    ["10 2026-03-04", "10 2025-12-31"],
  );
});
