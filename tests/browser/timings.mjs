// Prints how long the page that is named, and then described, takes to open, and from each action to the frame that shows it.
import { launch, whenDrawn } from "./browsers.mjs";

const [path, title] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
await page.setViewport({ width: 1600, height: 1000 });
await page.goto(`file://${path}`);
await whenDrawn(page);
const timings = await page.evaluate(async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const part = (id) => document.getElementById(id);
  const point = (type, round) => {
    const { left, top } = part("canvas").getBoundingClientRect();
    part("canvas").dispatchEvent(
      new MouseEvent(type, { clientX: left + 100 + 150 * round, clientY: top + (round % 2 ? 10 : 110) }),
    );
  };
  const set = (id, value, event) => Object.assign(part(id), { value }).dispatchEvent(new Event(event));
  const actions = {
    hover: (round) => point("mousemove", round),
    zoom: (round) => point("click", round),
    search: (round) => set("search", round < 7 ? `part${round}` : "", "input"),
    thread: (round) => set("thread", round < 7 ? round : -1, "change"),
    invert: () => part("invert").click(),
  };
  if (!part("timeline").hidden) {
    actions.span = (round) => set("from", 1 + round, "change");
    actions.compare = () => part("rest").click();
    actions.lanes = () => part("heat").click();
  }
  await painted();
  const slowest = { open: performance.now() };
  for (const [name, act] of Object.entries(actions)) {
    for (let round = 0; round < 8; round++) {
      const start = performance.now();
      act(round);
      await painted();
      slowest[name] = Math.max(slowest[name] ?? 0, performance.now() - start);
    }
  }
  return slowest;
});
await browser.close();
const parts = Object.entries(timings).map(([name, time]) => `${name} ${time.toFixed(0)}`);
console.log(`Flame graph of ${title}, slowest of 8 in ms: ${parts.join(", ")}`);
