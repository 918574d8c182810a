// The call tree in typed arrays, in which each node is followed by its callees. Node 0 is the root, with site 0.
// graph.h says what sites and leaves are.
import { fitName, shapeOf } from "./names.js";

export class Profile {
  #shapes = [];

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
    this.#linkSites();
  }

  #linkSites() {
    const count = this.siteCallers.length + 1;
    this.firstSites = new Int32Array(this.count + 1);
    for (let node = 1; node < this.count; node++) this.firstSites[node] = this.nodeSites[node - 1] + 1;
    this.firstSites[this.count] = count;
    this.siteParents = new Int32Array(count);
    this.siteNodes = new Int32Array(count);
    for (let node = 1; node < this.count; node++) {
      for (let site = this.firstSites[node]; site < this.firstSites[node + 1]; site++) {
        this.siteParents[site] = this.firstSites[this.parents[node]] + this.siteCallers[site - 1];
        this.siteNodes[site] = node;
      }
    }
  }

  nodeOfLeaf(leaf) {
    return this.siteNodes[this.leafSites[leaf] + 1];
  }

  moduleOf(frame) {
    return this.modules[this.frameModules[frame]] ?? "";
  }

  shapeOf(frame) {
    this.#shapes[frame] ??= shapeOf(this.names[frame], this.key);
    return this.#shapes[frame];
  }

  // With its qualifier, if another function has the same name and there is room.
  labelOf(frame, letters) {
    if (frame < 0) return "all";
    const label = fitName(this.names[frame], this.shapeOf(frame), letters);
    const qualified = `${label} (${this.qualifiers[frame]})`;
    return this.qualifiers[frame] && qualified.length <= letters ? qualified : label;
  }

  // The frames from a node up to one of its callers, or to the outermost.
  framesAbove(node, last = 0) {
    const frames = [];
    for (let at = node; at > 0 && at >= last; at = this.parents[at]) frames.push(this.frames[at]);
    return frames;
  }

  // Whether a node or one of its callers is a frame for which `matches` is set.
  nodesUnder(matches) {
    const under = new Uint8Array(this.count);
    for (let node = 1; node < this.count; node++)
      under[node] = under[this.parents[node]] | matches[this.frames[node]];
    return under;
  }
}
