import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { browserTest } from "./browsers.mjs";
import {
  checkFigures,
  chooseThread,
  clickRow,
  colourAt,
  converted,
  fill,
  isShown,
  isZoomed,
  labelsDrawn,
  press,
  rowsOf,
  spot,
  textOf,
  textsOf,
  tipAt,
  tipOf,
  valueIn,
} from "./page_parts.mjs";
import { report } from "./support.mjs";

browserTest("a click zooms, and the inverted view starts from the leaves", async (open) => {
  const page = await open(converted("shop.folded"));
  assert.equal(await isShown(page, "#timeline"), false);
  assert.equal(await tipAt(page, 2, 0.3), "parse|6,000, 60.0%, self 50.0%|");
  assert.equal(await tipAt(page, 3, 0.5), "");
  await page.mouse.click(...(await spot(page, 2, 0.7)));
  assert.match(await tipAt(page, 3, 0.6), /^malloc\|2,000, 20.0%/);
  assert.equal(await tipAt(page, 3, 0.7), "");
  await page.click("#reset");
  assert.match(await tipAt(page, 2, 0.95), /^store/);
  await page.click("#invert");
  assert.match(await tipAt(page, 1, 0.6), /^malloc\|3,000, 30.0%/);
  assert.match(await tipAt(page, 2, 0.6), /^render\|2,000/);
  assert.match(await tipAt(page, 2, 0.75), /^parse\|1,000/);
});

browserTest("search gives the matched share, and the table follows it", async (open) => {
  const page = await open(converted("shop.folded"));
  assert.deepEqual((await rowsOf(page))[0], ["50.0%", "5,000", "60.0%", "6,000", "parse"]);
  await page.click('[data-key="total"]');
  assert.equal((await rowsOf(page))[0][4], "main");
  const plain = await colourAt(page, 2, 0.7);
  await page.click("#regex");
  await fill(page, "#search", "malloc|render");
  assert.equal(await textOf(page, "#matched"), "Matched 40.0%");
  assert.notDeepEqual(await colourAt(page, 2, 0.7), plain);
  assert.equal((await rowsOf(page)).length, 2);
  await clickRow(page, "malloc");
  assert.equal(await textOf(page, "#matched"), "Matched 30.0%");
});

browserTest("a search is text unless a pattern is asked for, and case never matters", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  const answerTo = async (text) => {
    await fill(page, "#search", text);
    return textOf(page, "#matched");
  };
  assert.equal(await answerTo("operator()"), "Matched 2.5%");
  assert.equal(await answerTo("rename "), "Matched 1.0%");
  assert.equal(await answerTo("RENAME"), "Matched 1.0%");
  assert.equal(await answerTo("(rename"), "No match");
  await page.click("#regex");
  assert.match(await textOf(page, "#matched"), /^Broken expression: unterminated/);
  assert.equal(await answerTo("^RE.*e$"), "Matched 1.0%");
  assert.equal(await answerTo("^less"), "Matched 2.5%");
  await chooseThread(page, "reader");
  assert.equal(await textOf(page, "#matched"), "No match in this view");
});

browserTest("everything works by keyboard", async (open) => {
  const page = await open(converted("shop.folded"));
  const after = async (...keys) => {
    await press(page, ...keys);
    return textOf(page, "#status");
  };
  assert.match(await after("ArrowDown", "ArrowDown", "ArrowRight"), /^render: 3,000, 30.0%/);
  assert.match(await after("Enter", "ArrowRight", "ArrowDown"), /^malloc: 2,000/);
  assert.ok(await isZoomed(page));
  assert.match(await after("Escape"), /^all: 10,000/);
  assert.match(await after("/", "a", "l", "l", "Enter"), /^malloc: 2,000/);
  assert.match(await after("n"), /^malloc: 1,000/);
  assert.match(await after("Escape", "i", "ArrowDown"), /^parse: 5,000/);
  assert.equal(await valueIn(page, "#search"), "");
});

browserTest("a real profile shows its file and line, and colours by kind in both themes", async (open) => {
  const brightness = (page) =>
    page.$eval("body", (body) => Number(getComputedStyle(body).backgroundColor.match(/\d+/)[0]));
  // Only Chromium can be told the system's colour scheme while it runs.
  const canEmulate = process.env.BROWSER_UNDER_TEST !== "firefox";
  const prepare = (page) =>
    canEmulate && page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  const page = await open(converted("real.pb.gz"), { prepare });
  if (!canEmulate) await press(page, "d");
  await checkFigures(page, "real.pb.gz");
  const depth = report("real.pb.gz", "--tree").rows.find(({ name }) => name === "parse").depth + 1;
  assert.match(await tipAt(page, depth, 0.2), /^parse\|.*split\.c:4 . split$/);
  assert.deepEqual((await textsOf(page, "#legend li")).slice(0, 2), ["program", "library"]);
  const [program, library] = [await colourAt(page, 1, 0.5), await colourAt(page, 2, 0.5)];
  assert.ok(library[1] > program[1] + 15, `${program} is orange and ${library} yellow`);
  assert.ok((await brightness(page)) < 50);
  await page.click("#theme");
  assert.ok((await brightness(page)) > 200);
});

