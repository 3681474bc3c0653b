// The client's arguments in the daemon's names and bodies.
import { isXyz, unpackXyz } from "./arguments.js";
import { encodeTensors, integerTensor, realTensor } from "./tensors.js";

/** @import { Tensor } from "./tensors.js" */

export const CHANNEL_PREFIX = "channels.";

const INTEGER_TENSORS = new Set(["ids", "delete", "exclude"]);

/** @type {Record<string, number | undefined>} */
const ROW_WIDTHS = { spheres: 4, origins: 3, directions: 3, ends: 3, points: 3 };

/**
 * JavaScript's bitwise operators give signed numbers, so `1 << 31` and `~0` are negative.
 * @param {number} mask
 */
const unsigned = (mask) => (mask < 0 && Number(mask) === (Number(mask) | 0) ? Number(mask) >>> 0 : mask);

/**
 * The entries that have a value, with keys as the daemon spells them. Unknown keys stay, for the daemon to refuse.
 * @param {object} object
 * @returns {[string, any][]}
 */
function wireEntries(object) {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => [key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), value]);
}

/**
 * @param {object} object
 * @returns {any}
 */
export function camelCaseKeys(object) {
  const camelCase = (/** @type {string} */ key) => key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [camelCase(key), value]));
}

/**
 * A query's options, with JavaScript's ways to say "no bound" and "these bits" turned into the daemon's.
 * @param {Record<string, any>} options
 */
export function queryOptions({ maxDistance, limit, layers, ...others }) {
  return {
    ...others,
    maxDistance: maxDistance === Infinity ? undefined : maxDistance,
    limit: limit === Infinity ? Number.MAX_SAFE_INTEGER : limit,
    layers: unsigned(layers),
  };
}

/** @param {any} value Lists come out comma-separated, and an object as a list of `key:value`. */
function parameterText(value) {
  if (value instanceof Date) return value.toISOString();
  if (typeof value !== "object" || Symbol.iterator in value) return String(value);
  return String(Object.entries(value).map((pair) => pair.join(":")));
}

/** @param {object} options */
export function encodeParameters(options) {
  return new URLSearchParams(wireEntries(options).map(([key, value]) => [key, parameterText(value)])).toString();
}

/** @param {object} body It may hold typed arrays, BigInts and vectors as `{ x, y, z }`. */
export function encodeJson(body) {
  return JSON.stringify(body, (_, value) => {
    if (ArrayBuffer.isView(value)) return Array.from(/** @type {Float64Array} */ (value));
    if (typeof value === "bigint") return Number(value);
    if (isXyz(value)) return unpackXyz(value);
    return value && typeof value === "object" && !Array.isArray(value) ? Object.fromEntries(wireEntries(value)) : value;
  });
}

/**
 * @param {[string, any]} entry
 * @returns {[string, Tensor][]}
 */
function tensorsOf([name, values]) {
  if (name === "layers") return [[name, integerTensor(name, values, unsigned)]];
  if (INTEGER_TENSORS.has(name)) return [[name, integerTensor(name, values)]];
  if (name !== "channels") return [[name, realTensor(name, values, ROW_WIDTHS[name])]];
  if (typeof values !== "object" || Symbol.iterator in values) {
    throw new TypeError("channels must be an object with an array for each name");
  }
  return Object.entries(values).flatMap(([channel, column]) => tensorsOf([CHANNEL_PREFIX + channel, column]));
}

/** @param {object} arrays */
export function requireNamed(arrays) {
  if (isXyz(arrays) || Array.isArray(arrays) || ArrayBuffer.isView(arrays)) {
    throw new TypeError("arrays go in an object that names them: { spheres }, { origins, directions } or { points }");
  }
}

/**
 * Turns `centres` into `spheres`. They have a key of their own, since a flat array does not tell how wide its rows are.
 * @param {any} arrays
 * @param {number | undefined} radius
 * @param {number | undefined} neighbours
 */
export function withRadii(arrays, radius, neighbours) {
  requireNamed(arrays);
  const { centres, ...others } = arrays;
  if (centres === undefined && radius === undefined) return arrays;
  if (centres === undefined || others.spheres || (radius === undefined) === (neighbours === undefined)) {
    throw new TypeError("give either { spheres }, or { centres } with one of the options radius and neighbours");
  }
  const data = /** @type {Float32Array | Float64Array} */ (realTensor("centres", centres, 3).data);
  const spheres = new Float64Array((data.length / 3) * 4).fill(radius ?? 0);
  for (let index = 0; index < data.length; index++) spheres[index + Math.floor(index / 3)] = data[index];
  return { spheres, ...others };
}

/** @param {object} arrays */
export function encodeArrays(arrays) {
  requireNamed(arrays);
  return encodeTensors(wireEntries(arrays).flatMap(tensorsOf));
}

/**
 * A header carries bytes, one in each character.
 * @param {string} text
 */
export const headerText = (text) => String.fromCharCode(...new TextEncoder().encode(text));
