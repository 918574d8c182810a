// The table of functions.
import { element, formatShare, formatWeight, swatchOf } from "./format.js";
import { cutTo } from "./names.js";

const mostRows = 100;

const toneOf = (trend) => (trend > 0 ? "rise" : trend < 0 ? "fall" : "faint");

function amountColumn(key, title, values, unit) {
  const cell = (frame) => element("td", "faint", formatWeight(values[frame], unit));
  return { key, title, style: "figure amount", value: (frame) => values[frame], cell };
}

function columnsOfShare({ unit }, { now }) {
  const amount = unit === "nanoseconds" ? "time" : unit === "bytes" ? "size" : "count";
  return ["Self", "Total"].flatMap((title) => {
    const key = title.toLowerCase();
    const amounts = amountColumn(`${key}-amount`, `${title} ${amount}`, now.byFrame[key], unit);
    const cell = (frame) => {
      const made = element("td", "bar", formatShare(amounts.value(frame), now.all));
      made.style.setProperty("--share", `${(100 * amounts.value(frame)) / now.all}%`);
      return made;
    };
    return [{ key, title, style: "figure share", value: amounts.value, cell }, amounts];
  });
}

// The margin and the finding are about the first column.
function columnsOfChange({ unit }, { now, base, changes }) {
  const { part, words } = changes;
  const changeColumn = (key) => {
    const change = (frame) => now.byFrame[key][frame] - base.byFrame[key][frame];
    const cell = (frame) =>
      element("td", toneOf(changes.findingOf(frame)[key]), changes.formatChange(change(frame)));
    // Of a span, what it has more of comes first. In a `diff`, a gain is as much news as a loss.
    const value = part === "self" ? (frame) => Math.abs(change(frame)) : change;
    return { key, title: key === "self" ? "Self" : "Total", style: "figure", value, cell };
  };
  const noise = (frame) => element("td", "faint", changes.formatNoise(changes.findingOf(frame).noise));
  const finding = (frame) => element("td", toneOf(changes.findingOf(frame)[part]), changes.findingOf(frame).word);
  return [
    changeColumn(part),
    { title: "Margin", style: "figure amount", cell: noise },
    changeColumn(part === "self" ? "total" : "self"),
    amountColumn("base", `${words.base} ${part}`, base.byFrame[part], unit),
    amountColumn("new", `${words.now} ${part}`, now.byFrame[part], unit),
    { title: "Finding", style: "finding", cell: finding },
  ];
}

export class FunctionTable {
  // `pick` is called with the frame of a row that was clicked, and `order` with a change of `sort` and `reverse`.
  constructor(profile, { columns: header, rows: body, more }, { pick, order }) {
    Object.assign(this, { profile, header, body, more, pick, order });
  }

  draw(selection, found, colours, { sort, reverse, picked }) {
    const { profile } = this;
    const columns = (selection.changes ? columnsOfChange : columnsOfShare)(profile, selection);
    const ownName = (frame) => profile.shapeOf(frame).own.toLowerCase();
    const nameCell = (frame) => this.#nameCell(frame, selection.changes ? "" : swatchOf(colours.ofFrame(frame)));
    const title = profile.key[0].toUpperCase() + profile.key.slice(1);
    columns.push({ key: "name", title, style: "function", text: ownName, cell: nameCell });
    if (profile.key !== "module" && profile.modules.some(Boolean)) {
      const text = (frame) => profile.moduleOf(frame);
      const cell = (frame) => element("td", "faint", text(frame));
      columns.push({ key: "module", title: "Module", style: "module", text, cell });
    }
    const sorted = columns.find(({ key }) => key === sort) ?? columns[0];
    const frames = this.#framesBy(sorted, reverse, selection, found);

    const focused = document.activeElement.dataset.key;
    this.header.replaceChildren(...columns.map((column) => this.#headingOf(column, column === sorted, reverse)));
    this.body.replaceChildren(...frames.slice(0, mostRows).map((frame) => this.#rowOf(frame, columns, picked)));
    if (focused) document.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
    const rest = frames.length - mostRows;
    this.more.textContent = rest > 0 ? `${rest.toLocaleString("en-US")} more. Search finds them.` : "";
  }

  #framesBy({ value, text }, reverse, { now, base }, found) {
    const [total, baseTotal] = [now.byFrame.total, base.byFrame.total];
    const frames = [...total.keys()].filter(
      (frame) => total[frame] + baseTotal[frame] > 0 && (found?.[frame] ?? 1),
    );
    const keys = new Array(total.length);
    for (const frame of frames) keys[frame] = text ? text(frame) : -value(frame);
    frames.sort((a, b) => (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : total[b] - total[a]));
    return reverse ? frames.reverse() : frames;
  }

  #headingOf({ key, title, style, text }, isSorted, reverse) {
    if (!key) return element("th", style, title);
    const button = element("button", "", title);
    button.dataset.key = key;
    button.addEventListener("click", () => this.order({ sort: key, reverse: isSorted && !reverse }));
    const heading = element("th", style, button);
    if (isSorted) heading.setAttribute("aria-sort", Boolean(text) === reverse ? "descending" : "ascending");
    return heading;
  }

  #rowOf(frame, columns, picked) {
    const row = element("tr", frame === picked ? "picked" : "");
    for (const { cell, style } of columns) row.appendChild(cell(frame)).className += ` ${style}`;
    row.addEventListener("click", () => this.pick(frame));
    return row;
  }

  // The function's own name first, so that it is the scope that a narrow window cuts.
  #nameCell(frame, swatch) {
    const { own, scope, shortScope } = this.profile.shapeOf(frame);
    const qualifier = this.profile.qualifiers[frame];
    const button = element("button", "name", cutTo(own, 300), qualifier ? ` (${qualifier})` : "");
    button.dataset.key = frame;
    const cell = element("td", "", swatch, button);
    if (scope) cell.append(element("span", "name scope", cutTo(scope.length > 90 ? shortScope : scope, 300)));
    cell.title = cutTo(this.profile.names[frame], 4000);
    return cell;
  }
}
