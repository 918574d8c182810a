// The hottest of the program's own functions as buttons, where the table has their libraries in their place.
import { element, formatShare } from "./format.js";

const mostOwnFunctions = 5;
const leastHiddenShare = 0.1;

// Each frame's own time, with that of the libraries that it calls.
function chargeToOwnCode({ frames, parents, count, frameIsOwn, names }, weights) {
  const owners = new Int32Array(count).fill(-1);
  const charged = new Float64Array(names.length);
  for (let node = 1; node < count; node++) {
    owners[node] = frameIsOwn[frames[node]] ? frames[node] : owners[parents[node]];
    if (owners[node] >= 0) charged[owners[node]] += weights.self[node];
  }
  return charged;
}

export function showOwnCode(list, profile, { now, changes }, pick) {
  const charged = profile.key === "function" && !changes ? chargeToOwnCode(profile, now) : [];
  const hottest = [...charged.keys()]
    .filter((frame) => charged[frame] > 0)
    .sort((a, b) => charged[b] - charged[a])
    .slice(0, mostOwnFunctions);
  const hidden = hottest.reduce((sum, frame) => sum + charged[frame] - now.byFrame.self[frame], 0);
  list.hidden = !(hidden > leastHiddenShare * now.all);
  const buttonOf = (frame) => {
    const name = element("span", "name", profile.labelOf(frame, 40));
    const button = element("button", "own", name, ` ${formatShare(charged[frame], now.all)}`);
    button.title = `${profile.labelOf(frame, 300)}\nIts time, with that of the libraries that it calls`;
    button.addEventListener("click", () => pick(frame));
    return button;
  };
  list.replaceChildren(...(list.hidden ? [] : hottest).map((frame) => element("li", "", buttonOf(frame))));
}
