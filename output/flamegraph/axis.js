// Lays time along a line, on which the gaps between recordings are short however long they were.

const second = 1e9;

// From a microsecond to a week.
export const roundLengths = [
  ...[1e3, 1e4, 1e5, 1e6, 1e7, 1e8].flatMap((power) => [power, 2 * power, 5 * power]),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * second),
  ...[1, 2, 3, 6, 12, 24, 168].map((hours) => hours * 3600 * second),
];

export class Axis {
  // Only whole `unit`s are left out, so that a time keeps its fraction.
  constructor(recorded, window, unit = 1) {
    const parts = recorded
      .map(({ start, end }) => ({ start: Math.max(start, window.start), end: Math.min(end, window.end) }))
      .filter(({ start, end }) => start < end);
    this.parts = parts.length > 0 ? parts : [{ ...window }];
    const covered = this.parts.reduce((sum, { start, end }) => sum + end - start, 0);
    const longestGap = covered * Math.min(0.02, 0.2 / this.parts.length);
    let skipped = Math.floor(this.parts[0].start / unit) * unit;
    this.parts.forEach((part, at) => {
      const gap = at > 0 ? part.start - this.parts[at - 1].end : 0;
      skipped += Math.floor(Math.max(gap - longestGap, 0) / unit) * unit;
      Object.assign(part, { from: part.start - skipped, to: part.end - skipped });
    });
    this.length = Math.max(this.parts.at(-1).to, 1);
  }

  // The last part whose `key` is at most `value`, or the first.
  #partAt(key, value) {
    let low = 0;
    for (let high = this.parts.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (this.parts[middle][key] <= value) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  positionOf(time) {
    const at = this.#partAt("start", time);
    const position = time - this.parts[at].start + this.parts[at].from;
    return at + 1 < this.parts.length ? Math.min(position, this.parts[at + 1].from) : position;
  }

  timeAt(position) {
    const { start, end, from } = this.parts[this.#partAt("from", position)];
    return Math.min(Math.max(start + position - from, start), end);
  }

  // Round times, at least `apart` from each other on the line. `offset` is added to a time to judge its roundness.
  ticks(apart, offset) {
    const step = roundLengths.find((length) => length >= apart) ?? apart;
    const ticks = [];
    for (const { start, end, from } of this.parts) {
      const first = Math.ceil((start + offset) / step) * step - offset;
      for (let time = first >= end ? start : first; time < end; time += step) {
        const position = time - start + from;
        if (ticks.length === 0 || position - ticks.at(-1).position >= apart) ticks.push({ time, position });
      }
    }
    return ticks;
  }
}
