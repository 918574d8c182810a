// What each key does, by where the focus is.
import { zoomOf } from "./address.js";
import { reveal } from "./reveal.js";

export function listenToKeys(ui, viewer) {
  const { graph, panel } = viewer;
  const move = (across, down) => () => {
    ui.graph.focus();
    viewer.moveTo(graph.neighbour(across, down));
  };
  const nextMatch = () => {
    const { matches } = viewer.search;
    if (!matches) return;
    ui.graph.focus();
    const boxes = graph.boxesOf(matches);
    if (boxes.length > 0) viewer.moveTo(boxes[(boxes.indexOf(graph.cursor) + 1) % boxes.length]);
    else reveal(viewer, matches);
  };
  const goBack = ({ target }) => {
    if (target === ui.chart && viewer.span) return ui.whole.click();
    if (target !== ui.search && graph.zoomed !== graph.root) return ui.reset.click();
    if (target !== ui.search && !viewer.search.matches && viewer.span) return ui.whole.click();
    viewer.update({ search: "", picked: -1 });
    ui.graph.focus();
  };
  const anywhere = {
    Escape: goBack,
    "/": () => ui.search.select(),
    n: nextMatch,
    i: () => ui.invert.click(),
    d: () => ui.theme.click(),
    c: () => ui.copy.click(),
    t: () => ui.chart.focus(),
    r: () => ui.rest.click(),
    s: () =>
      viewer.timeline?.spikes.length && viewer.chooseSpike(panel.spikes.after(viewer.span, viewer.view.thread)),
  };
  const inGraph = {
    ArrowLeft: move(-1, 0),
    ArrowRight: move(1, 0),
    ArrowUp: move(0, -1),
    ArrowDown: move(0, 1),
    Enter: () => viewer.update(zoomOf(graph.cursor)),
    Backspace: () => viewer.update(zoomOf(graph.zoomed.parent ?? graph.root)),
  };
  const inChart = {
    ArrowLeft: ({ shiftKey }) => panel.step(-1, shiftKey),
    ArrowRight: ({ shiftKey }) => panel.step(1, shiftKey),
    ArrowUp: () => panel.stepThread(-1),
    ArrowDown: () => panel.stepThread(1),
    Enter: () => ui.graph.focus(),
  };
  const actionsIn = (target) => {
    if (target === ui.search) return { Escape: goBack, Enter: nextMatch };
    if (target.matches("input, select")) return { Escape: () => ui.graph.focus() };
    if (target === ui.chart) return { ...anywhere, ...inChart };
    return target === ui.graph || target === document.body ? { ...anywhere, ...inGraph } : anywhere;
  };
  document.addEventListener("keydown", (event) => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? null : actionsIn(event.target)[event.key];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}
