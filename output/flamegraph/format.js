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

export function formatChange(change, all) {
  return `${change > 0 ? "+" : change < 0 ? "\u2212" : ""}${all > 0 ? Math.abs((100 * change) / all).toFixed(1) : 0}%`;
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}
