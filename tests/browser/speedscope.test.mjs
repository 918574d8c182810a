import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { browserTest, report, sampler } from "./support.mjs";

const speedscope = createRequire(import.meta.url).resolve("speedscope/dist/release/index.html");

// The rows of its sandwich view, as name, total and self.
async function rowsShown(open, file) {
  const page = await open(speedscope, { isOurs: false });
  await page.setInputFiles("#file", file);
  await page.getByText("Sandwich").click();
  await page.waitForSelector("td");
  const rows = await page.$$eval("tr", (all) =>
    all.map((row) => [...row.querySelectorAll("td")].map((cell) => cell.textContent)),
  );
  return new Map(rows.filter((cells) => cells.length === 3).map(([total, self, name]) => [name, { total, self }]));
}

const nanoseconds = (text) =>
  Number.parseFloat(text) * { ns: 1, "\u00b5s": 1e3, ms: 1e6, s: 1e9 }[text.match(/[a-z\u00b5]+/)[0]];

for (const extension of ["speedscope.json", "pb.gz"]) {
  browserTest(`each function has our self and total in ${extension}`, async (open) => {
    sampler("convert", "real.pb.gz", "-o", `out.${extension}`);
    const shown = await rowsShown(open, `out.${extension}`);
    const { rows, weight } = report("real.pb.gz");
    assert.ok(rows.length >= 5);
    for (const row of rows) {
      for (const part of ["self", "total"]) {
        const text = shown.get(row.name)[part];
        assert.ok(
          Math.abs(nanoseconds(text) - row[part] * weight) <= 0.005 * row[part] * weight,
          `${row.name} has ${part} ${text}`,
        );
      }
    }
  });
}

browserTest("a hostile name is shown as it is", async (open) => {
  sampler("convert", "hostile.pb.gz", "--focus", "</script>", "-o", "hostile.speedscope.json");
  const shown = await rowsShown(open, "hostile.speedscope.json");
  assert.match(shown.get("</script><script>window.hacked=1</script>").total, /^10.00ms/);
});
