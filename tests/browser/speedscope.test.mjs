import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { browserTest, report, sampler } from "./support.mjs";

const speedscope = createRequire(import.meta.url).resolve("speedscope/dist/release/index.html");

const nanoseconds = (text) =>
  Number.parseFloat(text) * { ns: 1, "\u00b5s": 1e3, ms: 1e6, s: 1e9 }[text.match(/[a-z\u00b5]+/)[0]];

// The rows of its sandwich view, by name. The C library's clock_gettime and the vdso's, which it calls, are two rows.
async function rowsShown(open, file) {
  const page = await open(speedscope, { isOurs: false });
  await page.setInputFiles("#file", file);
  await page.getByText("Sandwich").click();
  await page.waitForSelector("td");
  const rows = await page.$$eval("tr", (all) =>
    all.map((row) => [...row.querySelectorAll("td")].map((cell) => cell.textContent)),
  );
  const byName = new Map();
  for (const [total, self, name] of rows.filter((cells) => cells.length === 3)) {
    const other = byName.get(name) ?? { total: 0, self: 0 };
    byName.set(name, { total: Math.max(other.total, nanoseconds(total)), self: other.self + nanoseconds(self) });
  }
  return byName;
}

for (const extension of ["speedscope.json", "pb.gz"]) {
  browserTest(`each function has our self and total in ${extension}`, async (open) => {
    sampler("convert", "real.pb.gz", "-o", `out.${extension}`);
    const shown = await rowsShown(open, `out.${extension}`);
    const { rows, weight } = report("real.pb.gz");
    assert.ok(rows.length >= 5);
    for (const row of rows) {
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

browserTest("a hostile name is shown as it is", async (open) => {
  sampler("convert", "hostile.pb.gz", "--focus", "</script>", "-o", "hostile.speedscope.json");
  const shown = await rowsShown(open, "hostile.speedscope.json");
  assert.equal(shown.get("</script><script>window.hacked=1</script>").total, 10e6);
});
