// The choices around the picture that depend on the set, and the remarks on what the picture leaves out or stands in for.
import { byId, changeDetector, countOf, find, formatBriefly } from "./dom.js";
import { MAP_KINDS } from "./maps.js";

/** @import { Profile, SetInfo } from "/client/index.js" */
/** @import { MapChoice } from "./maps.js" */
/** @import { Bulk } from "./survey.js" */

const [channel, absorption, kernel] = ["#channel", "#absorption", "#kernel"].map((id) => find(id, HTMLSelectElement));
const haveChannelsChanged = changeDetector();

/** Each list of channels, with the one that the user last chose in it, which is taken whenever the set has it. */
const pickers = [
  { list: channel, wanted: "weight", remark: byId("stand-in"), outcome: "the map shows the weight" },
  { list: absorption, wanted: "weight", remark: byId("absorption-stand-in"), outcome: "the weight absorbs" },
];

/** @returns {MapChoice | null} Null for the view of spheres. */
export function chosenMap() {
  const kind = MAP_KINDS[find("#views :checked", HTMLInputElement).value];
  const profile = /** @type {Profile} */ (kernel.value);
  return kind ? { kind, channel: channel.value, absorption: absorption.value, profile } : null;
}

/**
 * @param {SetInfo | undefined} set
 * @param {boolean} isSame Whether it is another version of the set before.
 */
export function offerChannels(set, isSame) {
  const names = ["weight", ...(set?.channels ?? [])];
  const haveChanged = haveChannelsChanged(names);
  for (const picker of pickers) {
    if (!isSame && picker.remark.textContent) picker.wanted = "weight"; // The user has been told, and moves on.
    const { list, wanted, remark, outcome } = picker;
    const isMissing = set !== undefined && !names.includes(wanted);
    remark.textContent = isMissing ? `This set has no channel ${wanted}, so ${outcome}.` : "";
    // An open list would close.
    if (haveChanged) list.replaceChildren(...names.map((name) => new Option(name, name, false, name === wanted)));
  }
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

for (const picker of pickers) {
  picker.list.addEventListener("change", () => {
    picker.wanted = picker.list.value;
    picker.remark.textContent = "";
  });
}
