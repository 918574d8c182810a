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

// Its exported `serve` calls `parse`, which the section of names has, and a function that has no name at all. They
// take 75% and 25% of the time.
function webAssembly(rounds) {
  const list = (items) => [items.length, ...items.flat()];
  const text = (letters) => list([...Buffer.from(letters)]);
  const section = (kind, bytes) => [kind, ...list(bytes)];
  const [i32, loop, end, call, get, set, tee, constant, add, sub, mul, branchIf] = [
    0x7f, 3, 11, 0x10, 0x20, 0x21, 0x22, 0x41, 0x6a, 0x6b, 0x6c, 13,
  ];
  const body = (code) => list([1, 1, i32, ...code, end]);
  const square = [get, 1, get, 1, mul, get, 0, add, set, 1];
  const count = body([loop, 0x40, ...square, get, 0, constant, 1, sub, tee, 0, branchIf, 0, end, get, 1]);
  const both = body([get, 0, constant, 3, mul, call, 0, get, 0, call, 1, add]);
  const bytes = [
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...section(1, list([[0x60, 1, i32, 1, i32]])),
    ...section(3, list([0, 0, 0])),
    ...section(7, list([[...text("serve"), 0, 2]])),
    ...section(10, list([count, count, both])),
    ...section(0, [...text("name"), ...section(1, list([[0, ...text("parse")]]))]),
  ];
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes)));
  return () => exports.serve(rounds);
}

// Each of its many frames is deoptimised as it is returned to. It needs --allow-natives-syntax.
function deoptimiseOften() {
  const victim = new Function(`return function victim(left, step) { // ${++copies}
    if (left > 0) victim(left - 1, step);
    else if (step) %DeoptimizeFunction(victim);
    return left;
  }`)();
  new Function("victim", "%PrepareFunctionForOptimization(victim)")(victim);
  const optimise = new Function("victim", "%OptimizeFunctionOnNextCall(victim)");
  victim(2, true);
  return () => {
    optimise(victim);
    victim(600, true);
  };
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
  } else if (mode === "wasm") {
    repeat(webAssembly(50000));
  } else if (mode === "wasm-calls") {
    const call = webAssembly(1);
    repeat(() => {
      for (let count = 0; count < 1000; ++count) call();
    });
  } else if (mode === "deoptimise") {
    repeat(deoptimiseOften());
  } else {
    repeat({ split: serve, mixed, churn }[mode]);
  }
}

main();
