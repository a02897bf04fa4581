// What the clients' scripts share. Both clients use fetch, which here reaches only the servers that a test started.
const allowed = new Set([process.env.TARN_URL]);
const realFetch = globalThis.fetch;
globalThis.fetch = (url, options) => {
  if (!allowed.has(new URL(url).origin)) throw new Error(`refused to call ${url}`);
  return realFetch(url, { ...options, redirect: "error" });
};

exports.allow = (origin) => allowed.add(origin);

// until asks again and again, and gives the first answer that is wanted.
exports.until = async (ask, wanted) => {
  for (let tries = 0; ; tries++) {
    const answer = await ask();
    if (wanted(answer)) return answer;
    if (tries === 600) throw new Error(`gave up at ${JSON.stringify(answer)}`);
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
};

exports.main = (test) =>
  test().then(
    () => process.stdout.write("passed\n", () => process.exit(0)),
    (error) => {
      console.error(error, error.body ?? "");
      process.exit(1);
    },
  );
