// Figures as people read them, and elements that hold text and never markup.

const scales = {
  nanoseconds: ["ns", "\u00b5s", "ms", "s"],
  bytes: ["B", "kB", "MB", "GB", "TB"],
};

export function formatWeight(weight, unit) {
  let size = unit === "millionths" ? weight / 1e6 : weight;
  const names = scales[unit] ?? [""];
  let step = 0;
  for (; size >= 999.5 && step + 1 < names.length; step++) size /= 1000;
  const digits = size >= 100 ? Math.round(size).toLocaleString("en-US") : Number(size.toPrecision(3));
  return size === 0 ? "0" : `${digits} ${names[step]}`.trim();
}

export function formatShare(part, all) {
  const percent = all > 0 ? (100 * part) / all : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(percent < 100 - 1e-7 ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

const signOf = (change) => (change > 0 ? "+" : "\u2212");

export function formatChange(change, all) {
  const percent = Math.abs((100 * change) / all);
  return percent < 0.05 ? "0.0%" : `${signOf(change)}${percent.toFixed(1)}%`;
}

export function formatSigned(change, unit) {
  return change === 0 ? "0" : signOf(change) + formatWeight(Math.abs(change), unit);
}

export const formatCount = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

// As `--from` and `--to` take it, to the nanosecond.
export const exactSeconds = (time) => (time / 1e9).toFixed(9).replace(/\.?0+$/, "");

export const formatMoment = (time) => `${(time / 1e9).toFixed(3)} s`;

export function formatLength(time) {
  const seconds = Math.round(time / 1e9);
  if (seconds < 120) return formatWeight(time, "nanoseconds");
  const [large, small, count] = seconds < 7200 ? ["min", "s", seconds] : ["h", "min", Math.round(seconds / 60)];
  return `${Math.floor(count / 60)} ${large}${count % 60 > 0 ? ` ${count % 60} ${small}` : ""}`;
}

export const joinFacts = (...facts) => facts.filter(Boolean).join(" \u00b7 ");

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function swatchOf(colour) {
  const swatch = element("span", "swatch");
  swatch.style.background = colour;
  return swatch;
}

// Sizes a canvas for the screen's density, and returns a pen that draws in CSS pixels.
export function penFor(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}
