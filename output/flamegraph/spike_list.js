// The spikes as buttons, the strongest first.
import { element, formatLength, formatMoment, joinFacts } from "./format.js";
import { fitName, shapeOf } from "./names.js";

const spikeWords = {
  burst: "Burst of CPU",
  change: "Change of work",
  gc: "Collection",
  stall: "Stall",
  queued: "No core",
};

const nameOfSpike = ({ name, caller }, letters) =>
  [name, caller]
    .filter(Boolean)
    .map((whole) => fitName(whole, shapeOf(whole), letters))
    .join(", called by ");

export function tipOfSpike(spike, { threads }) {
  const others = spike.threads.length > 1 ? ` and ${spike.threads.length - 1} more` : "";
  const when = `${formatLength(spike.end - spike.start)} at ${formatMoment(spike.start)}`;
  return [
    element("p", "name", nameOfSpike(spike, 160)),
    element("p", "", `${spikeWords[spike.kind]}: ${when}`),
    element("p", "faint", joinFacts(threads[spike.threads[0]] + others, spike.wait)),
  ];
}

export class SpikeList {
  constructor(list, timeline, choose) {
    const { spikes, profile, goesByClock } = timeline;
    this.spikes = spikes;
    this.buttons = spikes.map((spike) => {
      const moment = goesByClock ? timeline.clockAt(spike.start) : formatMoment(spike.start);
      const when = `${formatLength(spike.end - spike.start)} ${spike.kind} at ${moment}`;
      const button = element("button", "spike", element("span", "name", nameOfSpike(spike, 32)), ` ${when}`);
      button.title = tipOfSpike(spike, profile)
        .map((line) => line.textContent)
        .join("\n");
      button.addEventListener("click", () => choose(spike));
      return button;
    });
    list.replaceChildren(...this.buttons.map((button) => element("li", "", button)));
    list.hidden = spikes.length === 0;
  }

  // Several may have one span, so the thread decides.
  #indexOf(span, thread) {
    const fits = ({ start, end, threads }) =>
      start === span?.start && end === span?.end && (thread < 0 || threads.includes(thread));
    return this.spikes.findIndex(fits);
  }

  after(span, thread) {
    return this.spikes[(this.#indexOf(span, thread) + 1) % this.spikes.length];
  }

  mark(span, thread) {
    const chosen = this.#indexOf(span, thread);
    for (const [at, button] of this.buttons.entries()) button.setAttribute("aria-pressed", at === chosen);
    this.buttons[chosen]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
