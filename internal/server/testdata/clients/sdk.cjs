// data-360-sdk signs in, builds and runs a batch transform, and reads its result.
const assert = require("node:assert/strict");
const { until, main } = require("./harness.cjs");
const { Data360Client } = require("data-360-sdk");

const transform = (name, field) => ({
  name, label: "Order amounts", type: "BATCH",
  definition: {
    type: "STL", version: "56.0",
    nodes: {
      LOAD: { action: "load", parameters: { dataset: { name: "orders__dll", type: "dataLakeObject" }, fields: ["id__c", field] } },
      OUTPUT: {
        action: "outputD360", sources: ["LOAD"],
        parameters: {
          name: `${name}__dll`, type: "dataLakeObject", writeMode: "OVERWRITE",
          fieldsMappings: [{ sourceField: "id__c", targetField: "id__c" }, { sourceField: field, targetField: "value__c" }],
        },
      },
    },
  },
});

main(async () => {
  const { TARN_URL, CLIENT_ID, CLIENT_SECRET } = process.env;
  const client = new Data360Client({
    instanceUrl: `${TARN_URL}/services/data/v64.0`, maxRetries: 0,
    auth: { type: "oauth2", clientId: CLIENT_ID, clientSecret: CLIENT_SECRET, tokenUrl: `${TARN_URL}/services/oauth2/token` },
  });
  const transforms = client.dataTransforms;

  assert.match((await transforms.createValidation(transform("amounts", "amonut__c"))).issues[0].errorMessage, /amonut/);
  const valid = await transforms.createValidation(transform("amounts", "amount__c"));
  assert.deepEqual([valid.issues, valid.outputDataObjects[0].name], [[], "amounts__dll"]);
  assert.equal((await transforms.create(transform("amounts", "person__c"))).lastRunStatus, "None");
  await transforms.put("amounts", transform("amounts", "amount__c"));
  await transforms.create(transform("buyers", "person__c"));
  assert.deepEqual((await Array.fromAsync(transforms.listAll({ batchSize: 1 }))).map((t) => t.name), ["amounts", "buyers"]);

  assert.equal((await transforms.run("amounts")).success, true);
  const ran = await until(() => transforms.get("amounts"), (t) => !["Pending", "InProgress"].includes(t.lastRunStatus));
  assert.equal(ran.lastRunStatus, "Success");
  assert.deepEqual(ran.definition, transform("amounts", "amount__c").definition);
  const [run] = (await transforms.listRunHistory("amounts")).histories;
  assert.deepEqual([run.status, run.runMode, run.addedRows], ["Success", "Full", 5]);
  assert.equal((await transforms.cancel("amounts")).success, false);
  await transforms.putSchedule("amounts", { frequency: "Daily", time: { hour: 6, minute: 30, timeZone: "Europe/Oslo" } });
  assert.equal((await transforms.getSchedule("amounts")).frequency, "Daily");

  const status = await client.query.executeAndWait({
    sql: "SELECT id__c, value__c FROM amounts__dll WHERE value__c > :least ORDER BY value__c",
    sqlParameters: [{ name: "least", type: "Numeric", value: "5" }],
  });
  assert.equal(status.rowCount, 3);
  const rows = await client.query.getRows(status.queryId, { offset: 1, rowLimit: 5 });
  assert.deepEqual([rows.data, rows.metadata[1].name], [[["o1", 10.5], ["o2", 20]], "value__c"]);
  await client.query.delete(status.queryId);
  assert.deepEqual((await client.queryV1V2.executeV2({ sql: "SELECT COUNT(*) FROM amounts__dll" })).data, [[5]]);
  assert.equal((await client.profile.getByGet("p3", "Individual__dlm")).data[0].FirstName__c, "Bo");

  await transforms.delete("buyers");
  await assert.rejects(transforms.get("buyers"), { status: 404 });
});
