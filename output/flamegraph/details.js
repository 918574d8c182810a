// What is said of a box: in the status line, and in the tooltip.
import { element, formatShare, formatWeight, joinFacts } from "./format.js";
import { cutTo } from "./names.js";

function figuresOf(box) {
  const { changes, now, profile } = box.tree;
  if (changes) {
    const { word } = box.parent ? changes.findingOf(box.frame) : {};
    return joinFacts(changes.describe(box), word && !changes.onlySide && `the function: ${word}`);
  }
  const self = box.self > 0 ? `, self ${formatShare(box.self, now.all)}` : "";
  return `${formatWeight(box.now, profile.unit)}, ${formatShare(box.now, now.all)}${self}`;
}

function sourceOf(box, place = box.place) {
  const { profile } = box.tree;
  return joinFacts(place, profile.moduleOf(box.frame), profile.tiers[box.frame]);
}

export function statusOf(box) {
  return [
    element("span", "name", box.tree.profile.labelOf(box.frame, innerWidth < 900 ? 32 : 64)),
    element("span", "figures", `: ${figuresOf(box)} `),
    element("span", "faint", sourceOf(box, box.place.split(/[/\\]/).at(-1))),
  ];
}

export function tipOf(box) {
  const { profile } = box.tree;
  const [name, label] = [profile.names[box.frame] ?? "", profile.labelOf(box.frame, 160)];
  return [
    element("p", "name", label),
    element("p", "", figuresOf(box)),
    element("p", "faint", sourceOf(box)),
    ...(label.startsWith(name) ? [] : [element("p", "whole faint", cutTo(name, 400))]),
  ];
}

// Beside the pointer, and inside the window. With no `content` it is hidden.
export function showTip(tip, content, pointer) {
  tip.hidden = !content;
  if (!content) return;
  tip.replaceChildren(...content);
  tip.style.left = "0";
  const { offsetWidth, offsetHeight } = tip;
  const below = pointer.clientY + 18;
  tip.style.left = `${Math.max(Math.min(pointer.clientX + 12, innerWidth - offsetWidth - 8), 0)}px`;
  tip.style.top = `${below + offsetHeight < innerHeight ? below : pointer.clientY - offsetHeight - 8}px`;
}
