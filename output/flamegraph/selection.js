// The samples of the chosen thread and span, and what they are compared with.
import { RunChanges, SpanChanges } from "./changes.js";
import { Weights } from "./weights.js";

export class Selection {
  // Null unless there are two sides.
  changes = null;

  // `thread` is -1 for all, and `span` null for the whole.
  constructor(profile, timeline, { thread, span, withRest }) {
    const kept = (amounts, scale = 1) => {
      const result = new Float64Array(amounts.length);
      for (let leaf = 0; leaf < amounts.length; leaf++) {
        if (thread < 0 || profile.leafThreads[leaf] === thread) result[leaf] = amounts[leaf] * scale;
      }
      return result;
    };
    const sumOf = (amounts) => kept(amounts).reduce((sum, amount) => sum + amount, 0);
    const { weights, samples } = span
      ? timeline.leavesIn(span)
      : { weights: profile.leafWeights, samples: profile.leafSamples };

    this.samples = sumOf(samples);
    this.now = new Weights(profile, kept(weights, 1 / profile.runs));
    this.ofThreads = new Float64Array(profile.threads.length);
    for (let leaf = 0; leaf < weights.length; leaf++) this.ofThreads[profile.leafThreads[leaf]] += weights[leaf];

    const inSpan = span ? timeline.recordedIn(span) : 0;
    if (profile.isDifference) {
      this.base = new Weights(profile, kept(profile.leafBases, 1 / profile.baseRuns));
      this.changes = new RunChanges(profile, this, thread);
    } else if (withRest && inSpan > 0 && inSpan < timeline.length) {
      // What the rest does in as much time as the span has.
      const scale = inSpan / (timeline.length - inSpan);
      const rest = Float64Array.from(weights, (weight, leaf) => profile.leafWeights[leaf] - weight);
      this.base = new Weights(profile, kept(rest, scale));
      const sampleWeight = sumOf(profile.leafWeights) / Math.max(sumOf(profile.leafSamples), 1);
      this.changes = new SpanChanges(profile, this, sampleWeight, scale);
    } else {
      this.base = new Weights(profile, []);
    }
  }

  // "now" or "base". A side that has nothing cannot give the widths.
  sideFor(wantsBase) {
    return this.base.all > 0 && (wantsBase || this.now.all === 0) ? "base" : "now";
  }
}
