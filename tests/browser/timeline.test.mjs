import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { browserTest } from "./browsers.mjs";
import {
  boundsOf,
  checkFigures,
  chooseThread,
  colourAt,
  converted,
  fill,
  isShown,
  pixelOf,
  press,
  rednessOf,
  rowsOf,
  settled,
  textOf,
  textsOf,
  tipAt,
  tipOf,
  travel,
  valueIn,
} from "./page_parts.mjs";
import { report, sampler } from "./support.mjs";

// Heights in the chart.
const [spikeMarks, collectionMarks, allThreads, firstLane] = [21, 27, 60, 80];

// A point of the lanes, at a share of the time that they show.
async function laneSpot(page, share, down = allThreads) {
  const { x, y, width } = await boundsOf(page, "#plot");
  return [Math.round(x + 176 + share * (width - 186)), Math.round(y + down)];
}

async function laneColour(page, share, down) {
  const { width } = await boundsOf(page, "#plot");
  return pixelOf(page, "#plot", 176 + share * (width - 186), down);
}

async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 3 });
  await page.mouse.up();
}

const spanOf = async (page) => [await valueIn(page, "#from"), await valueIn(page, "#to")];

async function checkSpan(page, expected, within, file, ...flags) {
  const span = await spanOf(page);
  assert.ok(
    span.every((bound, at) => bound !== "" && Math.abs(bound - expected[at]) <= within),
    `${span} is not ${expected}`,
  );
  await checkFigures(page, file, "--from", `${span[0]}s`, "--to", `${span[1]}s`, ...flags);
}

browserTest("a drag shows that span, with the figures of report, and Back undoes it", async (open) => {
  const page = await open(converted("timed.pb.gz"));
  await checkFigures(page, "timed.pb.gz");
  await drag(page, await laneSpot(page, 0.45), await laneSpot(page, 0.38));
  await checkSpan(page, [3.8, 4.5], 0.02, "timed.pb.gz");
  await drag(page, await laneSpot(page, 0.45), await laneSpot(page, 0.71));
  await checkSpan(page, [3.8, 7.1], 0.02, "timed.pb.gz");

  // The second lane is that of the thread that ran second most.
  await page.mouse.click(...(await laneSpot(page, -0.1, firstLane + 18)));
  await checkSpan(page, [3.8, 7.1], 0.02, "timed.pb.gz", "--thread", "listener");
  const copy = await open(`timed.pb.gz.html${await page.evaluate(() => location.hash)}`);
  await checkSpan(copy, [3.8, 7.1], 0.02, "timed.pb.gz", "--thread", "listener");
  await page.bringToFront();
  await travel(page, -2);
  await checkSpan(page, [3.8, 4.5], 0.02, "timed.pb.gz");
  await page.click("#whole");
  await checkFigures(page, "timed.pb.gz");
});

browserTest("a span can be chosen by touch, by keys and by typing", async (open) => {
  const page = await open(converted("timed.pb.gz"));
  const finger = await page.touchscreen.touchStart(...(await laneSpot(page, 0.2)));
  for (const share of [0.25, 0.3]) await finger.move(...(await laneSpot(page, share)));
  await finger.end();
  await page.waitForFunction(() => location.hash.includes("to="));
  await checkSpan(page, [2, 3], 0.02, "timed.pb.gz");

  await press(page, "t", "Escape", "ArrowRight", "ArrowRight");
  await page.keyboard.down("Shift");
  await press(page, "ArrowRight");
  await page.keyboard.up("Shift");
  await press(page, "ArrowDown");
  await checkSpan(page, [0.2, 0.6], 0, "timed.pb.gz", "--thread", "worker");

  await chooseThread(page, "All");
  await fill(page, "#from", "3.98765");
  await press(page, "Enter");
  await checkFigures(page, "timed.pb.gz", "--from", "3.98765s");
  await fill(page, "#to", "4.0123");
  await press(page, "Enter");
  await checkSpan(page, [3.98765, 4.0123], 0, "timed.pb.gz");
});

browserTest("a span is compared with the rest, and can be magnified", async (open) => {
  const page = await open(`${converted("timed.pb.gz")}#from=3.9&to=4.4`);
  await chooseThread(page, "worker");
  assert.match(await tipAt(page, 3, 0.3), /^encode\|300 ms.*shop.c:22/);
  await page.click("#rest");
  const rows = (await rowsOf(page)).map((row) => [row[0], ...row.slice(3, 7)].join());
  assert.equal(rows[0], "+300 ms,0,300 ms,only here,refresh_cache");
  assert.ok(rows.includes("0,500 ms,500 ms,,encode"));
  assert.equal(rows.at(-1), "\u2212300 ms,500 ms,200 ms,less,handle");
  assert.ok(rednessOf(await colourAt(page, 2, 0.3)) > 100);
  assert.ok(rednessOf(await colourAt(page, 2, 0.8)) < -70);

  await page.click("#rest");
  await page.click("#magnify");
  await drag(page, await laneSpot(page, 0.35), await laneSpot(page, 0.65));
  await checkSpan(page, [4, 4.3], 0.002, "timed.pb.gz", "--thread", "worker");
});

browserTest("the lanes show when a thread ran, waited, or was in a match", async (open) => {
  const page = await open(converted("timed.pb.gz"));
  const isDrawn = async (...point) => (await laneColour(page, ...point))[3] > 0;
  assert.ok(rednessOf(await laneColour(page, 0.41, firstLane)) > 100);
  assert.ok(rednessOf(await laneColour(page, 0.415, firstLane + 18 + 2)) < -50);
  assert.deepEqual([await isDrawn(0.5, firstLane + 36), await isDrawn(0.71, firstLane + 36)], [false, true]);
  const usual = await laneColour(page, 0.41, firstLane);
  await fill(page, "#search", "refresh");
  assert.notDeepEqual(await laneColour(page, 0.41, firstLane), usual);
  assert.deepEqual(await laneColour(page, 0.5, firstLane), usual);
});