browserTest("the line is the hottest of the chosen thread, and of all paths in the inverted view", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  const hottestLine = (name, ...flags) =>
    report("awkward.pb.gz", "--by", "line", "--sort", "total", ...flags)
      .rows.find((row) => row.name.startsWith(`${name} (`))
      .name.slice(name.length + 2, -1);
  await press(page, "i");
  assert.equal(hottestLine("hash"), "shop.c:32");
  assert.match(await tipAt(page, 1, 0.1), /^hash\|290 ms.*\|shop.c:32 /);
  assert.match(await tipAt(page, 2, 0.05), /^load\|.*\|shop.c:5 /);
  await press(page, "i");
  for (const thread of ["reader", "writer"]) {
    await chooseThread(page, thread);
    assert.equal(
      (await tipAt(page, 1, 0.5)).split("|")[2],
      `${hottestLine("serve", "--thread", thread)} \u00b7 shop`,
    );
  }
});

browserTest("a renamed thread is listed once, and the heading follows the thread", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  assert.deepEqual(await textsOf(page, "#thread option"), [
    "All 4 threads",
    "shop (100): 70.0%",
    "reader (101): 16.0%",
    "writer (102): 10.0%",
    "pool (103): 4.0%",
  ]);
  await chooseThread(page, "pool");
  assert.equal(await textOf(page, "#summary"), "40 samples, 40 ms of wall time");
  await checkFigures(page, "awkward.pb.gz", "--thread", "^103$");
});

browserTest("the time of exited threads is not counted as a thread", async (open) => {
  const html = readFileSync(converted("awkward.pb.gz"), "utf8");
  writeFileSync("exited.html", html.replace('"pool (103)"', '"[exited threads]"'));
  assert.equal(await textOf(await open("exited.html"), "#thread option"), "All 3 threads");
});

browserTest("the tooltip follows the wheel", async (open) => {
  writeFileSync("ladder.folded", `${Array.from({ length: 100 }, (_, step) => `step${step + 1}`).join(";")} 1\n`);
  const page = await open(converted("ladder.folded"));
  assert.match(await tipAt(page, 3, 0.5), /^step3\|/);
  await page.mouse.wheel({ deltaY: 200 });
  await page.waitForFunction(() => {
    const { scrollTop } = document.getElementById("graph");
    const name = document.querySelector("#tip:not([hidden]) p")?.textContent;
    return scrollTop >= 20 && name === `step${Math.floor((70 + scrollTop) / 20)}`;
  });
  assert.doesNotMatch(await tipOf(page), /^step3\|/);
});

browserTest("every label has a contrast of 4.5 to 1, in faded boxes too", async (open) => {
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
      const part = Number.parseInt(colour.slice(1 + 2 * at, 3 + 2 * at), 16) / 255;
      return sum + weight * (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    }, 0.05);
  const page = await open(converted("awkward.pb.gz"));
  const labels = await labelsDrawn(page, async () => {
    await press(page, "d", "d", "/", "h", "a", "Enter", "d", "d", "Escape", "ArrowDown", "Enter", "d", "d");
  });
  assert.equal(new Set(labels.map(({ ink }) => ink)).size, 4);
  for (const { text, ink, box, opacity } of labels) {
    const contrast = Math.max(luminance(ink) / luminance(box), luminance(box) / luminance(ink));
    assert.ok(opacity === 1 && contrast >= 4.5, `${text} in ${ink} on ${box} has ${contrast}`);
  }
});

browserTest("with 100,000 stacks the figures are right, and only what can be seen is drawn", async (open) => {
  const page = await open(`${converted("large.pb.gz")}#regex=1&search=part1[0-9]::`);
  const { kept } = report("large.pb.gz", "--focus", "part1[0-9]::");
  assert.equal(await textOf(page, "#matched"), `Matched ${(100 * kept).toFixed(1)}%`);
  await press(page, "Escape");
  await checkFigures(page, "large.pb.gz");
  const boxesDrawnBy = (action) =>
    page.evaluate((id) => {
      let boxes = 0;
      for (const name of ["fillRect", "roundRect"]) CanvasRenderingContext2D.prototype[name] = () => boxes++;
      document.getElementById(id).click();
      return boxes;
    }, action);
  for (const action of ["theme", "invert"]) {
    const boxes = await boxesDrawnBy(action);
    assert.ok(boxes > 100 && boxes < 40_000, `${action} drew ${boxes} boxes`);
  }
  assert.ok((await page.$$eval("*", (all) => all.length)) < 2000);
});

browserTest("an empty profile and a very deep one open", async (open) => {
  writeFileSync("empty.folded", "");
  assert.equal(await textOf(await open(converted("empty.folded")), "#summary"), "0 samples");
  writeFileSync("deep.folded", `${"f;".repeat(50_000)}leaf 3\n`);
  const page = await open(converted("deep.folded"));
  await fill(page, "#search", "leaf");
  await press(page, "Enter");
  assert.match(await textOf(page, "#status"), /^leaf: 3/);
  assert.ok((await page.$eval("#graph", (graph) => graph.scrollTop)) > 900_000);
});
