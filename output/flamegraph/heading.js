// Says what was recorded, and how much of it is shown.
import { formatCount, formatLength, formatShare, formatWeight, joinFacts } from "./format.js";

function titleOf({ programs, isDifference }) {
  const others = programs.length - 2;
  const names = others > 1 ? `${programs[0]}, ${programs[1]} and ${others} more` : programs.join(", ");
  return isDifference ? `Difference${names && ` in ${names}`}` : names || "Flame graph";
}

function startOf({ startedMs }) {
  const parts = { day: "numeric", month: "short", year: "numeric", timeZoneName: "short" };
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  return startedMs > 0 ? new Date(startedMs).toLocaleString("en-GB", { ...parts, ...clock }) : "";
}

// In the words of `report`.
function sizeOf({ measure, unit }, { samples, now }) {
  const [count, weight] = [formatCount(samples, "sample"), formatWeight(now.all, unit)];
  if (measure === "samples" && (unit === "count" || unit === "millionths")) return count;
  if (measure === "alloc") return `${count}, ${weight} allocated`;
  if (measure === "exceptions") return formatCount(samples, "exception");
  if (measure === "contention") return `${formatCount(samples, "wait")} for a lock, ${weight} in all`;
  if (unit !== "nanoseconds") return `${weight} of ${measure}`;
  return `${count}, ${now.all > 0 ? weight : "0 s"} of ${measure === "cpu" ? "CPU" : measure} time`;
}

export function fillHeading(ui, profile) {
  const length = profile.duration > 0 && !profile.isDifference && formatLength(profile.duration);
  ui.title.textContent = titleOf(profile);
  ui.origin.textContent = joinFacts(profile.host, startOf(profile), length);
  ui.filters.textContent = profile.filters;
  document.title = joinFacts(titleOf(profile), profile.host, startOf(profile), profile.filters);
  ui.thread.hidden = profile.threads.length < 2;
  // "[exited threads]" is no thread, and a `diff` has one entry for all threads of a name.
  const count = profile.threads.filter((title) => !/^\[.*\]$/.test(title)).length;
  ui.thread.append(new Option(profile.isDifference || count < 2 ? "All threads" : `All ${count} threads`, "-1"));
  for (const thread of profile.threads.keys()) ui.thread.append(new Option("", String(thread)));
}

export function describeSelection(ui, profile, selection) {
  ui.summary.textContent = selection.changes?.summary ?? sizeOf(profile, selection);
  const all = selection.ofThreads.reduce((sum, weight) => sum + weight, 0);
  [...ui.thread.options].slice(1).forEach((option, thread) => {
    const weight = selection.ofThreads[thread];
    const share = profile.isDifference && weight === 0 ? "gone" : formatShare(weight, all);
    option.text = `${profile.threads[thread]}: ${share}`;
  });
}
