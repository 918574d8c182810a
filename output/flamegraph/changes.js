// What differs between two sides. `findingOf` gives a function's word, the margin of its own time, and the trends
// of its own and its total time. `strengthOf` gives a box a number from -1 (shrank) to 1 (grew).
import { formatChange, formatSigned, formatWeight } from "./format.js";

const noFinding = { word: "", noise: 0, self: 0, total: 0 };

// A box has its full colour once the part of it that changed beyond noise is `full`.
function strengthBeyond(noise, { now, base }, full) {
  const part = (Math.abs(now - base) - noise) / Math.max(now, base);
  return part > 0 ? Math.sign(now - base) * Math.min(0.15 + (0.85 * part) / full, 1) : 0;
}

// Between the runs given to `diff`. The findings are the command's own.
export class RunChanges {
  words = { up: "slower", down: "faster", base: "Base", now: "New" };
  part = "self";
  #findings = new Map();

  constructor(profile, { now, base, samples }, thread) {
    Object.assign(this, { now, base, unit: profile.unit, sampleWeight: (now.all + base.all) / (samples || 1) });
    this.summary = profile.summaries[thread + 1];
    this.onlySide = base.all === 0 ? "new" : now.all === 0 ? "gone" : "";
    const first = profile.findingCounts.subarray(0, thread + 1).reduce((sum, count) => sum + count, 0);
    for (let row = first; row < first + profile.findingCounts[thread + 1]; row++) {
      this.#findings.set(profile.findingFrames[row], {
        word: profile.findingWords[row],
        noise: profile.findingNoiseMillionths[row] / 1e6,
        self: profile.findingSelfTrends[row],
        total: profile.findingTotalTrends[row],
      });
    }
  }

  findingOf(frame) {
    if (!this.onlySide) return this.#findings.get(frame) ?? noFinding;
    const trend = Math.sign(this.now.all - this.base.all);
    return { word: this.onlySide, noise: 0, self: trend, total: trend };
  }

  // Grey unless the command finds that the function changed, and this box changed the same way.
  strengthOf(box) {
    const strength = strengthBeyond(Math.sqrt((box.now + box.base) * this.sampleWeight), box, 0.25);
    const { self, total } = this.findingOf(box.frame);
    return self * strength > 0 || total * strength > 0 ? strength : 0;
  }

  formatChange(change) {
    return this.onlySide || formatChange(change, this.base.all);
  }

  formatNoise(noise) {
    return noise >= 0.001 ? `\u00b1${(100 * noise).toFixed(1)}` : "";
  }

  describe({ now, base }) {
    const change = this.onlySide || `${this.formatChange(now - base)} of the base's total`;
    return `${formatWeight(base, this.unit)} \u2192 ${formatWeight(now, this.unit)}, ${change}`;
  }
}

// Between a span and the rest of its recording, which has been multiplied by `scale` to be as long.
export class SpanChanges {
  words = { up: "more than usual", down: "less", base: "Usual", now: "Span" };
  part = "total";

  constructor(profile, { now, base }, sampleWeight, scale) {
    Object.assign(this, { now, base, unit: profile.unit, sampleWeight, scale });
  }

  // Three times the sampling error.
  #noiseOf({ now, base }) {
    return 3 * Math.sqrt((Math.max(now, base) + base * this.scale) * this.sampleWeight);
  }

  // In a burst everything is up, so the full colour is kept for what is nearly new.
  strengthOf(box) {
    return strengthBeyond(this.#noiseOf(box), box, 0.7);
  }

  findingOf(frame) {
    const sides = (part) => ({ now: this.now.byFrame[part][frame], base: this.base.byFrame[part][frame] });
    const { now, base } = sides("total");
    const [self, total] = ["self", "total"].map((part) => Math.sign(this.strengthOf(sides(part))));
    const word = total > 0 ? (base > 0 ? "more" : "only here") : total < 0 ? (now > 0 ? "less" : "absent") : "";
    return { word, noise: this.#noiseOf({ now, base }), self, total };
  }

  formatChange(change) {
    return formatSigned(change, this.unit);
  }

  formatNoise(noise) {
    return `\u00b1${formatWeight(noise, this.unit)}`;
  }

  describe({ now, base }) {
    const usual = base > 0 ? `usually ${formatWeight(base, this.unit)} in as long` : "and never outside it";
    return `${formatWeight(now, this.unit)} in the span, ${usual}`;
  }
}
