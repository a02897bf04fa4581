import { markup, type Tarn } from "./harness.ts";

const streams = `
streams:
  crm:
    files: inbox/crm/*.csv
    key: id
    qualifier: CRM
    fields: {id: text, first_name: text, surname: text, email: email, tier: text, "${markup}": text}
  web:
    files: inbox/web/*.csv
    key: id
    qualifier: WEB
    fields: {id: text, first_name: text, surname: text, email: email}
  orders:
    files: inbox/orders/*.csv
    key: id
    qualifier: SHOP
    fields: {id: text, customer_id: text, amount: "number(18,2)", status: text, ordered_at: datetime}
`;

export const people = `
models:
  Individual: {fields: {Tier: text}}
mappings:
  crm_people: {from: crm, to: Individual, fields: {Id: id, FirstName: first_name, LastName: surname, Tier: tier}}
  web_people: {from: web, to: Individual, fields: {Id: id, FirstName: first_name, LastName: surname}}
  crm_emails: {from: crm, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
  web_emails: {from: web, to: ContactPointEmail, fields: {Id: id, PartyId: id, EmailAddress: email}}
`;

export const sales = `${people}
  sales:
    from: orders
    to: SalesOrder
    fields: {Id: id, SoldToCustomerId: customer_id, GrandTotalAmount: amount, PurchaseOrderDate: ordered_at}
    qualifiers: {SoldToCustomerId: CRM}
insights:
  spend:
    sql: SELECT SoldToCustomerId AS who, KQ_SoldToCustomerId AS KQ_who, SUM(GrandTotalAmount) AS total FROM SalesOrder GROUP BY 1, 2
`;

const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();

export const orders = (...rows: string[]) =>
  [
    "id,customer_id,amount,status,ordered_at",
    ...rows.map((row) => row.replace(/\d+$/, (days) => daysAgo(Number(days)))),
  ].join("\n");

/** Loads eight people from two systems that share ids, and their orders, with some more definitions. */
export async function openShop(tarn: Tarn, definitions = "") {
  tarn.write(
    "inbox/crm/1.csv",
    `id,first_name,surname,email,tier,${markup}
1,Robert,Smith,bob@example.com,gold,a
2,Ada,O'Neil,ada@example.com,gold,b
3,${markup},Ng,ng@example.com,100%,c
4,Dee,Park,,1000,d
5,Eve,Ray,eve@example.com,,e
`,
  );
  tarn.write(
    "inbox/web/1.csv",
    "id,first_name,surname,email\n1,Bob,Smith,Bob@Example.com\n2,Rob,Smyth,rs@example.com\n3,Cy,Ng,ng@example.com\n",
  );
  tarn.write(
    "inbox/orders/1.csv",
    orders("a,1,120.50,paid,1", "b,1,30,paid,2", "c,2,15,returned,3", `d,3,400,${markup},90`),
  );
  tarn.write("tarn.yaml", streams + definitions);
  tarn.cli("run");
  await tarn.api("POST /runs?wait=true", {});
}

export const settingsOf = async (tarn: Tarn, path: string) =>
  (await tarn.api<{ settings: unknown }>(`GET /definitions/${path}`)).settings;
