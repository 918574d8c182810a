// In the order of CodeKind.
const kinds = ["program", "library", "managed", "runtime", "kernel", "waiting", "other"];

// What a leaf is drawn as in the timeline: one of those kinds, or one of these.
export const queuedKind = kinds.length;
export const matchedKind = kinds.length + 1;
export const waitingKind = kinds.indexOf("waiting");

const hsl = ([hue, saturation, lightness]) => `hsl(${hue} ${saturation}% ${lightness}%)`;

// The colours of the page's present theme.
export class Colours {
  #shades = {};
  #ofFrames = [];

  constructor(profile) {
    this.profile = profile;
    const style = getComputedStyle(document.documentElement);
    const value = (name) => style.getPropertyValue(`--${name}`).trim();
    for (const name of [...kinds, "queued", "match", "slower", "faster", "steady", "faded", "cold", "hot"]) {
      this.#shades[name] = value(name).split(" ").map(Number);
    }
    for (const name of ["panel", "line", "ink", "faint", "accent", "wash", "rise", "gc"]) this[name] = value(name);
    this.label = value("box-ink");
    this.fadedLabel = value("faded-ink");
    this.font = `12px ${value("code")}`;
    this.smallFont = `11px ${value("text")}`;
    this.match = hsl(this.#shades.match);
    this.ofKinds = [...kinds, "queued", "match"].map((kind) => hsl(this.#shades[kind]));
  }

  legend(changes) {
    const entry = (title, shade = title) => ({ title, colour: hsl(this.#shades[shade]) });
    if (changes) {
      return [
        entry(changes.words.up, "slower"),
        entry("within noise", "steady"),
        entry(changes.words.down, "faster"),
      ];
    }
    const used = new Set(this.profile.kinds);
    const entries = kinds.filter((_, kind) => used.has(kind)).map((title) => entry(title));
    // Only the timeline has that colour.
    this.showsQueue ??= "sliceLeaves" in this.profile && this.profile.leafQueued.includes(1);
    return this.showsQueue ? [...entries, entry("queued")] : entries;
  }

  // Neighbours differ a little, and a function looks the same in every graph.
  #shadeOfFrame(frame) {
    if (frame < 0) return this.#shades.other;
    if (!this.#ofFrames[frame]) {
      const name = this.profile.names[frame];
      let hash = 0;
      for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 65521;
      const [hue, saturation, lightness] = this.#shades[kinds[this.profile.kinds[frame]]];
      this.#ofFrames[frame] = [hue + (hash % 9) - 4, saturation, lightness + (hash % 7) - 2];
    }
    return this.#ofFrames[frame];
  }

  #shadeOfChange(strength) {
    const { steady, slower, faster } = this.#shades;
    const full = strength > 0 ? slower : faster;
    const mix = (part) => steady[part] + (full[part] - steady[part]) * Math.abs(strength);
    return strength === 0 ? steady : [full[0], mix(1), mix(2)];
  }

  ofFrame(frame) {
    return hsl(this.#shadeOfFrame(frame));
  }

  // A faded box is opaque and has an ink of its own, so that it stays legible.
  ofBox(box, isFaded) {
    const { changes } = box.tree;
    const shade = changes ? this.#shadeOfChange(changes.strengthOf(box)) : this.#shadeOfFrame(box.frame);
    const [, saturation, lightness] = this.#shades.faded;
    return hsl(isFaded ? [shade[0], (shade[1] * saturation) / 100, lightness] : shade);
  }

  // From 0 to 1.
  ofHeat(heat, isMatch) {
    const { cold, hot, match } = this.#shades;
    const [hue, ...rest] = cold.map((part, at) => part + (hot[at] - part) * heat);
    return hsl([isMatch ? match[0] : hue, ...rest]);
  }
}
