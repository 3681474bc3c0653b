// The client's arguments and results to and from the daemon's names and bodies.
import { decodeTensors, encodeTensors, integerTensor, realTensor } from "./tensors.js";

/** @import { Column } from "./tensors.js" */

const INTEGER_TENSORS = new Set(["ids", "layers", "delete", "exclude"]);

/** @type {Record<string, number | undefined>} */
const ROW_WIDTHS = { spheres: 4, origins: 3, directions: 3, ends: 3, points: 3 };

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
 * Lists come out comma-separated.
 * @param {object} options
 */
export function encodeParameters(options) {
  return new URLSearchParams(wireEntries(options)).toString();
}

/** @param {object} arrays */
export function encodeArrays(arrays) {
  if (Array.isArray(arrays) || ArrayBuffer.isView(arrays)) {
    throw new TypeError("arrays go in an object that names them: { spheres }, { origins, directions } or { points }");
  }
  return encodeTensors(
    wireEntries(arrays).map(([name, values]) => [
      name,
      INTEGER_TENSORS.has(name) ? integerTensor(name, values) : realTensor(name, values, ROW_WIDTHS[name]),
    ]),
  );
}

/**
 * @param {ArrayBuffer} buffer
 * @returns {any}
 */
export function decodeSpheres(buffer) {
  const { metadata, columns } = decodeTensors(buffer);
  return { set: metadata.set, version: Number(metadata.version), ...columns };
}

/**
 * @param {ArrayBuffer} buffer
 * @returns {any}
 */
export function decodeResults(buffer) {
  const { metadata, columns, widths } = decodeTensors(buffer);
  return {
    set: metadata.set,
    version: Number(metadata.version),
    queryId: Number(metadata.query_id),
    method: metadata.method,
    timingMs: JSON.parse(metadata.timing_ms),
    ...columns,
    ...("offsets" in columns && listAccess(columns, widths)),
  };
}

/**
 * @param {Record<string, Column>} columns
 * @param {Record<string, number>} widths
 */
function listAccess({ offsets, ...fields }, widths) {
  const length = offsets.length - 1;

  const rowAsObject = (/** @type {number} */ row) =>
    Object.fromEntries(
      Object.entries(fields).map(([name, column]) => {
        const width = widths[name];
        return [name, width === 1 ? column[row] : [...column.subarray(row * width, (row + 1) * width)]];
      }),
    );

  const at = (/** @type {number} */ query) => {
    const index = query < 0 ? query + length : query;
    const count = offsets[index + 1] - offsets[index];
    if (Number.isNaN(count)) throw new RangeError(`there is no query ${query} in a batch of ${length}`);
    return Array.from({ length: count }, (_, i) => rowAsObject(offsets[index] + i));
  };

  return { length, at };
}
