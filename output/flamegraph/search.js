// Which functions are picked out: those that the search finds, or the one whose row was clicked.
import { formatShare } from "./format.js";

export class Search {
  // By frame; null if there is no search.
  found = null;
  error = "";

  // Case never matters. Names are full of brackets and stars, so the text is a pattern only by choice.
  constructor(names, { search, regex, picked }) {
    const text = search.trim().toLowerCase();
    try {
      const pattern = regex && new RegExp(search, "i");
      const isFound = (name) => (pattern ? pattern.test(name) : name.toLowerCase().includes(text));
      if (text) this.found = Uint8Array.from(names, isFound);
    } catch (error) {
      this.error = error.message.split(": ").at(-1).toLowerCase();
    }
    this.matches = picked < 0 ? this.found : Uint8Array.from(names, (_, frame) => frame === picked);
  }

  describe(weights) {
    if (this.error) return `Broken expression: ${this.error}`;
    if (!this.matches) return "";
    const weight = weights.matched(this.matches);
    if (weight > 0) return `Matched ${formatShare(weight, weights.all)}`;
    return this.matches.includes(1) ? "No match in this view" : "No match";
  }
}
