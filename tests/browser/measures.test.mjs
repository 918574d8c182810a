import assert from "node:assert/strict";
import { browserTest, whenDrawn } from "./browsers.mjs";
import { checkFigures, converted, isShown, textsOf } from "./page_parts.mjs";

browserTest("each measure of a profile has the figures of report", async (open) => {
  const page = await open(converted("events.pb.gz"));
  assert.deepEqual(await textsOf(page, "#measure option"), ["Wall time", "Allocations", "Exceptions"]);
  await checkFigures(page, "events.pb.gz");
  for (const measure of ["alloc", "exceptions"]) {
    const before = await page.$eval("#summary", (summary) => summary.textContent);
    await page.select("#measure", measure);
    await page.waitForFunction(
      (old) => ![old, "", undefined].includes(document.querySelector("#summary")?.textContent),
      {},
      before,
    );
    await whenDrawn(page);
    await checkFigures(page, "events.pb.gz", "--measure", measure);
  }
});

browserTest("a profile with one measure offers no choice", async (open) => {
  assert.equal(await isShown(await open(converted("timed.pb.gz")), "#measure"), false);
});
