// The daemon's sets as a list, and one set's facts.
import { byId, changeDetector, element, formatBriefly, formatCount, showFacts } from "./dom.js";
import { clamp } from "./vector.js";

/** @import { SetInfo } from "/client/index.js" */

const hasChanged = changeDetector();
const hasMoved = changeDetector();

/** Scrolls the list, and never the page, so that the current set is in sight. */
function revealCurrent() {
  const list = byId("sets");
  const link = list.querySelector("[aria-current]");
  if (!(link instanceof HTMLElement)) return;
  list.scrollTop = clamp(list.scrollTop, link.offsetTop + link.offsetHeight - list.clientHeight, link.offsetTop);
}

new ResizeObserver(revealCurrent).observe(byId("sets"));

/**
 * @param {SetInfo[]} sets
 * @param {SetInfo | undefined} current
 */
export function showSets(sets, current) {
  if (!hasChanged([sets, current])) return;
  const focused = byId("sets").querySelector("a:focus")?.getAttribute("href");
  const links = sets.map((set) => {
    const link = element("a", element("span", set.name), element("span", formatCount(set.count)));
    link.href = `#${set.name}`;
    link.title = set.name;
    link.ariaCurrent = set === current ? "true" : null;
    return link;
  });
  byId("sets").replaceChildren(...links.map((link) => element("li", link)));
  links.find((link) => link.hash === focused)?.focus({ preventScroll: true });
  if (hasMoved(current?.name ?? "")) revealCurrent();

  byId("details").hidden = !current;
  byId("set-name").textContent = current?.name ?? "";
  showFacts(byId("facts"), current ? factsOf(current) : []);
}

/**
 * With the digits that give the length between the ends to four places, however far they lie from zero.
 * @param {number} low
 * @param {number} high
 */
function formatRange(low, high) {
  const shared = Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)) || 0;
  const digits = clamp(4 + Math.round(shared), 4, 17);
  return `${formatBriefly(low, digits)} to ${formatBriefly(high, digits)}`;
}

/** @param {number[]} lengths */
const formatLengths = (lengths) => lengths.map((length) => formatBriefly(length, 6)).join(", ");

/** @param {SetInfo} set */
function factsOf({ count, version, bounds, period, cell, channels, durable, deviceBytes }) {
  return [
    ["Spheres", formatCount(count)],
    ["Version", String(version)],
    ...(bounds ? ["x", "y", "z"].map((name, axis) => [name, formatRange(bounds[0][axis], bounds[1][axis])]) : []),
    ...(cell && !period
      ? cell.map((edge, index) => [`Edge ${"abc"[index]}`, formatLengths(edge)])
      : [["Period", period ? formatLengths(period) : "none"]]),
    ["Channels", channels.join(", ") || "none"],
    ["Kept", durable ? "on disk" : "in memory only"],
    ["Device", `${(deviceBytes / 1e6).toFixed(1)} MB`],
  ];
}
