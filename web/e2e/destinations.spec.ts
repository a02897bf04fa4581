import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, markup, navigate, review, test as base } from "./harness.ts";
import { openShop, people, settingsOf } from "./shop.ts";
import { save, saveAndAwaitRun } from "./steps/audience.ts";

/** A webhook of plain records. It asks for a long rest while it rests, and refuses the records that have a text. */
interface Receiver {
  url: string;
  rests: boolean;
  refuses: string;
  records: Record<string, unknown>[];
  list?: string | string[];
}

const test = base.extend<{ receiver: Receiver }>({
  receiver: async ({ project: _ }, use) => {
    const receiver: Receiver = { url: "", rests: false, refuses: "nothing", records: [] };
    const server = createServer((request, response) => {
      void json(request).then((body) => {
        const { records } = body as Receiver;
        receiver.list = request.headers["x-list"];
        if (receiver.rests) return response.writeHead(429, { "Retry-After": "3600" }).end();
        if (JSON.stringify(records).includes(receiver.refuses)) return response.writeHead(422).end(`No ${markup}`);
        receiver.records.push(...records);
        return response.end();
      });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`;
    await use(receiver);
    server.close().closeAllConnections();
  },
});

const consent = `
streams:
  consents: {files: inbox/consents/*.csv, key: id, qualifier: CRM, fields: {id: text, status: text, purpose: text}}
mappings:
  consents:
    from: consents
    to: ContactPointConsent
    fields: {Id: id, ContactPointId: id, ConsentStatusId: status, DataUsePurposeId: purpose}
    qualifiers: {ContactPointId: CRM}
segments:
  all: {of: Individual}
`;

test("an audience goes to a list by address, past a wait and a refusal", async ({ page, tarn, receiver }) => {
  tarn.write("inbox/consents/1.csv", "id,status,purpose\n1,OptIn,News\n2,OptIn,news\n5,OptIn,ads\n");
  tarn.write("defs/consent.yaml", consent);
  await openShop(tarn, people);
  await page.goto("/ui/activations/new");
  await page.getByLabel("Reach them by").selectOption("ContactPointEmail");
  await page.getByLabel("Consent", { exact: true }).selectOption({ label: "Opted in to news" });
  await page.getByRole("button", { name: "Add a computed field" }).click();
  await page.getByLabel("Formula").fill("LOWER(EmailAddress)");
  await page.getByLabel("Sent as").fill("mail");
  await page.getByLabel("The destination knows people by").selectOption("mail");
  await page.getByLabel("Sent as").fill("email");
  await expect(page.getByLabel("Audience now")).toHaveText("2");

  await page.getByLabel("Folder in the project").fill("inbox/crm");
  await expect(page.getByRole("alert")).toContainText("the stream crm would load these files");
  await page.getByLabel("Send to").selectOption("A Kafka topic");
  await page.getByLabel("Brokers").fill("127.0.0.1:1");
  await page.getByLabel("User", { exact: true }).fill("me");
  await expect(page.getByRole("alert")).toContainText("signing in needs both");
  await page.getByLabel("Send to").selectOption("A PostgreSQL table");
  await page.getByLabel("Address", { exact: true }).fill("postgres://me@127.0.0.1:1/shop");
  await page.getByLabel("Table", { exact: true }).fill("");
  await expect(page.getByRole("alert")).toContainText("needs table:");

  await page.getByLabel("Send to").selectOption("A webhook");
  await page.getByLabel("Address", { exact: true }).fill(receiver.url);
  await page.getByLabel("Body").selectOption("Plain JSON records");
  await page.getByRole("button", { name: "Add a header" }).click();
  await page.getByLabel("Header", { exact: true }).fill("X-List");
  await page.getByLabel("Header’s value").fill("spring");
  Object.assign(receiver, { rests: true, refuses: "ada@" });
  await save(page);
  expect(await settingsOf(tarn, "activations/send_all")).toMatchObject({
    contact_point: { consent: "news" },
    fields: ["LOWER(EmailAddress) AS email"],
    key: "email",
  });

  await expect(page.getByText(/The last run failed/)).toContainText("asked for");
  receiver.rests = false;
  await page.getByRole("button", { name: "Send now" }).click();
  const refused = page.getByRole("table", { name: "Refused records" });
  await expect(refused).toContainText("ada@example.com");
  await expect(refused).toContainText(`422 Unprocessable Entity: No ${markup}`);
  await review(page, "activation-refused");
  receiver.refuses = "nothing";
  await page.getByRole("button", { name: "Send again" }).click();
  await expect(refused).toBeHidden();
  expect(receiver.records.map(({ email }) => email)).toEqual(["bob@example.com", "ada@example.com"]);
  expect(receiver.list).toBe("spring");
});

test("an action is made on its page, and sends what it was told to", async ({ page, tarn, receiver }) => {
  await openShop(tarn, people);
  await page.goto("/ui/");
  await navigate(page, "Actions");
  await page.getByRole("link", { name: "New action" }).click();
  await page.getByLabel("Object").selectOption("lake.orders");
  await page.getByLabel("A row is removed").uncheck();
  await page.getByRole("button", { name: "Filter rows" }).click();
  await page.getByRole("combobox", { name: "Field" }).selectOption("amount");
  await page.getByLabel("Value", { exact: true }).fill("100");
  await page.getByRole("checkbox", { name: "amount" }).check();
  await page.getByLabel("Start by sending every row").check();
  await page.getByLabel("Address", { exact: true }).fill(receiver.url);
  await page.getByLabel("Body").selectOption("Plain JSON records");
  await review(page, "action");
  await saveAndAwaitRun(page);
  await expect.poll(() => receiver.records.map(({ amount }) => amount)).toEqual([120.5, 400]);
  expect(await settingsOf(tarn, "actions/on_orders")).toMatchObject({ events: ["insert", "update"] });
  await navigate(page, "Actions");
  const row = page.getByRole("row", { name: /on_orders/ });
  await expect(row).toContainText("Webhook at 127.0.0.1");
  await expect(row).not.toContainText("/hook");
});
