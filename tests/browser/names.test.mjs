import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { browserTest } from "./browsers.mjs";
import {
  checkFigures,
  chooseThread,
  converted,
  fill,
  isShown,
  labelsDrawn,
  press,
  rowsOf,
  textOf,
  textsOf,
  tipAt,
  valueIn,
} from "./page_parts.mjs";
import { report, sampler } from "./support.mjs";

// By its text, since Node would not take a .js file outside a package for a module.
const source = readFileSync(new URL("../../output/flamegraph/names.js", import.meta.url), "base64");

test("a name is shortened towards the function's own", async () => {
  const { shapeOf } = await import(`data:text/javascript;base64,${source}`);
  for (const [name, ...forms] of [
    ["std::map<std::string, int>::operator[]", "std::map<…>::operator[]", "map<…>::operator[]", "operator[]"],
    ["a::b::operator< <std::pair<int, int> >", "a::b::operator< <…>", "b::operator< <…>", "operator< <…>"],
    ["java.util.HashMap.<init>", "java.util.HashMap.<init>", "util.HashMap.<init>", "HashMap.<init>"],
    ["Shop.Code.Cart..ctor", "Shop.Code.Cart..ctor", "Code.Cart..ctor", "Cart..ctor"],
    ["net/http.(*conn).serve.func1", "net/http.(*conn).serve.func1", "(*conn).serve.func1", "serve.func1"],
    ["<shop::Cart<T> as core::ops::Drop>::drop", "<…>::drop", "<…>::drop", "drop"],
    ["<module> shop.py", "<module> shop.py"],
    ["libc.so.6+0x1a40", "libc.so.6+0x1a40"],
    ["[sleeping in read: /var/a.log]", "[sleeping in read: /var/a.log]"],
    ["cut::short<int", "cut::short<int"],
    ["a::b::run (C:\\Code (x86)\\b.cpp:7)", "a::b::run (b.cpp:7)", "b::run (b.cpp:7)", "run (b.cpp:7)"],
    ["<module> shop.py (/app/shop.py:3)", "<module> shop.py (shop.py:3)"],
  ]) {
    assert.deepEqual(shapeOf(name).forms, forms);
  }
});

browserTest("functions that share a name have a row each, as in report", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  await checkFigures(page, "awkward.pb.gz");
  const shares = (await rowsOf(page)).map(([self]) => self);
  const rows = (await textsOf(page, "#rows button")).map((name, at) => `${shares[at]} ${name}`);
  assert.deepEqual(
    rows.filter((row) => /process|futex/.test(row)),
    [
      "14.0% process (cart/jobs.py)",
      "3.0% futex_wait (kernel)",
      "2.0% process (mail/jobs.py)",
      "1.0% futex_wait (libc.so.6)",
    ],
  );
  assert.match(await tipAt(page, 2, 0.1), /^process \(cart\/jobs.py\)\|140 ms.*\|\/app\/cart\/jobs.py:3 /);
});

browserTest("lines, files and modules are not shortened as if they were functions", async (open) => {
  for (const [key, title, ...expected] of [
    ["line", "Line", "hash (shop.c:31)", "hash (shop.c:32)", "_M_lower_bound (shop.c:1)"],
    ["file", "File", "shop.c", "jobs.py"],
    ["module", "Module", "libc.so.6", "jobs.py"],
  ]) {
    sampler("convert", "awkward.pb.gz", "--by", key, "-o", `by-${key}.html`);
    const page = await open(`by-${key}.html`);
    await checkFigures(page, "awkward.pb.gz", "--by", key);
    assert.equal(await textOf(page, "th.function"), title);
    const names = await textsOf(page, "#rows button");
    for (const name of expected) assert.ok(names.includes(name), `${name} is not among ${names}`);
  }
});

browserTest("long names keep their own part, and nothing is cut in a narrow window", async (open) => {
  for (const width of [1232, 800, 380]) {
    const page = await open(converted("awkward.pb.gz"), { width });
    const cut = await page.$$eval("#rows td.figure, #rows button, th, html", (all) =>
      all.filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.textContent.slice(0, 40)),
    );
    assert.deepEqual(cut, width < 400 ? cut.filter((text) => text.includes("(")) : []);
    const names = await textsOf(page, "#rows button");
    assert.ok(names.includes("_M_lower_bound") && names.includes("attribSpeculative"), String(names));
    assert.ok(await isShown(page, "#legend"));
  }
  const page = await open(converted("awkward.pb.gz"));
  const labels = (await labelsDrawn(page, () => press(page, "d"))).map(({ text }) => text);
  assert.ok(labels.includes("_M_lower_bound") && labels.includes("attribSpe\u2026"), String(labels));
  await fill(page, "#search", "lower");
  await press(page, "Enter");
  assert.match(await textOf(page, "#status"), /^std::_Rb_tree<…>::_M_lower_bound: 110 ms/);
  assert.match(
    await tipAt(page, 2, 0.3),
    /^std::_Rb_tree<…>::_M_lower_bound\|110 ms.*\|std::_Rb_tree<std::__cxx11/,
  );
});

browserTest("the whole name can be copied", async (open) => {
  const page = await open(converted("awkward.pb.gz"));
  await fill(page, "#search", "lower");
  await press(page, "Enter", "c", "/");
  await page.keyboard.down("Control");
  await press(page, "v");
  await page.keyboard.up("Control");
  await page.waitForFunction(() => document.getElementById("search").value !== "lower");
  const { name } = report("awkward.pb.gz").rows.find((row) => row.name.endsWith("_M_lower_bound"));
  assert.equal(await valueIn(page, "#search"), name);
});

browserTest("hostile names stay text, also in the thread picker and the picture", async (open) => {
  const names = report("hostile.pb.gz").rows.map(({ name }) => name);
  const page = await open(converted("hostile.pb.gz"));
  assert.deepEqual((await rowsOf(page)).map((row) => row[4]).sort(), names.toSorted());
  for (let box = 0; box < names.length; box++)
    assert.match(await tipAt(page, 1, (box + 0.5) / names.length), /\|10 ms, 8.3%/);
  await chooseThread(page, "worker 12 (208): 8.3%");
  assert.deepEqual(await rowsOf(page), [["100.0%", "10 ms", "100.0%", "10 ms", "worker 12", "worker 12"]]);
  assert.equal(await page.evaluate("window.hacked"), undefined);
  assert.deepEqual(await textsOf(page, "img"), []);

  const picture = await open(converted("hostile.pb.gz", "svg"));
  assert.deepEqual(await textsOf(picture, "parsererror, script, img"), []);
  const titles = await textsOf(picture, "g title");
  assert.equal(titles.filter((title) => title.includes("(10 ms, 8.3%)")).length, names.length);
});
