// The boxes of the graph. A box's children are made when it is first wide enough to show them, which is what keeps
// a large profile quick.

class Box {
  #children = null;
  #place = null;

  // `tree` has the profile, the weights `now` and `base`, and which `side` of those two gives the widths.
  constructor(tree, parent, frame) {
    this.tree = tree;
    this.parent = parent;
    this.frame = frame;
    this.depth = parent ? parent.depth + 1 : 0;
    this.now = 0;
    this.base = 0;
  }

  get weight() {
    return this[this.tree.side];
  }

  // The widest first.
  get children() {
    this.#children ??= this.makeChildren()
      .filter((child) => child.weight > 0)
      .sort((a, b) => b.weight - a.weight);
    return this.#children;
  }

  // The line that has most of its weight.
  get place() {
    if (this.#place !== null) return this.#place;
    const { places, sitePlaces } = this.tree.profile;
    const sums = new Map();
    const add = (site, weight) => sums.set(sitePlaces[site - 1], (sums.get(sitePlaces[site - 1]) ?? 0) + weight);
    if (this.parent) this.weighSites(this.tree[this.tree.side], add);
    let best = [0, 0];
    for (const entry of sums) if (entry[1] > best[1]) best = entry;
    this.#place = places[best[0]];
    return this.#place;
  }

  // The box that those frames lead to, or the last on the way that there is.
  follow(frames) {
    let box = this;
    for (const frame of frames) {
      const next = box.children.find((child) => child.frame === frame);
      if (!next) break;
      box = next;
    }
    return box;
  }
}

export class CallBox extends Box {
  leaf = 0;

  constructor(tree, parent = null, node = 0) {
    super(tree, parent, tree.profile.frames[node]);
    this.node = node;
    this.now = tree.now.total[node];
    this.base = tree.base.total[node];
    this.self = tree.now.self[node];
  }

  makeChildren() {
    const { ends } = this.tree.profile;
    const { total } = this.tree[this.tree.side];
    const children = [];
    for (let node = this.node + 1; node < ends[this.node]; node = ends[node]) {
      if (total[node] > 0) children.push(new CallBox(this.tree, this, node));
    }
    return children;
  }

  weighSites({ totalOfSites }, add) {
    const { firstSites } = this.tree.profile;
    for (let site = firstSites[this.node]; site < firstSites[this.node + 1]; site++) add(site, totalOfSites[site]);
  }

  boxOf(node) {
    return this.follow(this.tree.profile.framesAbove(node).reverse());
  }
}

// In the inverted graph a box stands for many nodes: for each node whose own time it holds, one of its callers.
// `leaf` and `node` are the heaviest such pair.
export class CallerBox extends Box {
  leaves = [];
  nodes = [];
  leaf = 0;
  node = 0;
  #heaviest = -1;

  constructor(tree, parent = null, frame = -1) {
    super(tree, parent, frame);
    for (let node = 1; !parent && node < tree.profile.count; node++) {
      if (tree.now.self[node] > 0 || tree.base.self[node] > 0) this.#add(node, node);
    }
  }

  #add(leaf, node) {
    const { now, base, side } = this.tree;
    this.leaves.push(leaf);
    this.nodes.push(node);
    this.now += now.self[leaf];
    this.base += base.self[leaf];
    const weight = this.tree[side].self[leaf];
    if (!this.parent || weight <= this.#heaviest) return;
    this.#heaviest = weight;
    this.leaf = leaf;
    this.node = node;
  }

  makeChildren() {
    const { frames, parents } = this.tree.profile;
    const byFrame = new Map();
    this.nodes.forEach((callee, index) => {
      const node = this.parent ? parents[callee] : callee;
      if (node === 0) return;
      if (!byFrame.has(frames[node])) byFrame.set(frames[node], new CallerBox(this.tree, this, frames[node]));
      byFrame.get(frames[node]).#add(this.leaves[index], node);
    });
    return [...byFrame.values()];
  }

  weighSites({ ofSites }, add) {
    const { firstSites, siteParents } = this.tree.profile;
    for (const leaf of this.leaves) {
      for (let own = firstSites[leaf]; own < firstSites[leaf + 1]; own++) {
        let site = own;
        for (let level = 1; level < this.depth; level++) site = siteParents[site];
        add(site, ofSites[own]);
      }
    }
  }

  // Reached from `leaf` if that is beneath it.
  boxOf(node, leaf = 0) {
    const { profile, side } = this.tree;
    if (node === 0) return this;
    const isBeneath = leaf >= node && leaf < profile.ends[node];
    return this.follow(profile.framesAbove(isBeneath ? leaf : this.tree[side].leafUnder(node), node));
  }
}
