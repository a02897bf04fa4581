// @heroku/applink upserts rows and queries them.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { allow, until, main } = require("./harness.cjs");
const applink = require("@heroku/applink");

main(async () => {
  // AppLink gets its address and token from Heroku's add-on, which this stands in for.
  const org = {
    id: "00D000000000000AAA", type: "DataCloudOrg", api_version: "64.0", instance_url: process.env.TARN_URL,
    user_auth: { access_token: process.env.CLIENT_SECRET, user_id: "client", username: "client" },
  };
  const addOn = http.createServer((_, response) => response.end(JSON.stringify({ org }))).listen(0, "127.0.0.1");
  await once(addOn, "listening");
  const origin = `http://127.0.0.1:${addOn.address().port}`;
  allow(origin);
  Object.assign(process.env, { HEROKU_APPLINK_API_URL: origin, HEROKU_APPLINK_TOKEN: "unused", HEROKU_APP_ID: "unused" });
  const api = (await applink.init().addons.applink.getAuthorization("tarn")).dataCloudApi;

  const data = Array.from({ length: 110 }, (_, i) => ({ id: `c${i}`, url: "/old" }));
  assert.equal((await api.upsert("web", "click", { data })).accepted, true);
  await api.upsert("web", "click", { data: [{ id: "c7", url: "/new" }] });
  const found = await until(() => api.query("SELECT id__c, url__c FROM clicks__dll WHERE url__c = '/new'"), (r) => r.rowCount > 0);
  assert.deepEqual(found.data, [["c7", "/new"]]);
  assert.equal(found.metadata.url__c.placeInOrder, 1);

  let page = await api.query("SELECT a.id__c || b.id__c FROM clicks__dll a, clicks__dll b");
  const pairs = page.data.flat();
  assert.equal(page.done, false);
  while (!page.done) {
    page = await api.queryNextBatch(page.nextBatchId);
    pairs.push(...page.data.flat());
  }
  assert.equal(new Set(pairs).size, 110 * 110);
  await assert.rejects(api.query("SELECT * FROM absent__dll"), /400/);
});
