// node-postgres against the shop. The PG variables say where it is.
const assert = require('node:assert/strict');
const { Pool } = require('pg');

async function main() {
  const pool = new Pool({ max: 2 });
  const rows = async (...query) => (await pool.query(...query)).rows;
  const first = { id: 'o1', amount: '10.50', at: new Date('2026-01-02T03:04:05Z') };

  assert.deepEqual(await rows('SELECT id, amount, at FROM orders ORDER BY id LIMIT 1'), [first]);
  assert.deepEqual(await rows('SELECT id, amount, at FROM orders WHERE at = $1 AND amount > $2', [first.at, 10.25]), [first]);
  assert.deepEqual(await rows('SELECT count(*), max(id) AS Last FROM orders WHERE person = ANY($1)', [['p1', 'p2']]), [{ count: '4', last: 'o5' }]);
  assert.deepEqual(await rows('SELECT id FROM people WHERE last = $1', ["O'Neil"]), [{ id: 'p3' }]);
  assert.deepEqual(await rows('SELECT id FROM people WHERE last = $1', ["' OR ''='"]), []);
  assert.deepEqual(await rows('SELECT id FROM orders WHERE at < $1::timestamptz + $2::interval', [first.at, '7 days']), [{ id: 'o1' }]);
  for (const [id, name] of [['p1', 'Ada'], ['p3', 'Bo']]) {
    assert.deepEqual(await rows({ name: 'by id', text: 'SELECT "FirstName" FROM model."Individual" WHERE "Id" = $1', values: [id] }), [{ FirstName: name }]);
  }
  assert.equal((await rows({ text: 'SELECT id FROM orders', rows: 2 })).length, 5); // two at a time, from one portal
  assert.deepEqual((await pool.query('BEGIN; SELECT 1 AS one; COMMIT')).map((result) => result.command), ['BEGIN', 'SELECT', 'COMMIT']);
  assert.deepEqual(await rows('SELECT column_name FROM information_schema.columns WHERE table_name = $1 AND data_type = $2', ['orders', 'numeric']), [{ column_name: 'amount' }]);
  await assert.rejects(pool.query('SELECT * FROM ordres'), { code: '42P01', position: '15' });
  await assert.rejects(pool.query('DELETE FROM orders'), { code: '25006' });
  await pool.end();
  console.log('passed');
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
