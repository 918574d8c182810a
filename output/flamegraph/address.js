// The view, as it is kept in the address and so in the history. Only what differs from the first view is written.
import { exactSeconds } from "./format.js";

export const firstView = {
  measure: "",
  thread: -1,
  from: null, // the span
  to: null,
  rest: false, // compare it with the rest
  chart: "", // "lanes" or "heat"; else it depends on the recording's length
  left: null, // the part of the recording that the chart shows
  right: null,
  invert: false,
  widths: false, // those of the base
  zoom: 0, // a node
  leaf: 0, // in the inverted graph, the node from which that one is reached
  search: "",
  regex: false,
  picked: -1, // a frame
  sort: "",
  reverse: false,
};

// An address may have been edited, or be that of another profile. What does not fit is left out.
export function readAddress(profile) {
  const words = new URLSearchParams(location.hash.slice(1));
  const { threads, count, names } = profile;
  const ends = { thread: threads.length > 1 ? threads.length : 0, zoom: count, leaf: count, picked: names.length };
  const read = (key, usual, text) => {
    if (typeof usual === "string") return text;
    if (typeof usual === "boolean") return text === "1";
    const number = text === "" ? Number.NaN : Number(text);
    if (usual === null) return Number.isFinite(number * 1e9) ? Math.round(number * 1e9) : null;
    return Number.isInteger(number) && number >= 0 && number < ends[key] ? number : usual;
  };
  return Object.fromEntries(
    Object.entries(firstView).map(([key, usual]) => [key, read(key, usual, words.get(key) ?? "")]),
  );
}

export function writeAddress(view, isNewEntry) {
  const words = new URLSearchParams();
  for (const [key, usual] of Object.entries(firstView)) {
    const value = view[key];
    if (value !== usual) words.set(key, usual === null ? exactSeconds(value) : value === true ? 1 : value);
  }
  if (String(words) === location.hash.slice(1)) return;
  try {
    history[isNewEntry ? "pushState" : "replaceState"](null, "", `#${words}`);
  } catch {
    // A sandboxed frame has no history, and a browser refuses very quick changes. The view is right all the same.
  }
}

export const zoomOf = (box) => ({ zoom: box.node, leaf: box.leaf });
