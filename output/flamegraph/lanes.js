// A lane for all threads together, and beneath it one for each, of which only those in view are worked out.
import { Axis } from "./axis.js";
import { Chart, plotTop } from "./chart.js";
import { matchedKind, waitingKind } from "./colours.js";

const laneHeight = 18;
const sumHeight = 38;
const lanesTop = plotTop + sumHeight;
const binWidth = 2;

export class Lanes extends Chart {
  constructor(timeline) {
    super(timeline);
    // In a wall profile all threads weigh the same, so the order is by the time that they ran.
    const { threads, leafThreads, leafWaits, leafQueued, leafWeights } = timeline.profile;
    const ran = new Float64Array(threads.length);
    leafThreads.forEach((thread, leaf) => {
      ran[thread] += leafWaits[leaf] || leafQueued[leaf] ? 0 : leafWeights[leaf];
    });
    this.order = threads.length > 1 ? [...threads.keys()].sort((a, b) => ran[b] - ran[a]) : [];
    this.fullHeight = lanesTop + this.order.length * laneHeight + 4;
    this.height = Math.min(this.fullHeight, lanesTop + 4.5 * laneHeight);
  }

  xOf(position) {
    return this.left + (position / this.axis.length) * (this.right - this.left);
  }

  // An empty span, at a time with no more digits than a pixel can tell.
  spanAt(x) {
    const perPixel = this.axis.length / (this.right - this.left);
    const grain = 10 ** Math.max(Math.floor(Math.log10(perPixel)), 0);
    const time = this.axis.timeAt((x - this.left) * perPixel);
    const start = x <= this.left || x >= this.right ? time : Math.round(time / grain) * grain;
    return { start, end: start };
  }

  threadAt(y, scroll) {
    return y < lanesTop ? -1 : (this.order[Math.floor((y - lanesTop + scroll) / laneHeight)] ?? -1);
  }

  // How far to scroll for a thread's lane to be in view.
  scrollFor(thread, scroll, height) {
    const top = this.order.indexOf(thread) * laneHeight;
    return top < 0 ? scroll : Math.min(Math.max(scroll, top + laneHeight + lanesTop - height), top);
  }

  draw(pen, scene) {
    const { width, height, scroll, colours } = scene;
    this.left = width < 640 ? 96 : 176;
    this.right = Math.max(width - 10, this.left + binWidth);
    this.axis = new Axis(this.timeline.recorded, scene.window);
    const first = Math.max(Math.floor(scroll / laneHeight), 0);
    this.order.slice(first, first + Math.ceil((height - lanesTop) / laneHeight) + 1).forEach((thread, at) => {
      this.#drawLane(pen, scene, thread, lanesTop + (first + at) * laneHeight - Math.round(scroll), laneHeight);
    });
    pen.fillStyle = colours.panel;
    pen.fillRect(0, 0, width, lanesTop);
    this.#drawLane(pen, scene, -1, plotTop, sumHeight);
    this.drawRuler(pen, scene, (this.right - this.left) / this.axis.length);
    if (scene.span) this.#drawSpan(pen, scene);
    this.drawMarks(pen, scene);
  }

  #drawLane(pen, scene, thread, top, height) {
    const { colours, kinds, window } = scene;
    if (thread >= 0 && thread === scene.thread) {
      pen.fillStyle = colours.wash;
      pen.fillRect(0, top, scene.width, height);
    }
    this.#drawTitle(pen, scene, thread, top + height / 2);
    pen.fillStyle = colours.line;
    for (const { from, to } of this.axis.parts)
      pen.fillRect(this.xOf(from), top + height - 2, this.xOf(to) - this.xOf(from), 1);

    const count = Math.ceil((this.right - this.left) / binWidth);
    const size = (this.axis.length * binWidth) / (this.right - this.left);
    const bins = this.cached([scene.width, kinds, window.start, window.end], thread, () =>
      this.timeline.activity(thread, kinds, this.axis, count, size),
    );
    // Matches are at the bottom, and time in the queue is on top. Waiting is a low band, so that work stands out.
    const stacked = [
      matchedKind,
      ...[...bins.keys()].filter((kind) => kind !== matchedKind && kind !== waitingKind),
    ];
    const sums = bins[0].map((_, bin) => stacked.reduce((sum, kind) => sum + bins[kind][bin], 0));
    const room = height - 4;
    const scale = room / (thread < 0 && this.order.length > 0 ? Math.max(...sums, 1e-9) : 1);
    for (let bin = 0; bin < count; bin++) {
      const x = this.left + bin * binWidth;
      const [floor, fitted] = [top + height - 2, Math.min(scale, room / sums[bin])];
      pen.fillStyle = colours.ofKinds[waitingKind];
      if (bins[waitingKind][bin] > 0) pen.fillRect(x, floor - 3, binWidth, 3);
      let y = floor;
      for (const kind of stacked) {
        // A single sample still shows.
        const part = bins[kind][bin] * Math.max(fitted, 1.5 / sums[bin]);
        if (!(part > 0)) continue;
        y -= part;
        pen.fillStyle = colours.ofKinds[kind];
        pen.fillRect(x, y, binWidth, part);
      }
    }
  }

  #drawTitle(pen, { colours, thread: chosen }, thread, y) {
    const { threads } = this.timeline.profile;
    let title = (threads[threads.length === 1 ? 0 : thread] ?? "All threads").slice(0, 60);
    pen.font = `${thread === chosen ? "600 " : ""}${colours.smallFont}`;
    while (pen.measureText(title).width > this.left - 18) title = `${title.slice(0, -2)}\u2026`;
    pen.fillStyle = thread === chosen ? colours.ink : colours.faint;
    pen.fillText(title, 10, y);
  }

  #drawSpan(pen, { span, colours, height }) {
    const edges = [span.start, span.end].map((time) => this.xOf(this.axis.positionOf(time)));
    const [from, to] = edges.map((x) => Math.min(Math.max(x, this.left), this.right));
    pen.globalAlpha = 0.62;
    pen.fillStyle = colours.panel;
    pen.fillRect(this.left, plotTop, from - this.left, height);
    pen.fillRect(to, plotTop, this.right + binWidth - to, height);
    pen.globalAlpha = 1;
    pen.fillStyle = colours.accent;
    for (const x of [from, to]) if (edges.includes(x)) pen.fillRect(x - 0.75, plotTop - 2, 1.5, height);
  }
}
