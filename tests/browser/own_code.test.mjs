import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { browserTest } from "./browsers.mjs";
import { converted, isShown, textsOf } from "./page_parts.mjs";

browserTest("the program's own functions are shown where libraries hide them", async (open) => {
  writeFileSync(
    "hidden.folded",
    "main;index;std::map<int, int>::find;memcmp 60\nmain;rank;qsort;before 30\nmain 10\n",
  );
  const page = await open(converted("hidden.folded"));
  assert.deepEqual(await textsOf(page, "#own button"), ["index 60.0%", "before 30.0%", "main 10.0%"]);
  await page.click("#own button");
  assert.deepEqual(await textsOf(page, "#rows .picked button"), ["index"]);

  writeFileSync("plain.folded", "main;index 95\nmain;index;memcmp 5\n");
  assert.equal(await isShown(await open(converted("plain.folded")), "#own"), false);
});
