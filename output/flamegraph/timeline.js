// When the samples were taken. Times are nanoseconds from the profile's start, and timeline.h says what slices are.
import { matchedKind, queuedKind, waitingKind } from "./colours.js";

const spansOf = (starts, lengths) => Array.from(starts, (start, at) => ({ start, end: start + lengths[at] }));

// As in timeline.cpp, so that the figures are those of `report`.
function amountBefore(start, length, amount, time) {
  if (time >= start + length) return amount;
  if (time <= start) return 0;
  return Number((BigInt(amount) * BigInt(time - start)) / BigInt(length));
}

export class Timeline {
  #ofThreads = null;

  constructor(profile) {
    this.profile = profile;
    this.recorded = spansOf(profile.recordedStarts, profile.recordedLengths);
    this.extent = { start: this.recorded[0].start, end: this.recorded.at(-1).end };
    this.length = this.recordedIn(this.extent);
    this.goesByClock = profile.startedMs > 0 && this.extent.end > 600e9;
    this.hasDays = this.goesByClock && this.extent.end > 86_400e9;
    this.collections = spansOf(profile.collectionStarts, profile.collectionLengths);
    let taken = 0;
    this.spikes = spansOf(profile.spikeStarts, profile.spikeLengths).map((span, at) => {
      const threads = profile.spikeThreads.subarray(taken, taken + profile.spikeThreadCounts[at]);
      taken += threads.length;
      return {
        ...span,
        threads,
        kind: profile.spikeKinds[at],
        name: profile.spikeNames[at],
        caller: profile.spikeCallers[at],
        wait: profile.spikeWaits[at],
      };
    });
  }

  // With the date, if the recordings are of several days.
  clockAt(time) {
    const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
    const parts = this.hasDays ? { day: "numeric", month: "short", ...clock } : clock;
    return new Date(this.profile.startedMs + Math.round(time / 1e6)).toLocaleString("en-GB", parts);
  }

  recordedIn(span) {
    const overlap = ({ start, end }) => Math.max(Math.min(end, span.end) - Math.max(start, span.start), 0);
    return this.recorded.reduce((sum, part) => sum + overlap(part), 0);
  }

  // The weights and samples of each leaf. A bound at the recording's start or end is no bound.
  leavesIn(span) {
    const { sliceStarts, sliceLengths, sliceExtras, sliceSamples, sliceLeaves, leafSites } = this.profile;
    const from = span.start > this.extent.start ? span.start : -Infinity;
    const to = span.end < this.extent.end ? span.end : Infinity;
    const [weights, samples] = [new Float64Array(leafSites.length), new Float64Array(leafSites.length)];
    for (let slice = 0; slice < sliceStarts.length && sliceStarts[slice] <= to; slice++) {
      const start = sliceStarts[slice];
      const length = sliceLengths[slice];
      if (start + length <= from) continue;
      const leaf = sliceLeaves[slice];
      const weight = length + sliceExtras[slice];
      const count = sliceSamples[slice];
      weights[leaf] += amountBefore(start, length, weight, to) - amountBefore(start, length, weight, from);
      samples[leaf] += amountBefore(start, length, count, to) - amountBefore(start, length, count, from);
    }
    return { weights, samples };
  }

  // What each leaf is drawn as.
  kindsOfLeaves(matches) {
    const { profile } = this;
    const isMatched = matches && profile.nodesUnder(matches);
    return Uint8Array.from(profile.leafWaits, (waits, leaf) => {
      const node = profile.nodeOfLeaf(leaf);
      if (isMatched?.[node]) return matchedKind;
      return waits ? waitingKind : profile.leafQueued[leaf] ? queuedKind : profile.kinds[profile.frames[node]];
    });
  }

  // The numbers of a thread's slices; null stands for all.
  #slicesOf(thread) {
    if (thread < 0) return null;
    const { sliceLeaves, leafThreads, threads } = this.profile;
    if (!this.#ofThreads) {
      const counts = new Int32Array(threads.length);
      for (let slice = 0; slice < sliceLeaves.length; slice++) counts[leafThreads[sliceLeaves[slice]]]++;
      this.#ofThreads = Array.from(counts, (count) => new Int32Array(count));
      for (let slice = 0; slice < sliceLeaves.length; slice++) {
        const owner = leafThreads[sliceLeaves[slice]];
        this.#ofThreads[owner][--counts[owner]] = slice;
      }
    }
    return this.#ofThreads[thread];
  }

  // For each kind, and each of `count` bins of that `size` along the axis, how many threads were at it on average.
  activity(thread, kinds, axis, count, size) {
    const { sliceStarts, sliceLengths, sliceExtras, sliceLeaves } = this.profile;
    const bins = Array.from({ length: matchedKind + 1 }, () => new Float32Array(count));
    const slices = this.#slicesOf(thread);
    for (let at = 0, last = (slices ?? sliceStarts).length; at < last; at++) {
      const slice = slices ? slices[at] : at;
      const start = sliceStarts[slice];
      const length = Math.max(sliceLengths[slice], 1);
      const from = axis.positionOf(start) / size;
      const to = from + length / size;
      const density = (sliceLengths[slice] + sliceExtras[slice]) / length;
      const own = bins[kinds[sliceLeaves[slice]]];
      for (let bin = Math.max(Math.floor(from), 0); bin < to && bin < count; bin++) {
        own[bin] += density * (Math.min(to, bin + 1) - Math.max(from, bin));
      }
    }
    return bins;
  }
}
