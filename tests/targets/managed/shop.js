// `node shop.js LIBRARY MODE` runs one workload until SIGUSR2. LIBRARY is built from node_bridge.c.
const { Worker, workerData } = require("node:worker_threads");

const [libraryPath, mode] = workerData ?? process.argv.slice(2);
const bridge = { exports: {} };
process.dlopen(bridge, libraryPath);
const { control, throughNative } = bridge.exports;
const ready = () => control(0);
const finishing = () => control(1);
const nudges = () => control(2);

let sink = 0;

function spin(rounds) {
  let value = sink | 3;
  for (let round = 0; round < rounds; ++round) value = Math.imul(Math.imul(value, value), value);
  return value & 1;
}

// `parse` takes 60% of the time, `render` 30% and `store` 10%.
function parse() {
  sink ^= spin(60000);
}

function render() {
  sink ^= spin(30000);
}

function store() {
  sink ^= spin(10000);
}

function serve() {
  parse(); // line of the call
  render();
  store();
}

function calledBack() {
  sink ^= spin(20000);
}

function library() {
  const words = Array.from({ length: 100 }, (_, index) => `key${(index * 7919) % 101}`);
  sink ^= JSON.parse(JSON.stringify(words.sort())).filter((word) => /y[1-4]+$/.test(word)).length;
}

function mixed() {
  throughNative(calledBack);
  library();
}

let kept = [];
let copies = 0;

function allocate() {
  for (let index = 0; index < 20000; ++index) kept.push({ index, text: [index] });
  if (kept.length > 200000) kept = [];
}

// Each copy is compiled for small integers, and then given fractions.
function deoptimise() {
  const victim = new Function(`return function victim(step) { // ${++copies}
    let sum = 0;
    for (let round = 0; round < 2000; ++round) sum += step;
    return sum;
  }`)();
  for (let round = 0; round < 600; ++round) sink ^= victim(round < 500 ? 1 : 0.5);
}

function churn() {
  allocate();
  deoptimise();
}

// As tests/bench/gauge.c.
function measure() {
  let start = performance.now();
  let last = start;
  let lost = 0;
  for (let seen = 0; !finishing(); ) {
    const time = performance.now();
    if (time - last > 0.001) lost += time - last;
    last = time;
    if (nudges() === seen) continue;
    seen = nudges();
    start = time;
    lost = 0;
  }
  return lost / (last - start);
}

function descend(levels) {
  return levels > 0 ? descend(levels - 1) : measure();
}

function repeat(work) {
  work();
  ready();
  while (!finishing()) work();
}

function main() {
  if (mode === "threads") {
    new Worker(__filename, { workerData: [libraryPath, "split"] });
  } else if (mode === "gauge") {
    ready();
    console.log(descend(20).toFixed(6));
  } else {
    repeat({ split: serve, mixed, churn }[mode]);
  }
}

main();
