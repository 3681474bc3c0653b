// Typed arrays to and from the safetensors layout: an 8-byte length, a JSON header, little-endian arrays.
import { isXyz, unpackXyz } from "./arguments.js";

/** @typedef {{ dtype: string, shape: number[], data: ArrayBufferView }} Tensor */
/** @typedef {Float64Array | Float32Array | Uint8Array} Column */

/**
 * @typedef {object} Reply
 * @property {Record<string, string>} metadata
 * @property {Record<string, Column>} columns
 * @property {Record<string, number[]>} rowShapes Each column's axes after the first.
 */

const LENGTH_BYTES = 8;
const ALIGNMENT = 8;

/**
 * Arrays of reals as rows of `width`. Float32Array and Float64Array are sent as they are.
 * @param {string} name
 * @param {import("./index.js").Vectors} values
 * @param {number} [width]
 * @returns {Tensor}
 */
export function realTensor(name, values, width = 1) {
  const isPacked = values instanceof Float32Array || values instanceof Float64Array;
  const data = isPacked ? values : flatten(name, isXyz(values) ? [values] : values, width);
  if (data.length % width !== 0) throw new TypeError(`${name} has ${data.length} numbers, not rows of ${width}`);
  const shape = width === 1 ? [data.length] : [data.length / width, width];
  return { dtype: data instanceof Float32Array ? "F32" : "F64", shape, data };
}

/**
 * @param {string} name
 * @param {readonly unknown[]} values
 * @param {number} width
 */
function flatten(name, values, width) {
  const rowLength = typeof requireArray(name, values)[0] === "object" ? width : 1;
  const data = new Float64Array(values.length * rowLength);
  for (let i = 0; i < values.length; i++) {
    const row = /** @type {number[]} */ (rowLength === 1 ? [values[i]] : unpackXyz(values[i]));
    if (row?.length !== rowLength || !row.every((value) => typeof value === "number")) {
      throw new TypeError(`${name}[${i}] must be ${rowLength === 1 ? "a number" : `${width} numbers`}`);
    }
    data.set(row, i * rowLength);
  }
  return data;
}

/**
 * @param {string} name
 * @param {import("./index.js").Integers} values
 * @param {(value: number) => number} [convert]
 * @returns {Tensor}
 */
export function integerTensor(name, values, convert = (value) => value) {
  const data = new BigInt64Array(requireArray(name, values).length);
  for (let i = 0; i < data.length; i++) {
    const value = typeof values[i] === "bigint" ? Number(values[i]) : values[i];
    if (!Number.isSafeInteger(value)) throw new TypeError(`${name}[${i}] must be an integer below 2^53`);
    data[i] = BigInt(convert(/** @type {number} */ (value)));
  }
  return { dtype: "I64", shape: [data.length], data };
}

/**
 * @template T
 * @param {string} name
 * @param {T} values
 */
function requireArray(name, values) {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) throw new TypeError(`${name} must be an array`);
  return values;
}

/** @param {[string, Tensor][]} tensors By name. */
export function encodeTensors(tensors) {
  // Eight-byte elements go first, which aligns every tensor without gaps.
  const ordered = [...tensors].sort(([, a], [, b]) => Number(a.dtype === "F32") - Number(b.dtype === "F32"));
  let size = 0;
  const entries = ordered.map(([name, { dtype, shape, data }]) => {
    size += data.byteLength;
    return [name, { dtype, shape, data_offsets: [size - data.byteLength, size] }];
  });
  const json = JSON.stringify(Object.fromEntries(entries));
  const header = new TextEncoder().encode(json.padEnd(Math.ceil(json.length / ALIGNMENT) * ALIGNMENT));

  const body = new Uint8Array(LENGTH_BYTES + header.length + size);
  new DataView(body.buffer).setBigUint64(0, BigInt(header.length), true);
  let offset = LENGTH_BYTES;
  for (const data of [header, ...ordered.map(([, tensor]) => tensor.data)]) {
    body.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), offset);
    offset += data.byteLength;
  }
  return body;
}

/**
 * The daemon's 64-bit integers are all below 2^53, so doubles hold them exactly and spare the caller BigInts. Converts
 * in place.
 * @param {Int32Array} halves
 */
function integersAsDoubles(halves) {
  const doubles = new Float64Array(halves.buffer, halves.byteOffset, halves.length / 2);
  for (let i = 0; i < doubles.length; i++) doubles[i] = halves[2 * i + 1] * 2 ** 32 + (halves[2 * i] >>> 0);
  return doubles;
}

/** @type {Record<string, (buffer: ArrayBuffer, offset: number, length: number) => Column>} */
const COLUMN_READERS = {
  F64: (buffer, offset, length) => new Float64Array(buffer, offset, length),
  F32: (buffer, offset, length) => new Float32Array(buffer, offset, length),
  I64: (buffer, offset, length) => integersAsDoubles(new Int32Array(buffer, offset, 2 * length)),
  BOOL: (buffer, offset, length) => new Uint8Array(buffer, offset, length),
};

/**
 * Reads a reply of the daemon. The columns are views of `buffer`.
 * @param {ArrayBuffer} buffer
 */
export function decodeTensors(buffer) {
  const headerSize = Number(new DataView(buffer).getBigUint64(0, true));
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, LENGTH_BYTES, headerSize)));
  /** @type {Reply} */
  const decoded = { metadata: header.__metadata__, columns: {}, rowShapes: {} };
  delete header.__metadata__;
  for (const [name, { dtype, shape, data_offsets: span }] of Object.entries(header)) {
    const length = shape.reduce((/** @type {number} */ a, /** @type {number} */ b) => a * b);
    decoded.columns[name] = COLUMN_READERS[dtype](buffer, LENGTH_BYTES + headerSize + span[0], length);
    decoded.rowShapes[name] = shape.slice(1);
  }
  return decoded;
}
