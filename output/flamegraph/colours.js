// In the order of CodeKind.
const kinds = ["program", "library", "managed", "runtime", "kernel", "waiting", "other"];

const hsl = ([hue, saturation, lightness]) => `hsl(${hue} ${saturation}% ${lightness}%)`;

// The colours of the page's present theme.
export class Colours {
  #shades = {};
  #ofFrames = [];

  constructor(profile) {
    this.profile = profile;
    const style = getComputedStyle(document.documentElement);
    const value = (name) => style.getPropertyValue(`--${name}`).trim();
    for (const name of [...kinds, "match", "slower", "faster", "steady"]) {
      this.#shades[name] = value(name).split(" ").map(Number);
    }
    this.label = value("box-ink");
    this.font = `12px ${value("code")}`;
    this.match = hsl(this.#shades.match);
  }

  legend() {
    const entry = (title, shade = title) => ({ title, colour: hsl(this.#shades[shade]) });
    if (this.profile.isDifference) return [entry("slower"), entry("within noise", "steady"), entry("faster")];
    const used = new Set(this.profile.kinds);
    return kinds.filter((_, kind) => used.has(kind)).map((title) => entry(title));
  }

  // Neighbours differ a little, and a function looks the same in every graph.
  ofFrame(frame) {
    if (frame < 0) return hsl(this.#shades.other);
    if (!this.#ofFrames[frame]) {
      const name = this.profile.names[frame];
      let hash = 0;
      for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 65521;
      const [hue, saturation, lightness] = this.#shades[kinds[this.profile.kinds[frame]]];
      this.#ofFrames[frame] = hsl([hue + (hash % 9) - 4, saturation, lightness + (hash % 7) - 2]);
    }
    return this.#ofFrames[frame];
  }

  // From 0 to 1: how much of the weight changed, beyond three times the sampling error.
  strengthOf(now, base) {
    const beyondNoise = Math.abs(now - base) - 3 * Math.sqrt((now + base) * this.profile.sampleWeight);
    return beyondNoise > 0 ? Math.sqrt(Math.min((4 * beyondNoise) / Math.max(now, base), 1)) : 0;
  }

  ofBox(box) {
    if (!this.profile.isDifference) return this.ofFrame(box.frame);
    const strength = this.strengthOf(box.now, box.base);
    const { steady, slower, faster } = this.#shades;
    const full = box.now > box.base ? slower : faster;
    const mix = (part) => steady[part] + (full[part] - steady[part]) * strength;
    return hsl(strength > 0 ? [full[0], mix(1), mix(2)] : steady);
  }
}
