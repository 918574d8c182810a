import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { browserTest, report, sampler } from "./support.mjs";

writeFileSync(
  "shop.folded",
  "main;parse;malloc 1000\nmain;parse 5000\nmain;render;malloc 2000\nmain;render 1000\nmain;store 1000\n",
);
writeFileSync(
  "slow.folded",
  "main;parse;malloc 1000\nmain;parse 5000\nmain;render;malloc 2000\nmain;render 4000\n",
);

function converted(file, extension = "html") {
  sampler("convert", file, "-o", `${file}.${extension}`);
  return `${file}.${extension}`;
}

// A point in the graph: a row, and a share of its width.
async function spot(page, row, across) {
  const { x, y, width } = await page.locator("#canvas").boundingBox();
  return [x + across * width, y + row * 20 + 10];
}

async function tipAt(page, row, across) {
  await page.mouse.move(...(await spot(page, row, across)));
  return (await page.locator("#tip:not([hidden]) p").allTextContents()).join("|");
}

const colourAt = (page, row, across) =>
  page.$eval(
    "#canvas",
    (canvas, [y, x]) => [...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data],
    [row * 20 + 2, across],
  );

const rowsOf = (page) =>
  page.$$eval("#rows tr", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

browserTest("a click zooms, and the inverted view starts from the leaves", async (open) => {
  const page = await open(converted("shop.folded"));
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
  assert.deepEqual((await rowsOf(page))[0], ["50.0%", "5,000", "60.0%", "6,000", "parse", ""]);
  await page.getByRole("button", { name: "Total", exact: true }).click();
  assert.equal((await rowsOf(page))[0][4], "main");
  const plain = await colourAt(page, 2, 0.7);
  await page.fill("#search", "malloc|render");
  assert.equal(await page.textContent("#matched"), "Matched 40.0%");
  assert.notDeepEqual(await colourAt(page, 2, 0.7), plain);
  assert.equal((await rowsOf(page)).length, 2);
  await page.getByRole("button", { name: "malloc" }).click();
  assert.equal(await page.textContent("#matched"), "Matched 30.0%");
  await page.fill("#search", "(");
  assert.equal(await page.textContent("#matched"), "Matched 0.0%");
});

browserTest("everything works by keyboard", async (open) => {
  const page = await open(converted("shop.folded"));
  const after = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return page.textContent("#status");
  };
  assert.match(await after("ArrowDown", "ArrowDown", "ArrowRight"), /^render: 3,000, 30.0%/);
  assert.match(await after("Enter", "ArrowRight", "ArrowDown"), /^malloc: 2,000/);
  assert.ok(await page.isEnabled("#reset"));
  assert.match(await after("Escape"), /^all: 10,000/);
  assert.match(await after("/", "a", "l", "l", "Enter"), /^malloc: 2,000/);
  assert.match(await after("n"), /^malloc: 1,000/);
  assert.match(await after("Escape", "i", "ArrowDown"), /^parse: 5,000/);
  assert.equal(await page.inputValue("#search"), "");
});

browserTest("a real profile shows its file and line, and colours by kind in both themes", async (open) => {
  const brightness = (page) =>
    page.$eval("body", (body) => Number(getComputedStyle(body).backgroundColor.match(/\d+/)[0]));
  const page = await open(converted("real.pb.gz"), { colorScheme: "dark" });
  const depth = report("real.pb.gz", "--tree").rows.find(({ name }) => name === "parse").depth + 1;
  assert.match(await tipAt(page, depth, 0.2), /^parse\|.*split\.c:4 . split$/);
  assert.deepEqual((await page.locator("#legend li").allTextContents()).slice(0, 2), ["program", "library"]);
  const [program, library] = [await colourAt(page, 1, 0.5), await colourAt(page, 2, 0.5)];
  assert.ok(library[1] > program[1] + 15, `${program} is orange and ${library} yellow`);
  assert.ok((await brightness(page)) < 50);
  await page.click("#theme");
  assert.ok((await brightness(page)) > 200);
});

browserTest("hostile names stay text, also in the thread picker and the picture", async (open) => {
  const names = report("hostile.pb.gz").rows.map(({ name }) => name);
  const page = await open(converted("hostile.pb.gz"));
  assert.deepEqual((await rowsOf(page)).map((row) => row[4]).sort(), names.toSorted());
  for (let box = 0; box < names.length; box++)
    assert.match(await tipAt(page, 1, (box + 0.5) / names.length), /\|10 ms, 8.3%/);
  await page.selectOption("#thread", { label: "worker 12 (208): 8.3%" });
  assert.deepEqual(await rowsOf(page), [["100.0%", "10 ms", "100.0%", "10 ms", "worker 12", "worker 12"]]);
  assert.equal(await page.evaluate("window.hacked"), undefined);
  assert.equal(await page.locator("img").count(), 0);

  const picture = await open(converted("hostile.pb.gz", "svg"));
  assert.equal(await picture.locator("parsererror, script, img").count(), 0);
  const titles = await picture.locator("g title").allTextContents();
  assert.equal(titles.filter((title) => title.includes("(10 ms, 8.3%)")).length, names.length);
});

browserTest("a difference shows what grew in red, and what is gone in blue", async (open) => {
  sampler("diff", "shop.folded", "slow.folded", "-o", "diff.html", "-o", "diff.svg");
  const page = await open("diff.html");
  const redness = async (...point) =>
    (await colourAt(page, ...point)).reduce((sum, part, at) => sum + part * [1, 0, -1, 0][at], 0);
  assert.equal(await tipAt(page, 2, 0.7), "render|3,000 \u2192 6,000, +30.0% of the base's total|");
  assert.ok((await redness(2, 0.6)) > 100);
  assert.ok(Math.abs(await redness(2, 0.3)) < 15);
  assert.deepEqual((await rowsOf(page))[0], ["+30.0%", "+30.0%", "1,000", "4,000", "render", ""]);
  await page.click("#widths");
  assert.ok((await redness(2, 0.98)) < -100);
  assert.match(await (await open("diff.svg")).textContent("svg"), /render \(6,000, 50.0%; was 3,000\)/);
});

browserTest("with 100,000 stacks the figures are right, and only what can be seen is drawn", async (open) => {
  const page = await open(converted("large.pb.gz"));
  const [hottest] = report("large.pb.gz").rows;
  assert.equal((await rowsOf(page))[0][4], hottest.name);
  await page.fill("#search", "part1[0-9]::");
  assert.equal(
    await page.textContent("#matched"),
    `Matched ${(100 * report("large.pb.gz", "--focus", "part1[0-9]::").kept).toFixed(1)}%`,
  );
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
  assert.ok((await page.locator("*").count()) < 2000);
});

browserTest("an empty profile and a very deep one open", async (open) => {
  writeFileSync("empty.folded", "");
  assert.equal(await (await open(converted("empty.folded"))).textContent("#summary"), "0 samples");
  writeFileSync("deep.folded", `${"f;".repeat(50_000)}leaf 3\n`);
  const page = await open(converted("deep.folded"));
  await page.fill("#search", "leaf");
  await page.keyboard.press("Enter");
  assert.match(await page.textContent("#status"), /^leaf: 3/);
  assert.ok((await page.$eval("#graph", (graph) => graph.scrollTop)) > 900_000);
});
