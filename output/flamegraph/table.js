import { element, formatChange, formatShare, formatWeight } from "./format.js";

const mostRows = 100;

// The table of functions. `choose` is called with the name of a row that was clicked.
export class FunctionTable {
  colours = null;
  matches = null;

  constructor(profile, { header, body, more }, choose) {
    Object.assign(this, { profile, header, body, more, choose });
    this.columns = profile.isDifference ? this.#columnsOfChange() : this.#columnsOfShare();
    this.order = this.columns[0];
    for (const column of this.columns) {
      const button = element("button", "", column.title);
      button.addEventListener("click", () => {
        this.order = column;
        this.draw();
      });
      column.heading = element("th", "figure", button);
    }
    header.append(...this.columns.map(({ heading }) => heading));
    header.append(
      element("th", "", "Function"),
      element("th", "module", profile.modules.some(Boolean) ? "Module" : ""),
    );
  }

  #amountColumn(title, side, part) {
    const value = (frame) => this[side][part][frame];
    return {
      title,
      value,
      cell: (frame) => element("td", "figure faint", formatWeight(value(frame), this.profile.unit)),
    };
  }

  #columnsOfShare() {
    const amount = this.profile.unit === "nanoseconds" ? "time" : this.profile.unit === "bytes" ? "size" : "count";
    return ["Self", "Total"].flatMap((title) => {
      const amounts = this.#amountColumn(`${title} ${amount}`, "now", title.toLowerCase());
      const cell = (frame) => {
        const made = element("td", "figure bar", formatShare(amounts.value(frame), this.profile.now.all));
        made.style.setProperty("--share", `${(100 * amounts.value(frame)) / this.profile.now.all}%`);
        return made;
      };
      return [{ title, value: amounts.value, cell }, amounts];
    });
  }

  #columnsOfChange() {
    const changeColumn = (title, part) => {
      const change = (frame) => this.now[part][frame] - this.base[part][frame];
      const cell = (frame) => {
        const isReal = this.colours.strengthOf(this.now[part][frame], this.base[part][frame]) > 0;
        const tone = !isReal ? "faint" : change(frame) > 0 ? "rise" : "fall";
        return element("td", `figure ${tone}`, formatChange(change(frame), this.profile.base.all));
      };
      return { title, value: (frame) => Math.abs(change(frame)), cell };
    };
    return [
      changeColumn("Self", "self"),
      changeColumn("Total", "total"),
      this.#amountColumn("Base self", "base", "self"),
      this.#amountColumn("New self", "now", "self"),
    ];
  }

  // After the thread has changed.
  count() {
    this.now = this.profile.sumByFrame(this.profile.now);
    this.base = this.profile.sumByFrame(this.profile.base);
  }

  draw() {
    const { profile, now, base } = this;
    const frames = [...profile.names.keys()].filter(
      (frame) => now.total[frame] + base.total[frame] > 0 && (this.matches?.[frame] ?? true),
    );
    const values = Float64Array.from(profile.names, (_, frame) => this.order.value(frame));
    frames.sort((a, b) => values[b] - values[a] || now.total[b] - now.total[a]);
    for (const column of this.columns) column.heading.ariaSort = column === this.order ? "descending" : null;
    this.body.replaceChildren(...frames.slice(0, mostRows).map((frame) => this.#rowOf(frame)));
    const rest = frames.length - mostRows;
    this.more.textContent = rest > 0 ? `${rest.toLocaleString("en-US")} more. Search finds them.` : "";
  }

  #rowOf(frame) {
    const name = this.profile.names[frame];
    const swatch = element("span", "swatch");
    swatch.style.background = this.colours.ofFrame(frame);
    const button = element("button", "name", name);
    button.addEventListener("click", () => this.choose(name));
    const named = element("td", "", this.profile.isDifference ? "" : swatch, button);
    named.title = name;
    const figures = this.columns.map(({ cell }) => cell(frame));
    return element("tr", "", ...figures, named, element("td", "module faint", this.profile.modules[frame]));
  }
}
