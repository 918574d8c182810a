// The call tree in typed arrays, in which each node is followed by its callees. Node 0 is the root.

export class Profile {
  constructor(data) {
    Object.assign(this, data);
    this.isDifference = "leafBases" in data;
    this.count = data.nodeFrames.length + 1;
    this.frames = new Int32Array(this.count).fill(-1);
    this.frames.set(data.nodeFrames, 1);
    this.parents = new Int32Array(this.count);
    // The first node that is no longer beneath it.
    this.ends = new Int32Array(this.count).fill(this.count);
    const open = [0];
    for (let node = 1; node < this.count; node++) {
      while (open.length > data.nodeDepths[node - 1]) this.ends[open.pop()] = node;
      this.parents[node] = open.at(-1);
      open.push(node);
    }
    this.chooseThread(-1);
  }

  // -1 means all.
  chooseThread(thread) {
    this.now = this.#weigh(this.leafWeights, thread);
    this.base = this.#weigh(this.leafBases ?? [], thread);
  }

  #weigh(weights, thread) {
    const self = new Float64Array(this.count);
    for (let leaf = 0; leaf < weights.length; leaf++) {
      if (thread < 0 || this.leafThreads[leaf] === thread) self[this.leafNodes[leaf] + 1] += weights[leaf];
    }
    const total = self.slice();
    for (let node = this.count - 1; node > 0; node--) total[this.parents[node]] += total[node];
    return { self, total, all: total[0] };
  }

  placeOf(node) {
    return node > 0 ? this.places[this.nodePlaces[node - 1]] : "";
  }

  threadWeights() {
    const weights = new Float64Array(this.threads.length);
    this.leafThreads.forEach((thread, leaf) => {
      weights[thread] += this.leafWeights[leaf];
    });
    return weights;
  }

  // The weight of the stacks that hold any frame for which `matches` is set.
  matchedWeight(matches, side) {
    let weight = 0;
    for (let node = 1; node < this.count; ) {
      if (matches[this.frames[node]]) weight += side.total[node];
      node = matches[this.frames[node]] ? this.ends[node] : node + 1;
    }
    return weight;
  }

  // By frame. Recursion counts once.
  sumByFrame(side) {
    const self = new Float64Array(this.names.length);
    const total = new Float64Array(this.names.length);
    const coveredUntil = new Int32Array(this.names.length);
    for (let node = 1; node < this.count; node++) {
      const frame = this.frames[node];
      self[frame] += side.self[node];
      if (node < coveredUntil[frame]) continue;
      total[frame] += side.total[node];
      coveredUntil[frame] = this.ends[node];
    }
    return { self, total };
  }
}
