// Spends its time in `inner`, under `outer`.
function inner(seed) {
  let value = seed;
  for (let round = 0; round < 100000; ++round) value = (value * 31 + round) % 1000003;
  return value;
}

function outer() {
  let value = 1;
  for (let round = 0; round < 20; ++round) value = inner(value);
  return value;
}

for (let round = 0; ; ++round) {
  outer();
  // Node buffers its jitdump, and more code pushes out what waits there.
  new Function(`return ${round}`)();
  if (round === 30) require("node:fs").writeSync(1, "ready\n");
}
