import { expect, navigate, test } from "./harness.ts";
import { buildSegment, expectSegmentCount, mapObject } from "./steps/audience.ts";
import { buildSpendTransform } from "./steps/builder.ts";
import { addStream, uploadChange } from "./steps/streams.ts";

const customers = `id,name,email,city
C1,Ada,ada@example.com,Oslo
C2,Bo,bo@example.com,Lyon
C3,Cy,cy@example.com,Oslo
C4,Di,di@example.com,Graz
`;

// Paid totals are 120.50, 40 and 99.99, and nothing for C4.
const orders = `id,customer_id,quantity,price,status
O1,C1,2,50.00,paid
O2,C1,1,20.50,paid
O3,C2,4,10.00,paid
O4,C2,1,75.00,open
O5,C3,3,33.33,paid
O6,C4,9,80.00,returned
`;

test("from an empty project to a segment whose count follows a changed file", async ({ page, context, tarn }) => {
  await page.goto("/");
  await page.evaluate(() => Object.assign(window, { neverReloaded: true }));
  await addStream(page, "customers", customers);
  await addStream(page, "orders", orders);
  await buildSpendTransform(page);
  await mapObject(page, {
    from: "customer_spend",
    to: "Individual",
    fields: { Id: "customer_id" },
    newFields: ["total_spend"],
  });
  await buildSegment(page, {
    name: "big_spenders",
    of: "Individual",
    field: "total_spend",
    operator: "is at least",
    value: "100",
  });
  await expectSegmentCount(page, 1);

  // The file goes up in another tab, so only the server's events can tell this one.
  const other = await context.newPage();
  await other.goto("/ui/streams/orders");
  await uploadChange(other, "orders.csv", `${orders.replace("75.00,open", "75.00,paid")}O7,C3,1,0.01,paid\n`);
  await other.close();
  await expectSegmentCount(page, 3);

  await navigate(page, "Pipeline");
  await expect(page.locator(".map-step", { hasText: "big_spenders" })).toContainText("3 rows");
  await expect(page.locator(".map-step", { hasText: "customer_spend" })).toContainText("3 rows · incremental");
  expect(await page.evaluate(() => "neverReloaded" in window)).toBe(true);
  tarn.cli("verify");
});
