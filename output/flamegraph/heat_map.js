// Seconds across and their fractions down, so that a brief event shows in a long recording. A cell is as hot as
// threads were running in it or, during a search, as they were in a match.
import { Axis, roundLengths } from "./axis.js";
import { Chart, plotTop } from "./chart.js";
import { matchedKind, queuedKind, waitingKind } from "./colours.js";
import { formatLength } from "./format.js";

const cellsDown = 25;
const cellHeight = 4;
const narrowestColumn = 3;

export class HeatMap extends Chart {
  height = plotTop + cellsDown * cellHeight + 8;
  fullHeight = this.height;

  // A column is a second, or the shortest round length with which all fit.
  #layOut({ width, window }) {
    this.left = 64;
    this.right = Math.max(width - 10, this.left + 10 * narrowestColumn);
    for (this.unit of roundLengths.filter((length) => length >= 1e9)) {
      this.axis = new Axis(this.timeline.recorded, window, this.unit);
      this.columns = Math.ceil(this.axis.length / this.unit);
      if (this.columns * narrowestColumn <= this.right - this.left) break;
    }
    this.columnWidth = (this.right - this.left) / this.columns;
    this.cellLength = this.unit / cellsDown;
  }

  // Marks stand over the middle of a column.
  xOf(position) {
    return this.left + (Math.min(Math.floor(position / this.unit), this.columns - 1) + 0.5) * this.columnWidth;
  }

  spanAt(x, y) {
    const within = (value, count) => Math.min(Math.max(Math.floor(value), 0), count - 1);
    const cell =
      within((x - this.left) / this.columnWidth, this.columns) * cellsDown +
      within((y - plotTop) / cellHeight, cellsDown);
    return { start: this.axis.timeAt(cell * this.cellLength), end: this.axis.timeAt((cell + 1) * this.cellLength) };
  }

  threadAt() {
    return -1;
  }

  scrollFor() {
    return 0;
  }

  #heats({ thread, kinds, isSearching }) {
    const bins = this.timeline.activity(thread, kinds, this.axis, this.columns * cellsDown, this.cellLength);
    const runs = (kind) => kind !== waitingKind && kind !== queuedKind;
    const counted = bins.filter((_, kind) => (isSearching ? kind === matchedKind : runs(kind)));
    const sums = bins[0].map((_, cell) => counted.reduce((sum, own) => sum + own[cell], 0));
    // Steady work is only warm.
    const used = sums.filter((sum) => sum > 0);
    const most = used.reduce((a, b) => Math.max(a, b), (1.6 * used.reduce((a, b) => a + b, 0)) / used.length) || 1;
    return sums.map((sum) => sum / most);
  }

  // The outline of a span: a rectangle in each column that it touches.
  #pathOf({ start, end }) {
    const [from, to] = [start, end].map((time) => this.axis.positionOf(time) / this.unit);
    const path = new Path2D();
    const last = Math.min(Math.ceil(to), this.columns) - 1;
    const yOf = (column, at) => plotTop + Math.min(Math.max(at - column, 0), 1) * cellsDown * cellHeight;
    const xOf = (column) => Math.round(this.left + column * this.columnWidth);
    const first = Math.max(Math.floor(from), 0);
    for (let column = first; column <= last; column++) {
      path.lineTo(xOf(column), yOf(column, from));
      path.lineTo(xOf(column + 1), yOf(column, from));
    }
    for (let column = last; column >= first; column--) {
      path.lineTo(xOf(column + 1), yOf(column, to));
      path.lineTo(xOf(column), yOf(column, to));
    }
    path.closePath();
    return path;
  }

  draw(pen, scene) {
    const { colours, span, window } = scene;
    this.#layOut(scene);
    const heats = this.cached([scene.width, scene.kinds, window.start, window.end], scene.thread, () =>
      this.#heats(scene),
    );
    const shades = Array.from({ length: 33 }, (_, step) => colours.ofHeat(step / 32, scene.isSearching));
    const gap = this.columnWidth >= 7 ? 1 : 0;
    heats.forEach((heat, cell) => {
      const [start, end] = [cell, cell + 1].map((edge) => this.axis.timeAt(edge * this.cellLength));
      if (start === end) return;
      const column = Math.floor(cell / cellsDown);
      const [x, next] = [column, column + 1].map((edge) => Math.round(this.left + edge * this.columnWidth));
      pen.globalAlpha = span && (end <= span.start || start >= span.end) ? 0.45 : 1;
      pen.fillStyle = shades[Math.ceil(heat * 32)];
      pen.fillRect(x, plotTop + (cell % cellsDown) * cellHeight, next - x - gap, cellHeight);
    });
    pen.globalAlpha = 1;
    this.drawRuler(pen, scene, this.columnWidth / this.unit);
    pen.fillStyle = colours.faint;
    pen.fillText("+0", 10, plotTop + 6);
    pen.fillText(`+${formatLength(this.unit)}`, 10, plotTop + cellsDown * cellHeight - 5, this.left - 14);
    this.drawMarks(pen, scene);
    pen.lineWidth = 1.5;
    pen.strokeStyle = colours.ink;
    if (span) pen.stroke(this.#pathOf(span));
  }
}
