import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { browserTest, whenDrawn } from "./browsers.mjs";
import {
  boundsOf,
  chooseThread,
  clickRow,
  converted,
  fill,
  isZoomed,
  press,
  rowsOf,
  spot,
  textOf,
  textsOf,
  tipAt,
  travel,
  valueIn,
} from "./page_parts.mjs";
import { sampler } from "./support.mjs";

browserTest("the page names the program, the host, the time and the filters, in its tab too", async (open) => {
  sampler("convert", "awkward.pb.gz", "--ignore", "rename", "-o", "filtered.html");
  const page = await open("filtered.html");
  assert.equal(await textOf(page, "#title"), "shop");
  assert.match(await textOf(page, "#origin"), /^till-7 . 5 Mar 2024,? 14:03:20 UTC/);
  assert.match(await textOf(page, "#filters"), /^--ignore '?rename'?$/);
  assert.match(await page.title(), /^shop . till-7 . 5 Mar 2024,? 14:03:20 UTC . --ignore/);
});

browserTest("the view is in the address and in the history", async (open) => {
  const page = await open(converted("shop.folded"));
  const viewOf = async (of) => [(await textOf(of, "#status")).split(":")[0], await valueIn(of, "#search")];
  await page.mouse.click(...(await spot(page, 2, 0.7)));
  await fill(page, "#search", "mall");
  const copy = await open(`shop.folded.html${await page.evaluate(() => location.hash)}`);
  assert.deepEqual(await viewOf(copy), ["render", "mall"]);
  await copy.reload();
  await whenDrawn(copy);
  assert.deepEqual(await viewOf(copy), ["render", "mall"]);

  await page.bringToFront();
  await travel(page, -1);
  assert.deepEqual(await viewOf(page), ["render", ""]);
  await travel(page, -1);
  assert.deepEqual(await viewOf(page), ["all", ""]);
  await travel(page, 2);
  assert.deepEqual(await viewOf(page), ["render", "mall"]);
});

browserTest("an address that does not fit the profile shows the whole of it", async (open) => {
  const page = await open(
    `${converted("timed.pb.gz")}#zoom=999&thread=7&from=x&to=-3&left=1e400&picked=1.5&sort=y`,
  );
  assert.equal(await textOf(page, "#status"), "all: 20.2 s, 100.0% ");
});

browserTest("the zoom is kept through inverting and a change of thread", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  await page.mouse.click(...(await spot(page, 1, 0.8)));
  assert.match(await textOf(page, "#status"), /^serve: 260 ms/);
  await chooseThread(page, "writer");
  assert.match(await textOf(page, "#status"), /^serve: 100 ms/);
  await chooseThread(page, "pool");
  assert.equal(await isZoomed(page), false);
  await chooseThread(page, "All");
  await page.click("#invert");
  assert.match(await tipAt(page, 2, 0.99), /^serve\|260 ms/);
  await page.click("#invert");
  assert.match(await tipAt(page, 1, 0.01), /^serve\|260 ms/);
});

browserTest("a click on a row goes to its box, however deep, narrow or far from the zoom", async (open) => {
  writeFileSync("far.folded", `main;${"f;".repeat(90)}deep 50000\nmain;other 50000\nmain;rare;tiny 2\n`);
  const page = await open(converted("far.folded"));
  for (const name of ["deep", "tiny", "other"]) {
    await clickRow(page, name);
    assert.match(await textOf(page, "#status"), new RegExp(`^${name}: `));
    const [cursor, graph] = [await boundsOf(page, "#cursor"), await boundsOf(page, "#graph")];
    assert.ok(cursor.width > 20 && cursor.top >= graph.top && cursor.bottom <= graph.bottom, name);
  }
});

browserTest("the table sorts by name and in reverse", async (open) => {
  const page = await open(converted("shop.folded"));
  const orderAfter = async (key) => {
    await page.click(`[data-key="${key}"]`);
    return (await rowsOf(page)).map((row) => row[4]).join(" ");
  };
  assert.equal(await orderAfter("self"), "main store render malloc parse");
  assert.equal(await orderAfter("name"), "main malloc parse render store");
  assert.equal(await orderAfter("name"), "store render parse malloc main");
  assert.deepEqual(await textsOf(page, '[aria-sort="descending"]'), ["Function"]);
});

browserTest("a row that has the focus is never beneath the heading", async (open) => {
  writeFileSync("wide.folded", Array.from({ length: 50 }, (_, at) => `f${at} ${at + 1}\n`).join(""));
  const page = await open(converted("wide.folded"), { height: 620 });
  await page.focus("#rows tr:last-child button");
  await page.keyboard.down("Shift");
  for (let step = 0; step < 18; step++) {
    await press(page, "Tab");
    const [row, heading] = [await boundsOf(page, "#rows :focus"), await boundsOf(page, "th")];
    assert.ok(row.top >= heading.bottom, `at step ${step}`);
  }
  await page.keyboard.up("Shift");
});
