// Holds the view, and brings each part of the page into line with it. Only what a change affects is worked out anew.
import { readAddress, writeAddress } from "./address.js";
import { CallBox, CallerBox } from "./boxes.js";
import { Colours } from "./colours.js";
import { showControls } from "./controls.js";
import { showTip, statusOf } from "./details.js";
import { Graph } from "./graph.js";
import { describeSelection } from "./heading.js";
import { showOwnCode } from "./own_code.js";
import { reveal } from "./reveal.js";
import { Search } from "./search.js";
import { Selection } from "./selection.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { TimelinePanel } from "./timeline_panel.js";

const longRecording = 60e9;

export class Viewer {
  #lastAmended = "";
  #lastCost = 0;

  constructor(ui, profile) {
    Object.assign(this, { ui, profile, graph: new Graph(ui) });
    this.timeline = profile.recordedStarts ? new Timeline(profile) : null;
    this.panel = this.timeline && new TimelinePanel(ui, this.timeline, this);
    this.table = new FunctionTable(profile, ui, {
      pick: (frame) => this.pick(frame),
      order: (changes) => this.update(changes),
    });
  }

  followAddress() {
    this.#lastAmended = "";
    this.#show(readAddress(this.profile));
  }

  // `how` is "push" for a new entry in the history, "replace" for none, and "amend" for one that further changes of
  // the same kind share, as those of typing do.
  update(changes, how = "push") {
    const kind = how === "amend" ? String(Object.keys(changes)) : "";
    this.#show({ ...this.view, ...changes });
    writeAddress(this.view, how === "push" || (how === "amend" && kind !== this.#lastAmended));
    this.#lastAmended = kind;
  }

  // With its bounds inside the recording; null if it is empty or the whole.
  #spanOf(from, to) {
    if (!this.timeline) return null;
    const { extent } = this.timeline;
    const [start, end] = [Math.max(from ?? -Infinity, extent.start), Math.min(to ?? Infinity, extent.end)].map(
      Math.round,
    );
    return start < end && end - start < extent.end - extent.start ? { start, end } : null;
  }

  #boundsOf(wanted) {
    const span = wanted && this.#spanOf(wanted.start, wanted.end);
    return { from: span?.start ?? null, to: span?.end ?? null };
  }

  chooseSpan(span, how) {
    this.update(this.#boundsOf(span), how);
  }

  // Follows a drag, if the profile is small enough to keep up with the pointer.
  preview(span) {
    const keepsUp = this.#lastCost < 50;
    if (keepsUp) this.#show({ ...this.view, ...this.#boundsOf(span) });
    return keepsUp;
  }

  chooseSpike(spike) {
    const thread = spike.threads.length === 1 && this.profile.threads.length > 1 ? spike.threads[0] : -1;
    const { window } = this.panel.scene;
    const isInView = spike.start >= window.start && spike.end <= window.end;
    this.update({
      ...this.#boundsOf(spike),
      thread,
      zoom: 0,
      leaf: 0,
      ...(!isInView && { left: null, right: null }),
    });
    reveal(
      this,
      Uint8Array.from(this.profile.names, (name) => name === spike.name),
    );
  }

  pick(frame) {
    this.update({ picked: frame === this.view.picked ? -1 : frame });
    if (this.view.picked >= 0) reveal(this, this.search.matches);
  }

  moveTo(box) {
    this.graph.moveTo(box);
    this.ui.status.replaceChildren(...statusOf(box));
    this.ui.copy.disabled = !box.parent;
  }

  setTheme(isDark) {
    this.ui.theme.setAttribute("aria-pressed", isDark);
    document.documentElement.classList.toggle("dark", isDark);
    this.colours = new Colours(this.profile);
    if (this.view) this.#show(this.view);
  }

  #show(view) {
    const began = performance.now();
    const { ui, profile, graph, timeline } = this;
    const before = this.view;
    const changed = (...keys) => keys.some((key) => view[key] !== before?.[key]);
    this.view = view;
    this.span = this.#spanOf(view.from, view.to);
    const isNewSelection = changed("thread", "from", "to", "rest");
    if (isNewSelection) {
      this.selection = new Selection(profile, timeline, {
        thread: view.thread,
        span: this.span,
        withRest: view.rest,
      });
      describeSelection(ui, profile, this.selection);
      showOwnCode(ui.own, profile, this.selection, (frame) => this.pick(frame));
    }
    if (changed("search", "regex", "picked")) {
      this.search = new Search(profile.names, view);
      this.kinds = timeline?.kindsOfLeaves(this.search.matches);
    }
    const { selection, search, colours } = this;
    const tree = { profile, ...selection, side: selection.sideFor(view.widths) };
    showControls(ui, this, tree);
    if (timeline) this.#showTimeline();
    Object.assign(graph, { colours, matches: search.matches });
    const isNewTree = isNewSelection || changed("invert", "widths");
    if (isNewTree || changed("zoom", "leaf")) {
      const root = isNewTree ? new (view.invert ? CallerBox : CallBox)(tree) : graph.root;
      const { cursor, zoomed } = graph;
      graph.show(root, root.boxOf(view.zoom, view.leaf));
      const kept = cursor !== zoomed && !changed("invert", "zoom", "leaf") && root.boxOf(cursor.node, cursor.leaf);
      this.moveTo(kept && kept.frame === cursor.frame ? kept : graph.zoomed);
      graph.hover(null);
      showTip(ui.tip, null);
    } else {
      graph.draw();
    }
    ui.reset.disabled = graph.zoomed === graph.root;
    this.table.draw(selection, search.found, colours, view);
    if (isNewSelection) this.#lastCost = performance.now() - began;
  }

  #showTimeline() {
    const { view, span, timeline, search, colours, kinds } = this;
    const window = this.#spanOf(view.left, view.right) ?? timeline.extent;
    const isHeatMap = view.chart ? view.chart === "heat" : timeline.length >= longRecording;
    const isSearching = search.matches !== null;
    this.panel.show({ colours, span, kinds, window, isSearching, thread: view.thread }, isHeatMap);
  }
}
