// The daemon's binary replies as the objects that the client returns.
import { CHANNEL_PREFIX } from "./wire.js";

/** @import { Column, Reply } from "./tensors.js" */
/** @import * as T from "./index.js" */

/** @param {readonly number[]} shape */
export const sizeOf = (shape) => shape.reduce((size, length) => size * Number(length), 1);

/**
 * @param {Reply} reply
 * @returns {any}
 */
export function storedSpheres({ metadata, columns }) {
  const period = JSON.parse(metadata.period ?? "null");
  /** @type {Record<string, any>} */
  const stored = { set: metadata.set, version: Number(metadata.version), period, channels: {} };
  for (const [name, column] of Object.entries(columns)) {
    if (name.startsWith(CHANNEL_PREFIX)) stored.channels[name.slice(CHANNEL_PREFIX.length)] = column;
    else stored[name] = column;
  }
  return stored;
}

/**
 * @param {Reply[]} replies To consecutive stretches of the probes.
 * @param {(length: number) => number[]} [arrange] Gives the axes along which that many results lie.
 * @returns {any}
 */
export function joinResults(replies, arrange = (length) => [length]) {
  const [{ metadata, rowShapes }] = replies;
  const columns = Object.fromEntries(Object.keys(rowShapes).map((name) => [name, joinColumn(name, replies)]));
  const timings = replies.map((reply) => JSON.parse(reply.metadata.timing_ms));
  const head = {
    set: metadata.set,
    version: Number(metadata.version),
    queryId: Number(metadata.query_id),
    method: metadata.method,
    timingMs: Object.fromEntries(
      Object.keys(timings[0]).map((stage) => [stage, timings.reduce((sum, timing) => sum + timing[stage], 0)]),
    ),
    ...columns,
  };
  if (columns.offsets) return { ...head, ...listAccess(columns, rowShapes, arrange(columns.offsets.length - 1)) };

  const [[name, column]] = Object.entries(columns);
  const shape = arrange(column.length / sizeOf(rowShapes[name]));
  const areProbes = "points" in columns || "origins" in columns;
  return areProbes ? { ...head, shape } : withValueAccess(head, column, [...shape, ...rowShapes[name]]);
}

/**
 * @param {string} name
 * @param {Reply[]} replies
 */
function joinColumn(name, replies) {
  const parts = replies.map((reply) => reply.columns[name]);
  if (parts.length === 1) return parts[0];
  const shared = Number(name === "offsets"); // Each part's first offset is the last of the part before.
  const Type = /** @type {new (length: number) => Column} */ (parts[0].constructor);
  const joined = new Type(parts.reduce((length, part) => length + part.length - shared, shared));
  let start = 0;
  for (const part of parts) {
    const base = joined[start];
    joined.set(shared ? part.map((offset) => base + offset) : part, start);
    start += part.length - shared;
  }
  return joined;
}

/**
 * The number of a place among those of its leading axes. A negative index counts from the end.
 * @param {number[]} index
 * @param {number[]} shape
 */
function flatIndex(index, shape) {
  if (!index.every((i, axis) => Number.isInteger(i) && -shape[axis] <= i && i < shape[axis])) {
    throw new RangeError(`there is no result [${index}] in the shape [${shape}]`);
  }
  return index.reduce((flat, i, axis) => flat * shape[axis] + (i < 0 ? i + shape[axis] : i), 0);
}

/**
 * @param {Column} column
 * @param {number[]} shape
 * @param {number} place Of a block of that shape, among such blocks in the column.
 * @returns {T.Nested}
 */
function nested(column, [length, ...inner], place) {
  if (length === undefined) return column[place];
  return Array.from({ length }, (_, i) => nested(column, inner, place * length + i));
}

/**
 * `at` is not enumerable, so that the result can be cloned or posted to a worker.
 * @param {object} head
 * @param {Column} column
 * @param {number[]} shape
 */
function withValueAccess(head, column, shape) {
  const at = (/** @type {number[]} */ ...index) => nested(column, shape.slice(index.length), flatIndex(index, shape));
  return Object.defineProperty({ ...head, shape }, "at", { value: at });
}

/**
 * @param {Record<string, Column>} columns
 * @param {Record<string, number[]>} rowShapes
 * @param {number[]} shape
 */
function listAccess({ offsets, ...fields }, rowShapes, shape) {
  const length = offsets.length - 1;

  const rowAsObject = (/** @type {number} */ row) =>
    Object.fromEntries(Object.entries(fields).map(([name, column]) => [name, nested(column, rowShapes[name], row)]));

  const at = (/** @type {number[]} */ ...index) => {
    const query = flatIndex(index, index.length === 1 ? [length] : shape);
    return Array.from({ length: offsets[query + 1] - offsets[query] }, (_, i) => rowAsObject(offsets[query] + i));
  };

  return { shape, length, at };
}
