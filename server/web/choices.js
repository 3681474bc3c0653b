// The choices around the picture that depend on the set, and the remarks on what the picture leaves out or stands in for.
import { byId, changeDetector, countOf, find, formatBriefly } from "./dom.js";
import { MAP_KINDS } from "./maps.js";

/** @import { Profile, SetInfo } from "/client/index.js" */
/** @import { MapChoice } from "./maps.js" */
/** @import { Bulk } from "./survey.js" */

const [channel, kernel] = ["#channel", "#kernel"].map((selector) => find(selector, HTMLSelectElement));
const haveChannelsChanged = changeDetector();

/** The channel that the user last chose, which is shown whenever the set has it. */
let wanted = "weight";

/** @returns {MapChoice | null} Null for the view of spheres. */
export function chosenMap() {
  const kind = MAP_KINDS[find("#views :checked", HTMLInputElement).value];
  return kind ? { kind, channel: channel.value, profile: /** @type {Profile} */ (kernel.value) } : null;
}

/**
 * @param {SetInfo | undefined} set
 * @param {boolean} isSame Whether it is another version of the set before.
 */
export function offerChannels(set, isSame) {
  if (!isSame && byId("stand-in").textContent) wanted = "weight"; // The user has been told, and moves on.
  const names = ["weight", ...(set?.channels ?? [])];
  const isMissing = set !== undefined && !names.includes(wanted);
  byId("stand-in").textContent = isMissing ? `This set has no channel ${wanted}, so the map shows the weight.` : "";
  // An open list would close.
  if (haveChannelsChanged(names))
    channel.replaceChildren(...names.map((name) => new Option(name, name, false, name === wanted)));
}

/**
 * Says what lies outside a set's bulk.
 * @param {SetInfo | undefined} set
 * @param {Bulk | null} bulk
 */
export function showOutside(set, bulk) {
  byId("outside").hidden = !bulk;
  if (!bulk || !set?.bounds) return;
  const reaches = set.bounds.flatMap((corner, side) =>
    corner.flatMap((end, axis) => (end === bulk.bounds[side][axis] ? [] : `${"xyz"[axis]} = ${formatBriefly(end)}`)),
  );
  const spheres = bulk.outside === null ? "Some spheres" : countOf(bulk.outside, "sphere");
  const lie = bulk.outside === 1 ? "lies" : "lie";
  const framing = find("#show-all", HTMLInputElement).checked ? "" : " The picture holds only the bulk.";
  byId("outside-text").textContent = `${spheres} ${lie} far from the rest, out to ${reaches.join(", ")}.${framing}`;
}

channel.addEventListener("change", () => {
  wanted = channel.value;
  byId("stand-in").textContent = "";
});
