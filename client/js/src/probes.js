// The probes of a query: arrays that are sent, or a description from which the device makes them.
import { isXyz, refuseUnknown } from "./arguments.js";
import { originAround } from "./grid.js";
import { sizeOf } from "./results.js";

/** @import * as T from "./index.js" */

/** The modes that give a mean over each pixel or cell, unless the query says otherwise. */
const MEAN_MODES = new Set(["sum", "transfer", "spectrum"]);

/** These may stand beside the probes or among the options, as one value for all queries or as one for each. */
const PER_QUERY = ["radius", "exclude", "minDistance", "maxDistance"];

/** @param {unknown} value */
const isOneValue = (value) => typeof value === "number" || typeof value === "bigint";

/** @implements {T.Surfaces} */
export class Surfaces {
  /**
   * @param {number} samples
   * @param {T.SurfacesOptions} [options]
   */
  constructor(samples, options = {}) {
    refuseUnknown("Surfaces", options, ["offset", "seed", "first", "count"]);
    this.samples = samples;
    Object.assign(this, options);
  }
}

/** @param {any} rows Of x, y and z, in any of their forms. */
const rowCount = (rows) => (isXyz(rows) ? 1 : typeof rows?.[0] === "number" ? rows.length / 3 : (rows?.length ?? 0));

/**
 * Sorts a query with sent probes into the arrays of its body and the options of its URL.
 * @param {Record<string, any>} probes
 * @param {Record<string, any>} given The options.
 */
export function sentProbes(probes, given) {
  const [arrays, options] = [{ ...probes }, { ...given }];
  for (const key of PER_QUERY) {
    const value = arrays[key] ?? options[key];
    if (value === undefined || value === null) continue;
    // A ray's own range wins over the option.
    if (!key.endsWith("Distance") && (arrays[key] ?? null) !== null && (options[key] ?? null) !== null) {
      throw new TypeError(`${key} is both beside the probes and among the options: give it once`);
    }
    [arrays[key], options[key]] = isOneValue(value) ? [undefined, value] : [value, undefined];
  }
  if (isOneValue(options.exclude)) {
    const counts = [arrays.points, arrays.origins, arrays.directions, arrays.ends].filter(Boolean).map(rowCount);
    arrays.exclude = Array(Math.floor(counts.find((count) => count !== 1) ?? 1)).fill(options.exclude);
    delete options.exclude;
  }
  return { arrays, options };
}

/**
 * @typedef {object} Made A query with made probes.
 * @property {"grid" | "surfaces"} key
 * @property {T.GridDescription & T.Surfaces & { shape: number[] }} source What stands under that key in a request.
 * @property {Record<string, any>} options The request's other keys.
 */

/**
 * @param {"rays" | "points"} kind
 * @param {any} probes
 * @param {Record<string, any>} given The options.
 * @returns {Made | null} Null for arrays of probes.
 */
export function madeProbes(kind, probes, given) {
  const body = "steps" in probes ? { grid: probes } : "samples" in probes ? { surfaces: probes } : probes;
  const key = body.grid ? "grid" : body.surfaces ? "surfaces" : null;
  if (!key) return null;
  const { [key]: described, ...beside } = body;
  const { depth, centre, sampling, ...source } = described;
  const options = {
    ...beside,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };

  if (kind === "rays" && options.mode !== "paths") options.maxDistance ??= depth;
  if (kind === "points" && centre) {
    source.origin = originAround(centre, source.steps, source.shape);
    delete source.direction;
  }
  if (allowsMeans(kind, source, options)) options.sampling ??= sampling;
  if (key === "grid" && isOneValue(options.exclude)) {
    options.exclude = Array(source.count ?? sizeOf(source.shape) - (source.first ?? 0)).fill(options.exclude);
  }
  return { key, source, options };
}

/**
 * @param {"rays" | "points"} kind
 * @param {Made["source"]} source
 * @param {Made["options"]} options
 */
function allowsMeans(kind, source, { mode, radius }) {
  const hasExtent = source.steps?.length === (kind === "rays" ? 2 : 3) && !source.eye;
  return MEAN_MODES.has(mode) && isOneValue(radius ?? 0) && hasExtent;
}

/**
 * The axes along which the results of made probes lie: those of a whole grid, less what `group` has added up.
 * @param {Made} made
 * @param {number} length The number of results.
 */
export function shapeOf({ key, source, options }, length) {
  if (key !== "grid" || (source.first ?? source.count ?? null) !== null) return [length];
  let left = options.group ?? 1;
  const shape = [...source.shape];
  while (left > 1 && shape.length > 1 && left % shape[shape.length - 1] === 0) left /= Number(shape.pop());
  const last = Number(shape.pop()) / left;
  return Number.isInteger(last) ? [...shape, last] : [length];
}
