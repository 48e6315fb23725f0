// Talks to the daemon on the given socket with Content-Length framing, and prints what it got.
const net = require("net");
const rpc = require("vscode-jsonrpc/node");

async function main(path) {
  const socket = net.connect(path);
  const daemon = rpc.createMessageConnection(
    new rpc.SocketMessageReader(socket),
    new rpc.SocketMessageWriter(socket),
  );
  daemon.listen();
  const failure = (error) => ({ code: error.code, kind: error.data && error.data.kind });

  const source = new rpc.CancellationTokenSource();
  const hard = { symbols: { a: "1..", b: "1..", c: "1.." }, expr: "a**3 + b**3 != c**3" };
  const slow = daemon.sendRequest("decide", { ...hard, timeout_ms: 600000 }, source.token);
  const cancelled = slow.catch(failure);

  const ask = (size) => daemon.sendRequest("decide", { symbols: { n: "0..99" }, expr: `n == ${size}` });
  const results = await Promise.all([3, 5, 8].map(ask));
  source.cancel();
  const report = {
    sizes: results.map((result) => result.true_at.n),
    version: (await daemon.sendRequest("status")).version,
    unknown: await daemon.sendRequest("decide", { expr: "é > 1" }).catch(failure),
    cancelled: await cancelled,
  };
  console.log(JSON.stringify(report));
  daemon.dispose();
  socket.end();
}

main(process.argv[2]);
