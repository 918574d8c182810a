import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { browserTest } from "./browsers.mjs";
import { report, sampler } from "./support.mjs";

const speedscope = createRequire(import.meta.url).resolve("speedscope/dist/release/index.html");

const nanoseconds = (text) =>
  Number.parseFloat(text) * { ns: 1, "\u00b5s": 1e3, ms: 1e6, s: 1e9 }[text.match(/[a-z\u00b5]+/)[0]];

// The C library's clock_gettime and the vdso's, which it calls, are two rows.
function byName(rows) {
  const joined = new Map();
  for (const { name, self, total } of rows) {
    const other = joined.get(name) ?? { total: 0, self: 0 };
    joined.set(name, { name, total: Math.max(other.total, total), self: other.self + self });
  }
  return joined;
}

async function loaded(open, file) {
  const page = await open(speedscope, { isOurs: false });
  await (await page.waitForSelector("#file")).uploadFile(file);
  await page.waitForSelector("::-p-text(Sandwich)");
  return page;
}

// Those of its sandwich view.
async function rowsShown(open, file) {
  const page = await loaded(open, file);
  await page.click("::-p-text(Sandwich)");
  await page.waitForSelector("td");
  const rows = await page.$$eval("tr", (all) =>
    all.map((row) => [...row.querySelectorAll("td")].map((cell) => cell.textContent)),
  );
  return byName(
    rows
      .filter((cells) => cells.length === 3)
      .map(([total, self, name]) => ({ name, total: nanoseconds(total), self: nanoseconds(self) })),
  );
}

for (const extension of ["speedscope.json", "pb.gz"]) {
  browserTest(`each function has our self and total in ${extension}`, async (open) => {
    sampler("convert", "real.pb.gz", "-o", `out.${extension}`);
    const shown = await rowsShown(open, `out.${extension}`);
    const { rows, weight } = report("real.pb.gz");
    assert.ok(rows.length >= 5);
    for (const row of byName(rows).values()) {
      for (const part of ["self", "total"]) {
        const time = shown.get(row.name)[part];
        assert.ok(
          Math.abs(time - row[part] * weight) <= 0.005 * row[part] * weight,
          `${row.name} has ${part} ${time} ns`,
        );
      }
    }
  });
}

// Its time order view is a canvas. What it saves is the same list of calls, each with the time at which it begins.
async function callsShown(open, file) {
  const page = await loaded(open, file);
  await page.evaluate(() => {
    // The file is taken as it is made, and never downloaded.
    HTMLAnchorElement.prototype.click = () => {};
    window.saved = new Promise((done) => {
      URL.createObjectURL = (blob) => done(blob.text());
    });
  });
  await page.click("::-p-text(Export)");
  const { shared, profiles } = JSON.parse(await page.evaluate(() => window.saved));
  const calls = profiles[0].events
    .filter(({ type }) => type === "O")
    .map(({ frame, at }) => ({ name: shared.frames[frame].name, at }));
  return {
    length: profiles[0].endValue,
    startsOf: (name) => calls.filter((c) => c.name === name).map((c) => c.at),
  };
}

browserTest("calls are shown when they happened, with the pauses between them", async (open) => {
  sampler("convert", "real.pb.gz", "-o", "whole.speedscope.json");
  const { length } = await callsShown(open, "whole.speedscope.json");
  const middle = `${Math.round(length / 2e6)}ms`;
  sampler("convert", "real.pb.gz", "--to", middle, "--focus", "^render$", "-o", "early.pb.gz");
  sampler("convert", "real.pb.gz", "--from", middle, "--focus", "^parse$", "-o", "late.pb.gz");
  sampler("convert", "late.pb.gz", "early.pb.gz", "-o", "halves.speedscope.json");
  const halves = await callsShown(open, "halves.speedscope.json");
  const [early, late] = [halves.startsOf("render"), halves.startsOf("parse")];
  assert.ok(early.length > 1 && late.length > 1, `${early.length} and ${late.length} calls`);
  assert.ok(early.at(-1) < 0.55 * length, `render begins at ${early.at(-1)} of ${length} ns`);
  assert.ok(late[0] > Math.max(0.45 * length, early.at(-1)), `parse begins at ${late[0]} of ${length} ns`);
});

browserTest("a hostile name is shown as it is", async (open) => {
  sampler("convert", "hostile.pb.gz", "--focus", "</script>", "-o", "hostile.speedscope.json");
  const shown = await rowsShown(open, "hostile.speedscope.json");
  assert.equal(shown.get("</script><script>window.hacked=1</script>").total, 10e6);
});
