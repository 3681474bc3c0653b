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
  const [period, cell] = [metadata.period, metadata.cell].map((text) => JSON.parse(text ?? "null"));
  /** @type {Record<string, any>} */
  const stored = { set: metadata.set, version: Number(metadata.version), period, cell, channels: {} };
  for (const [name, column] of Object.entries(columns)) {
    if (name.startsWith(CHANNEL_PREFIX)) stored.channels[name.slice(CHANNEL_PREFIX.length)] = column;
    else stored[name] = column;
  }
  return withMethods(stored, {});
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
  if (columns.absorbed) return revive({ ...head, shape: [columns.absorbed.length] });
  if (columns.offsets) {
    const length = columns.offsets.length - 1;
    return revive({ ...head, shape: arrange(length), length });
  }
  const [[name, column]] = Object.entries(columns);
  const shape = arrange(column.length / sizeOf(rowShapes[name]));
  return revive({ ...head, shape: hasRecords(columns) ? shape : [...shape, ...rowShapes[name]] });
}

/**
 * Adds the counts of `part` to those of `total`, and returns what is left of it: no rows, and its metadata.
 * @param {Reply} total
 * @param {Reply} part
 * @returns {Reply}
 */
export function addTally(total, part) {
  const columns = Object.entries(part.columns).map(([name, counts]) => {
    counts.forEach((count, i) => (total.columns[name][i] += count));
    return [name, counts.slice(0, 0)];
  });
  return { ...part, columns: Object.fromEntries(columns) };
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
 * @param {ArrayLike<number>} column
 * @param {number[]} shape
 * @param {number} place Of a block of that shape, among such blocks in the column.
 * @returns {T.Nested}
 */
function nested(column, [length, ...inner], place) {
  if (length === undefined) return column[place];
  return Array.from({ length }, (_, i) => nested(column, inner, place * length + i));
}

/**
 * Whether each query has a record of several columns, which share only the leading axes.
 * @param {object} result
 */
const hasRecords = (result) => ["points", "origins", "transmission", ...PATH_FIELDS].some((name) => name in result);

const PATH_FIELDS = ["fate", "id", "bounces", "distance", "position", "direction"];

/** A tally has these beside the columns that its items come from. */
const OTHER_FATES = new Set(["escaped", "unfinished", "buried"]);

/** These have a list in each row, even of one number. */
const BANDED = new Set(["transmission", "intensity"]);

/**
 * A result's columns, which after a trip through JSON are plain arrays.
 * @param {object} result
 * @returns {[string, Column][]}
 */
const columnsOf = (result) =>
  Object.entries(result).filter(
    ([name, value]) => name !== "shape" && name !== "offsets" && (Array.isArray(value) || ArrayBuffer.isView(value)),
  );

/**
 * One row of each column, by the column's name.
 * @param {[string, Column][]} columns
 * @param {number} rows How many each has.
 * @param {number} row
 */
const rowOf = (columns, rows, row) =>
  Object.fromEntries(
    columns.map(([name, column]) => [
      name,
      nested(column, column.length > rows || BANDED.has(name) ? [column.length / rows] : [], row),
    ]),
  );

/**
 * @param {any} value
 * @returns {any} The same, with plain arrays for typed ones.
 */
function plain(value) {
  if (ArrayBuffer.isView(value)) return Array.from(/** @type {Column} */ (value));
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, plain(each)]));
}

/**
 * The methods are not enumerable, so that the result can be cloned or posted to a worker.
 * @param {object} data
 * @param {Record<string | symbol, Function>} methods
 */
function withMethods(data, methods) {
  /** @type {typeof methods} */
  const all = { ...methods, toJSON: () => plain(data) };
  for (const key of Reflect.ownKeys(all)) Object.defineProperty(data, key, { value: all[key], configurable: true });
  return data;
}

/**
 * The methods of a result that has an item for each query.
 * @param {number[]} shape
 * @param {(query: number) => unknown} itemOf
 */
function itemAccess(shape, itemOf) {
  const length = sizeOf(shape);
  return {
    at: (/** @type {number[]} */ ...index) => itemOf(flatIndex(index, index.length === 1 ? [length] : shape)),
    *[Symbol.iterator]() {
      for (let query = 0; query < length; query++) yield itemOf(query);
    },
  };
}

/**
 * Gives the data of a query's result their methods.
 * @param {any} data
 * @returns {any}
 */
export function revive(data) {
  if (!Array.isArray(data?.shape)) throw new TypeError("revive takes a copy of the result of rays or points");
  const { shape, offsets } = data;
  // JSON has null for infinity.
  if (Array.isArray(data.depth)) data.depth = data.depth.map((/** @type {number?} */ depth) => depth ?? Infinity);
  const columns = columnsOf(data).filter(([name]) => !OTHER_FATES.has(name));
  if (offsets) {
    const listOf = (/** @type {number} */ query) =>
      Array.from({ length: offsets[query + 1] - offsets[query] }, (_, i) =>
        rowOf(columns, offsets.at(-1), offsets[query] + i),
      );
    return withMethods(data, itemAccess(shape, listOf));
  }
  if (hasRecords(data)) {
    const recordOf = (/** @type {number} */ query) => rowOf(columns, sizeOf(shape), query);
    return withMethods(data, itemAccess(shape, recordOf));
  }
  const [[, column]] = columns;
  return withMethods(data, {
    at: (/** @type {number[]} */ ...index) => nested(column, shape.slice(index.length), flatIndex(index, shape)),
    [Symbol.iterator]: () => column.values(),
  });
}
