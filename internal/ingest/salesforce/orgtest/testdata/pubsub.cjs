const assert = require("node:assert/strict");
const PubSubApiClient = require("salesforce-pubsub-api-client").default;

const { ORG_URL, ORG_PUBSUB, CLIENT_ID, CLIENT_SECRET, USERNAME, PRIVATE_KEY } = process.env;
assert.match(ORG_URL, /^http:\/\/127\.0\.0\.1:\d+$/); // the client has Salesforce's own hosts as defaults
assert.match(ORG_PUBSUB, /^localhost:\d+$/);

const topic = "/data/ContactChangeEvent";
const silent = { debug() {}, info() {}, warn() {}, error() {} };

// receive signs in, subscribes, and gives that many events. The stand-in's certificate is self-signed.
async function receive(signIn, count, subscribe) {
  const settings = { loginUrl: ORG_URL, pubSubEndpoint: ORG_PUBSUB, rejectUnauthorizedSsl: false, clientId: CLIENT_ID };
  const client = new PubSubApiClient({ ...settings, ...signIn }, silent);
  await client.connect();
  const events = [];
  return new Promise((resolve, reject) =>
    subscribe(client, (_subscription, kind, data) => {
      if (kind === "error") reject(data);
      if (kind === "event" && events.push(data) === count) resolve(events.sort((a, b) => a.replayId - b.replayId));
    }),
  );
}

async function main() {
  const asClient = { authType: "oauth-client-credentials", clientSecret: CLIENT_SECRET };
  const byJWT = { authType: "oauth-jwt-bearer", username: USERNAME, privateKey: PRIVATE_KEY };

  // More than 100 events come only if the client's further requests add credit.
  const events = await receive(asClient, 128, (client, take) => client.subscribeFromEarliestEvent(topic, take));
  const created = events[0].payload;
  assert.equal(created.ChangeEventHeader.changeType, "CREATE");
  assert.deepEqual([created.Name.FirstName, created.MailingAddress.City, created.Birthdate], ["Åsa", "London", Date.UTC(1985, 11, 10)]);

  const later = events.slice(121).map((event) => event.payload);
  const headers = later.map((payload) => payload.ChangeEventHeader);
  assert.deepEqual(headers.map((header) => header.changeType), ["UPDATE", "UPDATE", "UPDATE", "DELETE", "UNDELETE", "GAP_UPDATE", "GAP_OVERFLOW"]);
  assert.deepEqual(headers[0].changedFields.sort(), ["Email", "LastModifiedDate", "MailingAddress.City", "Title"]);
  assert.deepEqual([headers[0].nulledFields, later[0].Title, later[0].Birthdate], [["Email"], "Countess", null]);
  assert.equal(headers[1].recordIds.length, 2);
  assert.deepEqual(headers[2].diffFields, ["Description"]);
  assert.equal(later[4].Name.LastName, "Person 4");

  const resumed = await receive(byJWT, 2, (client, take) => client.subscribeFromReplayId(topic, take, 2, events[120].replayId));
  assert.deepEqual(resumed.map((event) => event.replayId), [events[121].replayId, events[122].replayId]);

  await assert.rejects(
    receive(byJWT, 1, (client, take) => client.subscribeFromReplayId(topic, take, 1, 1)),
    (error) => error.code === 3 && error.metadata.get("error-code")[0].endsWith("replayid.corrupted"),
  );
  process.stdout.write("passed\n", () => process.exit(0));
}

main();
