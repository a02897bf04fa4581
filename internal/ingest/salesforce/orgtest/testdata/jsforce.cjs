const assert = require("node:assert/strict");
const jsforce = require("jsforce");
const { QueryJobV2 } = require("jsforce/lib/api/bulk2");
const { HttpApi } = require("jsforce/lib/http-api");

const { ORG_URL, CLIENT_ID, CLIENT_SECRET } = process.env;
assert.match(ORG_URL, /^http:\/\/127\.0\.0\.1:\d+$/); // the client has Salesforce's own hosts as defaults

async function signIn(clientSecret) {
  const connection = new jsforce.Connection({
    loginUrl: ORG_URL,
    instanceUrl: ORG_URL,
    version: "62.0",
    oauth2: { loginUrl: ORG_URL, clientId: CLIENT_ID, clientSecret },
  });
  await connection.authorize({ grant_type: "client_credentials" });
  return connection;
}

async function main() {
  await assert.rejects(signIn("wrong"), { name: "invalid_client" });
  const org = await signIn(CLIENT_SECRET);
  assert.equal(org.userInfo.organizationId, "00D000000000001EAA");

  const described = await org.sobject("Contact").describe();
  assert.equal(described.replicateable, true);
  assert.equal(described.fields.find((field) => field.name === "MailingCity").compoundFieldName, "MailingAddress");
  await assert.rejects(org.describe("Nothing__c"), { errorCode: "NOT_FOUND" });

  const all = { autoFetch: true, maxFetch: 1000 };
  assert.equal((await org.query("SELECT Id FROM Contact")).done, false);
  assert.equal((await org.query("SELECT Id FROM Contact", all)).records.length, 120);
  const binned = await org.query("SELECT Id, LastName FROM Contact WHERE IsDeleted = true", { scanAll: true });
  assert.deepEqual(binned.records.map((record) => record.LastName), ["Person 3"]);
  await assert.rejects(org.query("SELECT Nothing FROM Contact"), { errorCode: "INVALID_FIELD" });

  // jsforce writes this query itself, for every field that describe gave.
  const hourAgo = new Date(Date.now() - 3_600_000);
  const [ada, ...more] = await org.sobject("Contact").find({
    SystemModstamp: { $gte: jsforce.SfDate.toDateTimeLiteral(hourAgo) },
    $or: [{ LastName: { $in: ["Byron", "O'Neil"] } }, { Title: "Nobody" }],
  });
  assert.deepEqual([ada.Name, ada.Email, ada.MailingAddress.city, ada.MailingLatitude, more], ["Åsa Byron", null, "Oslo", 51.5, []]);
  assert.match(ada.SystemModstamp, /\.000\+0000$/);

  const deleted = await org.sobject("Contact").deleted(hourAgo, new Date(Date.now() + 120_000));
  assert.ok(deleted.deletedRecords.some((record) => record.id === binned.records[0].Id));
  await assert.rejects(org.sobject("Contact").deleted(new Date(0), hourAgo), { errorCode: "INVALID_REPLICATION_DATE" });

  const rows = [];
  const polling = { pollInterval: 10, pollTimeout: 120_000 };
  const results = await org.bulk2.query("SELECT Id, Email, Description FROM Contact WHERE Title != null OR IsDeleted = true", { scanAll: true, ...polling });
  await new Promise((resolve, reject) => results.on("record", (row) => rows.push(row)).on("end", resolve).on("error", reject));
  assert.deepEqual(rows.map((row) => row.Id), [ada.Id, binned.records[0].Id]);
  assert.deepEqual(rows[0], { Id: ada.Id, Email: "", Description: 'one\r\n"two", three' });
  await assert.rejects(org.bulk2.query("SELECT MailingAddress FROM Contact"), /compound/);

  // bulk2.query ends its stream after one page and then fails on the next, so the pages go through jsforce's HTTP layer.
  const job = new QueryJobV2(org, { bodyParams: { operation: "query", query: "SELECT Id FROM Contact" }, pollingOptions: polling });
  await job.open();
  await job.poll();
  const ids = [];
  for (let locator = ""; locator !== "null"; ) {
    const http = new HttpApi(org, {});
    http.on("response", (response) => (locator = response.headers["sforce-locator"]));
    const page = await http.request({ method: "GET", url: `${org._baseUrl()}/jobs/query/${job.id}/results?maxRecords=25&locator=${locator}` });
    ids.push(...page.map((row) => row.Id));
  }
  assert.deepEqual([ids.length, new Set(ids).size], [120, 120]);

  const { Max, Remaining } = (await org.limits()).DailyApiRequests;
  assert.deepEqual(org.limitInfo.apiUsage, { used: Max - Remaining, limit: Max });

  const expired = new jsforce.Connection({ loginUrl: ORG_URL, instanceUrl: ORG_URL, accessToken: "expired" });
  await assert.rejects(expired.limits(), { errorCode: "INVALID_SESSION_ID" });
  console.log("passed");
}

main();
