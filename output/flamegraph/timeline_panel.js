// Shows the lanes or the heat map, and turns what is done there into spans.
import { showTip } from "./details.js";
import { element, exactSeconds, formatLength, formatMoment, joinFacts, penFor } from "./format.js";
import { HeatMap } from "./heat_map.js";
import { Lanes } from "./lanes.js";
import { SpikeList, tipOfSpike } from "./spike_list.js";

const leastDrag = 4;

export class TimelinePanel {
  #drag = null;

  constructor(ui, timeline, viewer) {
    Object.assign(this, { ui, timeline, viewer, lanes: new Lanes(timeline), heatMap: new HeatMap(timeline) });
    this.spikes = new SpikeList(ui.spikes, timeline, (spike) => viewer.chooseSpike(spike));
    ui.timeline.hidden = false;
    ui.holes.hidden = !timeline.profile.hasHoles;
    ui.marks.hidden = timeline.collections.length === 0;
    ui.chart.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(ui.chart);
    ui.plot.addEventListener("pointerdown", (event) => this.#press(event));
    ui.plot.addEventListener("pointermove", (event) => (this.#drag ? this.#pull(event) : this.#point(event)));
    ui.plot.addEventListener("pointerup", (event) => this.#release(event));
    ui.plot.addEventListener("pointercancel", () => this.#cancel());
    ui.plot.addEventListener("pointerleave", () => showTip(ui.tip, null));
  }

  show(scene, isHeatMap) {
    const { ui } = this;
    const chart = isHeatMap ? this.heatMap : this.lanes;
    if (chart !== this.chart) {
      ui.chart.style.height = `${chart.height}px`;
      ui.chart.classList.toggle("heat", isHeatMap);
      ui.lanes.style.height = `${chart.fullHeight}px`;
    }
    if (scene.thread !== this.scene?.thread || chart !== this.chart) {
      ui.chart.scrollTop = chart.scrollFor(scene.thread, ui.chart.scrollTop, ui.chart.clientHeight);
    }
    Object.assign(this, { chart, scene });
    const isMagnified = scene.window !== this.timeline.extent;
    ui.heat.setAttribute("aria-pressed", isHeatMap);
    ui.magnify.setAttribute("aria-pressed", isMagnified);
    ui.magnify.disabled = !scene.span && !isMagnified;
    ui.rest.disabled = !scene.span;
    ui.whole.disabled = !scene.span;
    this.spikes.mark(scene.span, scene.thread);
    this.#showSpan(scene.span);
  }

  #showSpan(span) {
    const { ui, timeline } = this;
    this.scene.span = span;
    ui.from.value = span ? exactSeconds(span.start) : "";
    ui.to.value = span ? exactSeconds(span.end) : "";
    ui.from.placeholder = exactSeconds(Math.floor(timeline.extent.start / 1e6) * 1e6);
    ui.to.placeholder = exactSeconds(Math.ceil(timeline.extent.end / 1e6) * 1e6);
    const grain = timeline.profile.grain > 0 && `times within ${formatLength(timeline.profile.grain)}`;
    ui.length.textContent = joinFacts(span ? formatLength(span.end - span.start) : "Drag to choose a span", grain);
    this.#draw();
  }

  #draw() {
    if (!this.chart) return;
    const { clientWidth: width, clientHeight, scrollTop: scroll } = this.ui.chart;
    const height = Math.min(clientHeight, this.chart.fullHeight);
    this.chart.draw(penFor(this.ui.plot, width, height), { ...this.scene, width, height, scroll });
  }

  #placeOf({ clientX, clientY }) {
    const { left, top } = this.ui.plot.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    const { chart } = this;
    const isTitle = chart === this.lanes && x < chart.left - leastDrag;
    const thread = chart.threadAt(y, this.ui.chart.scrollTop);
    return { x, y, isTitle, thread, span: chart.spanAt(x, y), spike: chart.spikeAt(x, y) };
  }

  // Near one edge of the span, the other edge.
  #oppositeEdge({ x }) {
    const { chart, scene } = this;
    if (!scene.span || chart !== this.lanes) return null;
    const edges = [scene.span.start, scene.span.end];
    const near = edges.findIndex((time) => Math.abs(chart.xOf(chart.axis.positionOf(time)) - x) <= leastDrag);
    return near < 0 ? null : { start: edges[1 - near], end: edges[1 - near] };
  }

  #point(event) {
    const place = this.#placeOf(event);
    const { profile } = this.timeline;
    const { spike, isTitle, span, thread } = place;
    const clock = profile.startedMs > 0 && this.timeline.clockAt(span.start);
    const facts = joinFacts(...(isTitle ? [] : [formatMoment(span.start), clock]), profile.threads[thread]);
    showTip(this.ui.tip, spike ? tipOfSpike(spike, profile) : facts && [element("p", "", facts)], event);
    this.ui.plot.style.cursor =
      spike || isTitle ? "pointer" : this.#oppositeEdge(place) ? "ew-resize" : "crosshair";
  }

  #press(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    const place = this.#placeOf(event);
    this.#drag = { place, anchor: this.#oppositeEdge(place) ?? place.span, before: this.scene.span, span: null };
    this.ui.plot.setPointerCapture(event.pointerId);
    showTip(this.ui.tip, null);
  }

  #pull(event) {
    const drag = this.#drag;
    const { x, y, span } = this.#placeOf(event);
    if (!drag.span && Math.hypot(x - drag.place.x, y - drag.place.y) < leastDrag) return;
    drag.span = { start: Math.min(drag.anchor.start, span.start), end: Math.max(drag.anchor.end, span.end) };
    if (!this.viewer.preview(drag.span)) this.#showSpan(drag.span);
  }

  #release(event) {
    if (!this.#drag) return;
    this.#pull(event);
    const { place, span } = this.#drag;
    this.#drag = null;
    const { viewer } = this;
    if (span) viewer.chooseSpan(span);
    else if (place.spike) viewer.chooseSpike(place.spike);
    else if (place.isTitle) viewer.update({ thread: place.thread === this.scene.thread ? -1 : place.thread });
    else viewer.chooseSpan(place.span);
  }

  // The browser has taken a touch for scrolling.
  #cancel() {
    if (this.#drag?.span) this.viewer.chooseSpan(this.#drag.before, "replace");
    this.#drag = null;
  }

  // Moves the span by its own length, or with `onlyEnd` moves its end by a fiftieth of the chart.
  step(direction, onlyEnd) {
    const { axis } = this.chart;
    const { span } = this.scene;
    const stride = axis.length / 50;
    let [from, to] = span ? [axis.positionOf(span.start), axis.positionOf(span.end)] : [0, stride];
    if (span && onlyEnd) {
      to = Math.max(to + direction * stride, from + Math.min(stride, to - from) / 2);
    } else if (span) {
      const shift = Math.min(Math.max(direction * (to - from), -from), axis.length - to);
      [from, to] = [from + shift, to + shift];
    }
    const grain = stride > 1e7 ? 1e6 : 1e3;
    const [start, end] = [from, to].map((position) => Math.round(axis.timeAt(position) / grain) * grain);
    this.viewer.chooseSpan({ start, end }, "amend");
  }

  stepThread(direction) {
    const order = [-1, ...this.lanes.order];
    const thread = order[order.indexOf(this.scene.thread) + direction];
    if (thread !== undefined) this.viewer.update({ thread }, "amend");
  }
}
