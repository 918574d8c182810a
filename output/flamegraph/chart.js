// What the lanes and the heat map have in common: the ruler, and the marks of spikes and collections.
// A scene has the `width`, `height`, `scroll`, `colours`, `kinds` of the leaves, `thread`, `span` and `window`.
import { exactSeconds } from "./format.js";

export const rulerHeight = 18;
export const plotTop = rulerHeight + 12;

export class Chart {
  // A kind of chart sets `axis`, `left` and `right`, and has `xOf` for a position on the axis.
  constructor(timeline) {
    this.timeline = timeline;
  }

  // At least `least` pixels wide, however brief it is.
  #edgesOf({ start, end }, least) {
    const [from, to] = [start, end].map((time) => this.xOf(this.axis.positionOf(time)));
    const spare = Math.max(least - (to - from), 0) / 2;
    return to < this.left || from > this.right
      ? null
      : [Math.max(from, this.left) - spare, Math.min(to, this.right) + spare];
  }

  spikeAt(x, y) {
    if (y >= plotTop) return null;
    return this.timeline.spikes.find((spike) => {
      const edges = this.#edgesOf(spike, 14);
      return edges && x >= edges[0] && x <= edges[1];
    });
  }

  // Long recordings are labelled by the clock, and others by the seconds from their start.
  drawRuler(pen, { colours }, scale) {
    const { profile, goesByClock, hasDays } = this.timeline;
    const apart = (hasDays ? 130 : 80) / scale;
    const byClock = goesByClock && apart > 0.5e9;
    const localStart = profile.startedMs - new Date(profile.startedMs).getTimezoneOffset() * 60_000;
    pen.font = colours.smallFont;
    for (const { time, position } of this.axis.ticks(apart, byClock ? (localStart % 86_400_000) * 1e6 : 0)) {
      const x = Math.round(this.xOf(position));
      const label = byClock ? this.timeline.clockAt(time) : `${exactSeconds(Math.round(time / 1e3) * 1e3)} s`;
      pen.fillStyle = colours.line;
      pen.fillRect(x, 3, 1, plotTop - 3);
      pen.fillStyle = colours.faint;
      if (x + 4 + pen.measureText(label).width <= this.right) pen.fillText(label, x + 4, 10);
    }
  }

  drawMarks(pen, { colours }) {
    pen.fillStyle = colours.gc;
    for (const collection of this.timeline.collections) {
      const edges = this.#edgesOf(collection, 1.5);
      if (edges) pen.fillRect(edges[0], plotTop - 4, edges[1] - edges[0], 3);
    }
    // The strongest is on top, and an outline parts it from its neighbours.
    Object.assign(pen, { fillStyle: colours.rise, strokeStyle: colours.panel, lineWidth: 2 });
    for (const spike of [...this.timeline.spikes].reverse()) {
      const edges = this.#edgesOf(spike, 7);
      if (!edges) continue;
      pen.beginPath();
      pen.roundRect(edges[0], rulerHeight, edges[1] - edges[0], 7, 3.5);
      pen.stroke();
      pen.fill();
    }
  }

  // Keeps what `make` returns for as long as `inputs` stay the same.
  cached(inputs, key, make) {
    if (!this.inputs?.every((input, at) => input === inputs[at])) Object.assign(this, { inputs, made: new Map() });
    if (!this.made.has(key)) this.made.set(key, make());
    return this.made.get(key);
  }
}
