// The measures of a profile that has a runtime's events. Each has its own data, so the page starts again for another.

const titles = {
  cpu: "CPU time",
  wall: "Wall time",
  alloc: "Allocations",
  exceptions: "Exceptions",
  contention: "Lock waits",
};

const inAddress = () => new URLSearchParams(location.hash.slice(1)).get("measure") ?? "";

// Returns the data of the one that the address names.
export function chooseMeasure(ui) {
  const first = JSON.parse(ui.profile.textContent);
  const all = new Map([["", first], ...Object.entries(JSON.parse(ui.events.textContent))]);
  const chosen = () => (all.has(inAddress()) ? inAddress() : "");
  const shown = chosen();
  for (const [name, { measure }] of all)
    ui.measure.append(new Option(titles[measure] ?? measure, name, false, name === shown));
  ui.measure.hidden = all.size < 2;
  ui.measure.addEventListener("change", () => {
    location.hash = ui.measure.value && `measure=${ui.measure.value}`;
  });
  addEventListener("hashchange", () => chosen() !== shown && location.reload());
  return all.get(shown);
}
