// Starts the page.
import { readColumns } from "./columns.js";
import { listenToButtons, listenToPointer } from "./controls.js";
import { fillHeading } from "./heading.js";
import { listenToKeys } from "./keys.js";
import { chooseMeasure } from "./measures.js";
import { Profile } from "./profile.js";
import { Viewer } from "./viewer.js";

async function start() {
  const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((found) => [found.id, found]));
  const profile = new Profile(await readColumns(chooseMeasure(ui)));
  fillHeading(ui, profile);
  const viewer = new Viewer(ui, profile);
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => viewer.setTheme(prefersDark.matches));
  viewer.setTheme(prefersDark.matches);
  addEventListener("popstate", () => viewer.followAddress());
  viewer.followAddress();
  for (const listen of [listenToButtons, listenToPointer, listenToKeys]) listen(ui, viewer);
  // A shallow graph leaves its room to the table.
  const levels = profile.nodeDepths.reduce((a, b) => Math.max(a, b), 0) + 1;
  ui.graph.style.setProperty("--levels", levels);
  document.body.removeAttribute("aria-busy");
}

await start().catch((error) => {
  document.getElementById("summary").textContent = `This browser cannot show the profile: ${error.message}`;
  throw error;
});
