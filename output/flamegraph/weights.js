// Some of a profile's weight, given by leaf, as it lies in the tree.

export class Weights {
  #byFrame = null;

  constructor(profile, ofLeaves) {
    this.profile = profile;
    this.ofSites = new Float64Array(profile.siteNodes.length);
    this.self = new Float64Array(profile.count);
    for (let leaf = 0; leaf < ofLeaves.length; leaf++) {
      this.ofSites[profile.leafSites[leaf] + 1] += ofLeaves[leaf];
      this.self[profile.nodeOfLeaf(leaf)] += ofLeaves[leaf];
    }
    this.total = Weights.#summed(this.self, profile.parents);
    this.all = this.total[0];
  }

  static #summed(self, parents) {
    const total = self.slice();
    for (let at = self.length - 1; at > 0; at--) total[parents[at]] += total[at];
    return total;
  }

  get totalOfSites() {
    this.siteTotals ??= Weights.#summed(this.ofSites, this.profile.siteParents);
    return this.siteTotals;
  }

  // Recursion counts once.
  get byFrame() {
    if (this.#byFrame) return this.#byFrame;
    const { names, frames, ends, count } = this.profile;
    const self = new Float64Array(names.length);
    const total = new Float64Array(names.length);
    const coveredUntil = new Int32Array(names.length);
    for (let node = 1; node < count; node++) {
      const frame = frames[node];
      self[frame] += this.self[node];
      if (node < coveredUntil[frame]) continue;
      total[frame] += this.total[node];
      coveredUntil[frame] = ends[node];
    }
    this.#byFrame = { self, total };
    return this.#byFrame;
  }

  // The weight of the stacks that hold any frame for which `matches` is set.
  matched(matches) {
    const { frames, ends, count } = this.profile;
    let weight = 0;
    for (let node = 1; node < count; ) {
      if (matches[frames[node]]) weight += this.total[node];
      node = matches[frames[node]] ? ends[node] : node + 1;
    }
    return weight;
  }

  // Of the matching nodes, the one with the most of `part`: "self" or "total". 0 if none has any.
  heaviestMatch(matches, part) {
    const { frames, count } = this.profile;
    let best = 0;
    for (let node = 1, most = 0; node < count; node++) {
      if (matches[frames[node]] && this[part][node] > most) [best, most] = [node, this[part][node]];
    }
    return best;
  }

  // The node itself if it has weight of its own, and else the one beneath it that has the most.
  leafUnder(node) {
    let best = node;
    for (let at = node + 1; this.self[node] === 0 && at < this.profile.ends[node]; at++) {
      if (this.self[at] > this.self[best]) best = at;
    }
    return best;
  }
}
