// Makes, runs and frees functions, under the rules in tests/e2e/runtimes/churn_test.cpp. It needs --expose-gc.
const { writeSync } = require("node:fs");
const { runInThisContext } = require("node:vm");

const anchors = [0, 1, 2].map((k) =>
  runInThisContext(`(function anchor${k}(made, step) { return made(step) + 1; })`),
);

function make(number) {
  return runInThisContext(
    `(() => {
      function c_${number}(step) {
        let pair = [0, 0];
        for (let round = 0; round < 2000; ++round) pair = [round, pair[1] + step];
        return pair.length;
      }
      function b_${number}(step) { return c_${number}(step) + 1; }
      return function a_${number}(step) { return b_${number}(step) + 1; };
    })()`,
    { filename: `made${number}.js` },
  );
}

// The last call deoptimises it.
function run(number, milliseconds) {
  const made = make(number);
  for (const end = performance.now() + milliseconds; performance.now() < end; ) anchors[number % 3](made, 1);
  anchors[number % 3](made, 0.5);
}

for (let number = 100000; number < 999999; ++number) {
  run(number, number % 61 === 0 ? 150 : 3);
  if (number % 4 === 0) globalThis.gc();
  if (number === 100002) writeSync(1, "ready\n");
}