browserTest("time in the queue has a colour of its own in the lanes, and is cold in the heat map", async (open) => {
  const page = await open(converted("starved.pb.gz"));
  assert.equal(await textOf(page, "#title"), "shop --till 7");
  assert.ok((await textsOf(page, "#legend li")).includes("queued"));
  assert.match(await textOf(page, "button.spike"), /waiting for a core.* queued at 2/);
  const [running, queued] = [await laneColour(page, 0.3, allThreads), await laneColour(page, 0.6, allThreads)];
  assert.ok(queued[3] > 0 && rednessOf(queued) < rednessOf(running) / 2);
  await page.click("#heat");
  await settled(page);
  assert.ok(
    rednessOf(await laneColour(page, 0.57, allThreads)) < rednessOf(await laneColour(page, 0.3, allThreads)) / 2,
  );
});

browserTest("the timeline says so if a filter has left gaps in its lanes", async (open) => {
  sampler("convert", "timed.pb.gz", "--focus", "refresh_cache", "-o", "focused.pb.gz");
  assert.ok(await isShown(await open(converted("focused.pb.gz")), "#holes"));
  sampler("convert", "timed.pb.gz", "--thread", "worker", "--from", "4s", "-o", "worker.html");
  assert.equal(await isShown(await open("worker.html"), "#holes"), false);
});

browserTest("a span with no samples has the heading of report", async (open) => {
  const page = await open(`${converted("timed.pb.gz")}#from=1&to=2`);
  await chooseThread(page, "collector");
  assert.equal(await textOf(page, "#summary"), "0 samples, 0 s of wall time");
});

browserTest("spikes are listed, marked and clickable, and collections are marked", async (open) => {
  const { spikes } = report("timed.pb.gz", "--timeline");
  const page = await open(converted("timed.pb.gz"));
  assert.deepEqual(
    await textsOf(page, ".spike .name"),
    spikes.map(({ name }) => name),
  );
  const place = spikes.findIndex(({ name }) => name === "refresh_cache");
  await page.click(`#spikes li:nth-child(${place + 1}) button`);
  await checkSpan(page, [4, 4.3], 0.05, "timed.pb.gz", "--thread", "worker");
  assert.match(await textOf(page, "#status"), /^refresh_cache: /);
  await press(page, "r");
  assert.match(await textOf(page, "#status"), /^refresh_cache: .* in the span/);

  await page.click("#whole");
  assert.ok(rednessOf(await laneColour(page, 0.415, spikeMarks)) > 100);
  assert.ok(rednessOf(await laneColour(page, 0.71, collectionMarks)) < -50);
  assert.equal(rednessOf(await laneColour(page, 0.55, collectionMarks)), 0);
  await page.mouse.move(...(await laneSpot(page, 0.415, spikeMarks)));
  assert.match(await tipOf(page), /^refresh_cache\|.* ms at [34]\.\d+ s\|worker \(101\)/);
  await page.mouse.click(...(await laneSpot(page, 0.415, spikeMarks)));
  await checkSpan(page, [4, 4.3], 0.05, "timed.pb.gz", "--thread", "worker");
  await press(page, "Escape", "s");
  assert.ok(Math.abs((await spanOf(page))[0] - spikes[0].start_s) < 0.001);
});

browserTest("a gap of days takes little room, and a cut profile keeps its times", async (open) => {
  sampler("convert", "timed.pb.gz", "later.pb.gz", "-o", "days.pb.gz");
  const page = await open(converted("days.pb.gz"));
  await drag(page, await laneSpot(page, 5 / 20.4), await laneSpot(page, 15.4 / 20.4));
  await checkSpan(page, [5, 172_805], 0.05, "days.pb.gz");
  assert.ok((await textsOf(page, ".spike")).some((text) => /^refresh_cache .* at 7 Mar,? 14:03:2[34]$/.test(text)));

  sampler("convert", "timed.pb.gz", "--from", "4s", "--to", "6s", "-o", "cut.html");
  const cut = await open("cut.html");
  await drag(cut, await laneSpot(cut, 0.5), await laneSpot(cut, -0.1));
  await checkSpan(cut, [4, 5], 0.005, "timed.pb.gz");
  assert.equal(await isShown(await open(converted("awkward.pb.gz")), "#timeline"), false);
});

browserTest("a million samples of 300 threads have a heat map, lanes and the figures of report", async (open) => {
  const page = await open(converted("million.pb.gz"));
  assert.ok(statSync("million.pb.gz.html").size < 6e6);
  assert.equal(await textOf(page, "#summary"), "1,000,000 samples, 1,000 s of CPU time");
  const { x, y, width } = await boundsOf(page, "#plot");
  const cell = (second, down) => [
    Math.round(x + 64 + ((second + 0.5) * (width - 74)) / 300),
    Math.round(y + 32 + 4 * down),
  ];
  await drag(page, cell(100, 5), cell(130, 14));
  await checkSpan(page, [100.2, 130.6], 0, "million.pb.gz");

  await page.click("#heat");
  await page.$eval("#chart", (chart) => chart.scrollTo(0, 250 * 18));
  await settled(page);
  await page.mouse.click(...(await laneSpot(page, -0.1, firstLane)));
  const [, id] = (await textOf(page, "#thread option:checked")).match(/\((\d+)\)/);
  assert.ok(Number(await valueIn(page, "#thread")) > 200);
  await checkSpan(page, [100.2, 130.6], 0, "million.pb.gz", "--thread", `^${id}$`);
  assert.ok((await page.$$eval("*", (all) => all.length)) < 2500);
});
