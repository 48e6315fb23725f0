// Talks to the daemon on the given socket, with a new connection for each call, and prints what it
// got.
const { promisify } = require("util");
const client = require("jayson").Client.tcp({ path: process.argv[2] });
const send = promisify(client.request.bind(client));

async function main() {
  const { env } = (await send("env.open", { symbols: { n: { min: "2", max: 64 } } })).result;
  const ask = (expr) => client.request("decide", { env, expr });
  const batch = await send([ask("n > 1"), ask("n > 64"), ask("n >")]);

  await send("env.close", { env }, null); // a notification
  let closed;
  do closed = await send("decide", { env, expr: "n > 1" });
  while (!closed.error);

  const outcome = (reply) => (reply.error ? reply.error.data.kind : reply.result.verdict);
  console.log(JSON.stringify([...batch, closed].map(outcome)));
}

main();
