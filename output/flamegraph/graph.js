// Lays the boxes out and draws them. The canvas is only as large as what is in view.
import { penFor } from "./format.js";

const rowHeight = 20;
const narrowest = 0.5;

export class Graph {
  colours = null;
  matches = null;
  #rows = [];

  constructor({ graph: view, extent, canvas, cursor: cursorMark, hover: hoverMark }) {
    Object.assign(this, { view, extent, canvas, cursorMark, hoverMark });
    view.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.#layOut()).observe(view);
  }

  show(root, zoomed) {
    Object.assign(this, { root, zoomed, cursor: zoomed });
    this.#layOut();
    this.moveTo(zoomed);
  }

  // The height that it takes to show every box.
  get height() {
    return this.#rows.length * rowHeight;
  }

  #layOut() {
    if (!this.zoomed) return;
    const width = this.view.clientWidth;
    const rows = [];
    for (let box = this.zoomed; box; box = box.parent) rows.push([{ box, x: 0, width }]);
    rows.reverse();
    const scale = width / this.zoomed.weight;
    while (rows.at(-1).length > 0) {
      const row = [];
      for (const parent of rows.at(-1)) {
        let { x } = parent;
        for (const box of parent.box.children) {
          const size = box.weight * scale;
          if (size < narrowest) break;
          row.push({ box, x, width: size });
          x += size;
        }
      }
      rows.push(row);
    }
    this.#rows = rows.slice(0, -1);
    this.extent.style.height = `${this.height}px`;
    this.#mark(this.cursorMark, this.cursor.parent && this.cursor);
    this.draw();
  }

  // An element lies over the box, so that pointing and moving need no drawing.
  #mark(mark, marked) {
    const placed = marked && this.#rows[marked.depth]?.find(({ box }) => box === marked);
    mark.hidden = !placed;
    if (!placed) return;
    const [left, top, width] = [placed.x, marked.depth * rowHeight, Math.max(placed.width - 1, 1)];
    Object.assign(mark.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
  }

  hover(box) {
    this.#mark(this.hoverMark, box);
  }

  boxAt(clientX, clientY) {
    const { left, top } = this.extent.getBoundingClientRect();
    const x = clientX - left;
    const row = this.#rows[Math.floor((clientY - top) / rowHeight)] ?? [];
    return row.find((placed) => x >= placed.x && x < placed.x + placed.width)?.box ?? null;
  }

  // The next box in that direction, or the cursor itself.
  neighbour(across, down) {
    const { cursor } = this;
    if (down < 0) return cursor.parent ?? cursor;
    const row = this.#rows[cursor.depth + down] ?? [];
    if (down > 0) return row.find(({ box }) => box.parent === cursor)?.box ?? cursor;
    return row[row.findIndex(({ box }) => box === cursor) + across]?.box ?? cursor;
  }

  // The matching boxes that are at least that wide, the widest first.
  boxesOf(matches, least = 0) {
    const found = this.#rows.flat().filter(({ box, width }) => matches[box.frame] && width >= least);
    return found.sort((a, b) => b.width - a.width).map(({ box }) => box);
  }

  moveTo(box) {
    this.cursor = box;
    const { view } = this;
    const top = box.depth * rowHeight;
    const room = Math.min(3 * rowHeight, view.clientHeight / 3);
    view.scrollTop = Math.min(Math.max(view.scrollTop, top + rowHeight + room - view.clientHeight), top - room);
    this.#mark(this.cursorMark, box.parent && box);
  }

  draw() {
    const { canvas, view } = this;
    const height = Math.min(view.clientHeight, this.height);
    const pen = penFor(canvas, view.clientWidth, height);
    pen.font = this.colours.font;
    const letterWidth = pen.measureText("m").width;
    const first = Math.max(Math.floor(view.scrollTop / rowHeight), 0);
    for (const row of this.#rows.slice(first, first + Math.ceil(height / rowHeight) + 1)) {
      for (const placed of row) this.#drawBox(pen, placed, letterWidth);
    }
  }

  #drawBox(pen, { box, x, width }, letterWidth) {
    const y = box.depth * rowHeight - Math.round(this.view.scrollTop);
    const isMatch = this.matches?.[box.frame];
    const isFaded = !isMatch && (this.matches !== null || box.depth < this.zoomed.depth);
    pen.fillStyle = isMatch ? this.colours.match : this.colours.ofBox(box, isFaded);
    if (width < 6) {
      pen.fillRect(x, y, width > 2 ? width - 0.5 : width, rowHeight - 1);
    } else {
      pen.beginPath();
      pen.roundRect(x, y, width - 1, rowHeight - 1, 3);
      pen.fill();
    }

    const letters = Math.floor((width - 9) / letterWidth);
    if (letters < 1) return;
    const label = box.tree.profile.labelOf(box.frame, letters);
    if (letters < 3 && label.endsWith("\u2026")) return;
    pen.fillStyle = isFaded ? this.colours.fadedLabel : this.colours.label;
    pen.fillText(label, x + 5, y + rowHeight / 2, width - 8);
  }
}
