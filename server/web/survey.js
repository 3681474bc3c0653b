// What a sample of a set's spheres tells about it: where its bulk lies, and whether it has anything to show.
import { client } from "./session.js";
import { vector } from "./vector.js";

/** @import { SetInfo } from "/client/index.js" */

/**
 * @typedef {object} Bulk
 * @property {number[][]} bounds
 * @property {number | null} outside How many spheres lie far from it, if all were read.
 */

/**
 * @typedef {object} Survey
 * @property {Bulk | null} bulk Null unless far spheres would shrink the others to a speck.
 * @property {boolean} pointsOnly Whether every radius is 0.
 * @property {string[]} zeros The channels that are 0 throughout, perhaps with `weight`.
 */

const STRETCHES = 8;
const STRETCH_LENGTH = 1024;
const MIN_COUNT = 10; // Fewer spheres have no bulk.
const TAIL = 0.05; // The core leaves out this share of the centres at each end of each axis.
const FAR = 3; // A centre this many of the core's lengths beyond the core is far.
const SPECK = 5; // The bulk is framed if the whole set is this many times as large.
const UNSEEN_MARGIN = 0.1; // Room for the spheres that a sample missed, in the core's lengths.

/** @type {Survey} */
export const NO_SURVEY = { bulk: null, pointsOnly: false, zeros: [] };

/**
 * Reads a small set whole, and of a large one evenly spaced stretches.
 * @param {SetInfo} set
 * @param {AbortSignal} signal
 * @returns {Promise<Survey>}
 */
export async function surveySet(set, signal) {
  if (!set.bounds) return NO_SURVEY;
  const isWhole = set.count <= STRETCHES * STRETCH_LENGTH;
  const spacing = (set.count - STRETCH_LENGTH) / (STRETCHES - 1);
  const stretches = isWhole
    ? [{ limit: set.count }]
    : Array.from({ length: STRETCHES }, (_, i) => ({ offset: Math.floor(i * spacing), limit: STRETCH_LENGTH }));
  // Without If-Match: a frame that suits the next version too is better than none.
  const parts = await Promise.all(stretches.map((stretch) => client().spheres(set.name, { ...stretch, signal })));
  const spheres = parts.flatMap((part) => Array.from(part.ids, (_, i) => part.spheres.subarray(4 * i, 4 * i + 4)));
  const isZero = (/** @type {string} */ name) =>
    parts.every((part) => !(name === "weight" ? part.weights : part.channels[name])?.some(Boolean));
  return {
    bulk: spheres.length < MIN_COUNT ? null : findBulk(spheres, set.bounds, set.period ?? [0, 0, 0], isWhole),
    pointsOnly: spheres.every((sphere) => sphere[3] === 0),
    zeros: ["weight", ...set.channels].filter(isZero),
  };
}

/**
 * @param {Float64Array[]} spheres
 * @param {number[][]} bounds Of the whole set.
 * @param {number[]} period Nothing is far along an axis that repeats.
 * @param {boolean} isWhole Whether these are all of the set's spheres.
 * @returns {Bulk | null}
 */
function findBulk(spheres, [low, high], period, isWhole) {
  const sorted = [0, 1, 2, 3].map((part) => Float64Array.from(spheres, (sphere) => sphere[part]).sort());
  const tail = Math.ceil(TAIL * spheres.length);
  const core = [tail, spheres.length - 1 - tail].map((rank) => vector((axis) => sorted[axis][rank]));
  const sidesOf = (/** @type {number[][]} */ box) => vector((axis) => period[axis] || box[1][axis] - box[0][axis]);
  const length = Math.max(...sidesOf(core)) + 2 * sorted[3][spheres.length >> 1];
  if (!length) return null;

  /** @type {(place: number, axis: number) => boolean} */
  const isNear = (place, axis) =>
    period[axis] > 0 || Math.max(core[0][axis] - place, place - core[1][axis]) <= FAR * length;
  const near = spheres.filter((sphere) => [0, 1, 2].every((axis) => isNear(sphere[axis], axis)));
  const margin = isWhole ? 0 : UNSEEN_MARGIN * length;
  const bounds = [low, high].map((corner, side) =>
    vector((axis) => {
      if (isNear(corner[axis], axis)) return corner[axis];
      const sign = side ? 1 : -1;
      return sign * (Math.max(...near.map((sphere) => sign * sphere[axis] + sphere[3])) + margin);
    }),
  );
  const isSpeck = Math.hypot(...sidesOf([low, high])) > SPECK * Math.hypot(...sidesOf(bounds));
  return isSpeck ? { bounds, outside: isWhole ? spheres.length - near.length : null } : null;
}
