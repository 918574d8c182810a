// Ties the buttons and the pointer to the viewer.

import { zoomOf } from "./address.js";
import { showTip, tipOf } from "./details.js";
import { element, swatchOf } from "./format.js";

const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

// The clipboard's own interface is missing on a page that is served without TLS.
function copyText(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}

export function showControls(ui, { view, search, colours }, tree) {
  const { side, changes } = tree;
  const pressed = { invert: view.invert, regex: view.regex, widths: side === "base", rest: Boolean(changes) };
  for (const [id, isOn] of Object.entries(pressed)) ui[id].setAttribute("aria-pressed", isOn);
  ui.widths.hidden = !changes;
  if (changes) ui.widths.textContent = `${changes.words.base} widths`;
  ui.thread.value = view.thread;
  if (ui.search.value !== view.search) ui.search.value = view.search;
  ui.search.setAttribute("aria-invalid", search.error !== "");
  ui.matched.value = search.describe(tree[side]);
  const entries = colours.legend(changes).map(({ title, colour }) => element("li", "", swatchOf(colour), title));
  ui.legend.replaceChildren(...entries);
}

export function listenToButtons(ui, viewer) {
  const { graph, profile } = viewer;
  const magnified = () => {
    const margin = Math.round((viewer.span.end - viewer.span.start) / 2);
    return { left: viewer.span.start - margin, right: viewer.span.end + margin };
  };
  const clicks = {
    theme: () => viewer.setTheme(!isPressed(ui.theme)),
    reset: () => viewer.update(zoomOf(graph.root)),
    invert: () => viewer.update({ invert: !viewer.view.invert, ...zoomOf(graph.zoomed) }),
    widths: () => viewer.update({ widths: !isPressed(ui.widths) }),
    regex: () => viewer.update({ regex: !viewer.view.regex, picked: -1 }),
    rest: () => viewer.update({ rest: !viewer.view.rest }),
    heat: () => viewer.update({ chart: isPressed(ui.heat) ? "lanes" : "heat" }),
    magnify: () => viewer.update(isPressed(ui.magnify) ? { left: null, right: null } : magnified()),
    whole: () => viewer.update({ from: null, to: null, left: null, right: null, rest: false }),
    copy: () => {
      ui.copy.textContent = copyText(profile.names[graph.cursor.frame]) ? "Copied" : "Not copied";
      setTimeout(() => ui.copy.replaceChildren("Copy name"), 1500);
    },
  };
  for (const [id, click] of Object.entries(clicks)) ui[id].addEventListener("click", click);
  ui.search.addEventListener("input", () => viewer.update({ search: ui.search.value, picked: -1 }, "amend"));
  ui.thread.addEventListener("change", () => viewer.update({ thread: Number(ui.thread.value) }));
  for (const input of [ui.from, ui.to]) {
    input.addEventListener("change", () => {
      const [start, end] = [ui.from, ui.to].map(({ value }) => Math.round(Number.parseFloat(value) * 1e9));
      // A bound that is typed past the other one stands alone.
      const kept = (time, own) => (Number.isNaN(time) || (start >= end && own !== input) ? null : time);
      viewer.chooseSpan({ start: kept(start, ui.from), end: kept(end, ui.to) });
    });
  }
}

export function listenToPointer(ui, viewer) {
  const { graph } = viewer;
  let pointer = null;
  const point = (event) => {
    pointer = event;
    const box = pointer && graph.boxAt(pointer.clientX, pointer.clientY);
    ui.canvas.style.cursor = box ? "pointer" : "";
    graph.hover(box);
    showTip(ui.tip, box && tipOf(box), pointer);
  };
  ui.canvas.addEventListener("mousemove", point);
  ui.canvas.addEventListener("mouseleave", () => point(null));
  ui.graph.addEventListener("scroll", () => pointer && point(pointer));
  ui.canvas.addEventListener("click", (event) => {
    const box = graph.boxAt(event.clientX, event.clientY);
    if (box) viewer.update(zoomOf(box));
    if (box) viewer.moveTo(box);
  });
}
