// A handler that waits for a child process, and a worker that waits for work.
const { execSync } = require("node:child_process");
const http = require("node:http");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

function thumbnail() {
  console.log("ready");
  // It ends with this process.
  execSync("while kill -0 $PPID; do sleep 0.2; done", { stdio: "ignore" });
}

if (isMainThread) {
  const worker = new Worker(__filename);
  worker.postMessage("park");
  worker.on("message", () => {
    const server = http.createServer(thumbnail);
    server.listen(0, "127.0.0.1", () => http.get({ host: "127.0.0.1", port: server.address().port }));
  });
} else {
  parentPort.on("message", () => {
    parentPort.postMessage("parking");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  });
}
