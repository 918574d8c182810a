// Ties the controls to the graph and the table.
import { CallBox, CallerBox } from "./boxes.js";
import { Colours } from "./colours.js";
import { element, formatChange, formatShare, formatWeight } from "./format.js";
import { Graph } from "./graph.js";
import { Profile } from "./profile.js";
import { FunctionTable } from "./table.js";

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((found) => [found.id, found]));
const profile = new Profile(JSON.parse(ui.profile.textContent));
const graph = new Graph(ui);
const table = new FunctionTable(profile, { header: ui.columns, body: ui.rows, more: ui.more }, (name) => {
  ui.search.value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
  search();
  ui.rows.querySelector("button").focus();
});

const isPressed = (button) => button.ariaPressed === "true";
const shownSide = () => (isPressed(ui.widths) ? "base" : "now");

function figuresOf(box) {
  const amount = (weight) => formatWeight(weight, profile.unit);
  if (profile.isDifference) {
    const change = formatChange(box.now - box.base, profile.base.all);
    return `${amount(box.base)} \u2192 ${amount(box.now)}, ${change} of the base's total`;
  }
  const self = box.self > 0 ? `, self ${formatShare(box.self, profile.now.all)}` : "";
  return `${amount(box.now)}, ${formatShare(box.now, profile.now.all)}${self}`;
}

const sourceOf = (box) =>
  [profile.placeOf(box.node), profile.modules[box.frame], profile.tiers[box.frame]]
    .filter(Boolean)
    .join(" \u00b7 ");

function describeCursor() {
  const box = graph.cursor;
  ui.status.replaceChildren(
    element("span", "name", box.name),
    `: ${figuresOf(box)} `,
    element("span", "faint", sourceOf(box)),
  );
  ui.reset.disabled = graph.zoomed === graph.root;
}

function showTip(box, event) {
  ui.tip.hidden = !box;
  ui.canvas.style.cursor = box ? "pointer" : "";
  graph.hover(box);
  if (!box) return;
  const name = box.name.length > 1000 ? `${box.name.slice(0, 1000)}\u2026` : box.name;
  ui.tip.replaceChildren(
    element("p", "name", name),
    element("p", "", figuresOf(box)),
    element("p", "faint", sourceOf(box)),
  );
  ui.tip.style.left = "0";
  const { offsetWidth, offsetHeight } = ui.tip;
  const below = event.clientY + 18;
  ui.tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - offsetWidth - 8), 0)}px`;
  ui.tip.style.top = `${below + offsetHeight < innerHeight ? below : event.clientY - offsetHeight - 8}px`;
}

// Names are full of brackets and stars, so the text counts as itself as well as a pattern.
function matcherOf(text) {
  const holdsText = (name) => name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text, /[A-Z]/.test(text) || text.startsWith("^") ? "" : "i");
    return (name) => holdsText(name) || pattern.test(name);
  } catch {
    return holdsText;
  }
}

function search() {
  const matches = ui.search.value ? profile.names.map(matcherOf(ui.search.value)) : null;
  const side = profile[shownSide()];
  ui.matched.value = matches ? `Matched ${formatShare(profile.matchedWeight(matches, side), side.all)}` : "";
  graph.matches = matches;
  table.matches = matches;
  graph.draw();
  table.draw();
}

function rebuild() {
  graph.show(isPressed(ui.invert) ? new CallerBox(profile) : new CallBox(profile), shownSide());
  showTip(null);
  describeCursor();
  search();
}

function setTheme(isDark) {
  ui.theme.ariaPressed = String(isDark);
  document.documentElement.classList.toggle("dark", isDark);
  graph.colours = new Colours(profile);
  table.colours = graph.colours;
  const entries = graph.colours.legend().map(({ title, colour }) => {
    const swatch = element("span", "swatch");
    swatch.style.background = colour;
    return element("li", "", swatch, title);
  });
  ui.legend.replaceChildren(...entries);
  if (graph.root) search();
}

function zoomTo(box) {
  showTip(null);
  graph.zoomTo(box);
  describeCursor();
}

function moveTo(box) {
  ui.graph.focus();
  graph.moveTo(box);
  describeCursor();
}

function goBack() {
  if (document.activeElement !== ui.search && graph.zoomed !== graph.root) return zoomTo(graph.root);
  ui.search.value = "";
  search();
  ui.graph.focus();
}

function actionFor(key, target) {
  if (key === "Escape") return goBack;
  if (target === ui.search) return key === "Enter" ? () => moveTo(graph.nextMatch()) : null;
  if (target === ui.thread) return null;
  const anywhere = {
    "/": () => ui.search.select(),
    n: () => moveTo(graph.nextMatch()),
    i: () => ui.invert.click(),
    d: () => ui.theme.click(),
  };
  const inGraph = {
    ArrowLeft: () => moveTo(graph.neighbour(-1, 0)),
    ArrowRight: () => moveTo(graph.neighbour(1, 0)),
    ArrowUp: () => moveTo(graph.neighbour(0, -1)),
    ArrowDown: () => moveTo(graph.neighbour(0, 1)),
    Enter: () => zoomTo(graph.cursor),
    Backspace: () => zoomTo(graph.zoomed.parent ?? graph.root),
  };
  return anywhere[key] ?? (target === ui.graph || target === document.body ? inGraph[key] : null);
}

function listen() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  setTheme(prefersDark.matches);
  ui.theme.addEventListener("click", () => setTheme(!isPressed(ui.theme)));
  ui.reset.addEventListener("click", () => zoomTo(graph.root));
  ui.search.addEventListener("input", search);
  for (const button of [ui.invert, ui.widths]) {
    button.addEventListener("click", () => {
      button.ariaPressed = String(!isPressed(button));
      rebuild();
    });
  }
  ui.thread.addEventListener("change", () => {
    profile.chooseThread(Number(ui.thread.value));
    table.count();
    rebuild();
  });
  ui.canvas.addEventListener("mousemove", (event) => showTip(graph.boxAt(event.clientX, event.clientY), event));
  ui.canvas.addEventListener("mouseleave", () => showTip(null));
  ui.canvas.addEventListener("click", (event) => zoomTo(graph.boxAt(event.clientX, event.clientY) ?? graph.zoomed));
  document.addEventListener("keydown", (event) => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? null : actionFor(event.key, event.target);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function fillHeader() {
  if (profile.isDifference) ui.title.textContent = "Difference";
  ui.summary.textContent = profile.summary;
  document.title = `${ui.title.textContent}: ${profile.summary}`;
  ui.widths.hidden = !profile.isDifference;
  ui.thread.hidden = profile.threads.length < 2;
  ui.thread.append(new Option(`All ${profile.threads.length.toLocaleString("en-US")} threads`, "-1"));
  profile.threadWeights().forEach((weight, thread) => {
    ui.thread.append(
      new Option(`${profile.threads[thread]}: ${formatShare(weight, profile.now.all)}`, String(thread)),
    );
  });
}

fillHeader();
listen();
table.count();
rebuild();
// A shallow graph leaves its room to the table.
ui.graph.style.height = `min(${Math.max(graph.height, 160)}px, 56vh)`;
