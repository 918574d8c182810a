// Reads the flame graph's page, and acts on it, as a person would.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { report, sampler } from "./support.mjs";

writeFileSync(
  "shop.folded",
  "main;parse;malloc 1000\nmain;parse 5000\nmain;render;malloc 2000\nmain;render 1000\nmain;store 1000\n",
);

export function converted(file, extension = "html") {
  if (!existsSync(`${file}.${extension}`)) sampler("convert", file, "-o", `${file}.${extension}`);
  return `${file}.${extension}`;
}

export const textOf = (page, selector) => page.$eval(selector, (found) => found.textContent);
export const textsOf = (page, selector) => page.$$eval(selector, (all) => all.map((found) => found.textContent));
export const valueIn = (page, selector) => page.$eval(selector, (found) => found.value);
export const isShown = (page, selector) => page.$eval(selector, (found) => found.checkVisibility());
export const isZoomed = (page) => page.$eval("#reset", (reset) => !reset.disabled);

// Sizes are observed, and the canvases drawn anew, before the next frame.
export const settled = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done()))));

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export async function fill(page, selector, text) {
  await page.$eval(selector, (input) => {
    input.focus();
    input.select();
  });
  await (text ? page.keyboard.type(text) : press(page, "Backspace"));
}

export async function chooseThread(page, title) {
  const index = (await textsOf(page, "#thread option")).findIndex((text) => text.startsWith(title));
  assert.ok(index >= 0, `no thread is called ${title}`);
  await page.select("#thread", String(index - 1));
}

export async function boundsOf(page, selector) {
  await settled(page);
  return page.$eval(selector, (found) => found.getBoundingClientRect().toJSON());
}

// A point in the graph: a row, and a share of its width.
export async function spot(page, row, across) {
  const { x, y, width } = await boundsOf(page, "#canvas");
  return [Math.round(x + across * width), Math.round(y + row * 20 + 10)];
}

export const tipOf = async (page) => (await textsOf(page, "#tip:not([hidden]) p")).join("|");

export async function tipAt(page, row, across) {
  const [x, y] = await spot(page, row, across);
  await page.mouse.move(x, y - 1);
  await page.mouse.move(x, y);
  return tipOf(page);
}

export const pixelOf = (page, selector, x, y) =>
  page.$eval(selector, (canvas, at) => [...canvas.getContext("2d").getImageData(...at, 1, 1).data], [x, y]);

export const colourAt = async (page, row, across) =>
  pixelOf(page, "#canvas", across * (await boundsOf(page, "#canvas")).width, row * 20 + 2);

export const rednessOf = ([red, , blue]) => red - blue;

// The texts of each row, with the function's whole name.
export const rowsOf = (page) =>
  page.$$eval("#rows tr", (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.title || cell.textContent)),
  );

export const clickRow = (page, name) => page.click(`#rows td[title="${name}"] button`);

// The labels that the graph draws during `act`, each with its ink and the colour of its box.
export async function labelsDrawn(page, act) {
  await page.$eval("#canvas", (canvas) => {
    const pen = canvas.getContext("2d");
    const { fill, fillText } = CanvasRenderingContext2D.prototype;
    window.labels = [];
    pen.fill = () => {
      window.box = pen.fillStyle;
      fill.call(pen);
    };
    pen.fillText = (text, ...place) => {
      window.labels.push({ text, ink: pen.fillStyle, box: window.box, opacity: pen.globalAlpha });
      fillText.call(pen, text, ...place);
    };
  });
  await act();
  return page.evaluate(() => window.labels);
}

// The heading and every row of the table are what `report` gives with those arguments.
export async function checkFigures(page, ...words) {
  const { rows } = report(...words);
  const heading = sampler("report", "--top", "1", ...words).split(/[;\n]/)[0];
  assert.equal(await textOf(page, "#summary"), heading);
  const shown = await rowsOf(page);
  assert.equal(shown.length, Math.min(rows.length, 100));
  // As in the text of `report`, only the whole is 100.0%.
  const percentOf = (share) => (share < 1 - 1e-9 ? Math.min(100 * share, 99.9) : 100);
  const isNear = (text, share) =>
    Math.abs(Number.parseFloat(text.replace("<0.1", "0")) - percentOf(share)) <= 0.0501;
  shown.forEach(([self, , total, , name], at) => {
    assert.ok(isNear(self, rows[at].self), `row ${at} has ${self}`);
    const fits = (row) => row.name === name && isNear(self, row.self) && isNear(total, row.total);
    assert.ok(rows.some(fits), `${name} has ${self} and ${total}`);
  });
}

// Back or forward in the history.
export const travel = (page, steps) =>
  page.evaluate(
    (by) =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.go(by);
      }),
    steps,
  );
