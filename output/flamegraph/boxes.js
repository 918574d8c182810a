// The boxes of the graph. A box's children are made when it is first wide enough to show them, which is what keeps
// a large profile quick.

class Box {
  #children = null;

  constructor(profile, parent, frame) {
    this.profile = profile;
    this.parent = parent;
    this.frame = frame;
    this.depth = parent ? parent.depth + 1 : 0;
    this.now = 0;
    this.base = 0;
  }

  get name() {
    return this.parent ? this.profile.names[this.frame] : "all";
  }

  // The widest first. `side` is "now" or "base", and is the same for all boxes of a tree.
  children(side) {
    this.#children ??= this.makeChildren()
      .filter((child) => child[side] > 0)
      .sort((a, b) => b[side] - a[side]);
    return this.#children;
  }
}

export class CallBox extends Box {
  constructor(profile, parent = null, node = 0) {
    super(profile, parent, profile.frames[node]);
    this.node = node;
    this.now = profile.now.total[node];
    this.base = profile.base.total[node];
    this.self = profile.now.self[node];
  }

  makeChildren() {
    const { ends } = this.profile;
    const children = [];
    for (let node = this.node + 1; node < ends[this.node]; node = ends[node]) {
      children.push(new CallBox(this.profile, this, node));
    }
    return children;
  }
}

// In the inverted graph a box stands for many nodes: for each leaf whose time it holds, one of that leaf's callers.
export class CallerBox extends Box {
  leaves = [];
  nodes = [];
  node = 0;
  #heaviest = -1;

  constructor(profile, parent = null, frame = -1) {
    super(profile, parent, frame);
    for (let node = 1; !parent && node < profile.count; node++) {
      if (profile.now.self[node] > 0 || profile.base.self[node] > 0) this.#add(node, node);
    }
  }

  #add(leaf, node) {
    const weight = this.profile.now.self[leaf];
    this.leaves.push(leaf);
    this.nodes.push(node);
    this.now += weight;
    this.base += this.profile.base.self[leaf];
    if (weight <= this.#heaviest) return;
    this.#heaviest = weight;
    this.node = this.parent ? node : 0;
  }

  makeChildren() {
    const { frames, parents } = this.profile;
    const byFrame = new Map();
    this.nodes.forEach((callee, index) => {
      const node = this.parent ? parents[callee] : callee;
      if (node === 0) return;
      if (!byFrame.has(frames[node])) byFrame.set(frames[node], new CallerBox(this.profile, this, frames[node]));
      byFrame.get(frames[node]).#add(this.leaves[index], node);
    });
    return [...byFrame.values()];
  }
}
