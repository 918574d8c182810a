// Brings a function into view.
import { zoomOf } from "./address.js";

// In pixels: a box that is narrower is not worth going to without a zoom.
const findableWidth = 24;

// Goes to the widest matching box, changing the zoom and the side that gives the widths if it must.
export function reveal(viewer, matches) {
  const { graph } = viewer;
  const [shown] = graph.boxesOf(matches, findableWidth);
  if (shown) return viewer.moveTo(shown);
  const heaviestOn = (side) => {
    const weights = viewer.selection[side];
    return (
      (viewer.view.invert && weights.heaviestMatch(matches, "self")) || weights.heaviestMatch(matches, "total")
    );
  };
  const { side } = graph.root.tree;
  const node = heaviestOn(side) || heaviestOn(side === "now" ? "base" : "now");
  if (node === 0) return;
  if (heaviestOn(side) === 0) viewer.update({ widths: side === "now" }, "replace");
  const box = graph.root.boxOf(node);
  let around = box;
  const widest = (box.weight * viewer.ui.graph.clientWidth) / findableWidth;
  while (around.parent && around.parent.weight <= widest) around = around.parent;
  viewer.update(zoomOf(around), "replace");
  viewer.moveTo(box);
}
