// Lists and calls the tools with the official client: at a URL, or of a command.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([token, target, ...args]) {
  const transport = target.startsWith("http:")
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
    : new StdioClientTransport({ command: target, args, env: { TARN_TOKEN: token, TARN_TEST_AS_COMMAND: "1" } });
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), ["describe", "list", "profile", "query", "status", "why"]);
  assert.ok(tools.every((tool) => tool.annotations.readOnlyHint));

  const call = async (name, given = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: given });
    console.log(content[0].text);
    return isError ? { error: content[0].text } : JSON.parse(content[0].text);
  };
  assert.deepEqual((await call("list", { containing: "orders" })).rows, [{ object: "lake.orders", rows: 1 }]);
  assert.equal((await call("describe", { object: "people" })).fields[2].masked, true);
  assert.deepEqual((await call("query", { sql: "SELECT first, contact FROM people ORDER BY id", limit: 1 })).rows, [["Ada", null]]);
  assert.equal((await call("profile", { id: "p2" })).profiles[0].records.length, 2);
  assert.equal((await call("why", { object: "segment.chosen", key: "p1" })).rows[0].present, true);
  assert.equal((await call("status", { containing: "fails" })).rows[0].state, "failed");
  assert.match((await call("query", { sql: "DELETE FROM people" })).error, /SELECT/);
  assert.match((await call("query", { sql: "SELECT * FROM payroll" })).error, /does not read/);

  const large = await call("query", { sql: "SELECT REPEAT('x', 20000) FROM people", limit: 99999 });
  assert.deepEqual([large.rows.length, large.more], [2, true]);
  await client.close();
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
