// The forms in which users may give vectors and options.

/** @import * as T from "./index.js" */

/**
 * Whether this is an object such as three.js's Vector3 or a DOMPoint.
 * @param {any} value
 * @returns {value is T.Xyz}
 */
export const isXyz = (value) => ["x", "y", "z"].every((axis) => typeof value?.[axis] === "number");

/**
 * Gives an array for `{ x, y, z }`, and anything else as it is.
 * @template Other
 * @param {T.Xyz | Other} value
 * @returns {number[] | Exclude<Other, T.Xyz>}
 */
export const unpackXyz = (value) =>
  isXyz(value) ? [value.x, value.y, value.z] : /** @type {Exclude<Other, T.Xyz>} */ (value);

/**
 * A copy of a vector, which later changes to the original leave alone.
 * @param {string} name
 * @param {T.Vector} value
 */
export function vectorOf(name, value) {
  const parts = Array.from(unpackXyz(value) ?? [], (part) => /** @type {number} */ (part));
  if (parts.length !== 3 || !parts.every(Number.isFinite)) {
    throw new TypeError(`${name} must be three finite numbers, as [x, y, z] or { x, y, z }`);
  }
  return parts;
}

/**
 * For options that the daemon never sees, and so cannot refuse.
 * @param {string} taker
 * @param {unknown} options
 * @param {string[]} known
 */
export function refuseUnknown(taker, options, known) {
  const takes = `it takes { ${known.join(", ")} }`;
  if (typeof options !== "object" || options === null) throw new TypeError(`${taker} needs an object: ${takes}`);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${taker} has no option "${unknown}": ${takes}`);
}
