// Probes that the device makes from a short description: grids, and samples of the spheres' surfaces.

/** @import * as T from "./index.js" */

const AXES = [0, 1, 2];

/** @type {(a: T.Vector, b: T.Vector) => number[]} */
const cross = (a, b) => AXES.map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);

/** @type {(vector: T.Vector, length: number) => number[]} */
const withLength = (vector, length) => AXES.map((axis) => (vector[axis] / Math.hypot(...vector)) * length);

/** @implements {T.Grid} */
export class Grid {
  /**
   * @param {T.Vector} origin
   * @param {readonly T.Vector[]} steps
   * @param {readonly number[]} shape
   * @param {T.GridOptions} [options]
   */
  constructor(origin, steps, shape, options) {
    this.origin = origin;
    this.steps = steps;
    this.shape = shape;
    Object.assign(this, options);
  }

  /** @type {typeof T.Grid.box} */
  static box(low, high, shape) {
    if (shape.length !== 3) throw new TypeError("shape must count the cells along x, y and z");
    const sides = AXES.map((axis) => (high[axis] - low[axis]) / shape[axis]);
    const steps = AXES.map((axis) => AXES.map((part) => (part === axis ? sides[axis] : 0)));
    const origin = AXES.map((axis) => low[axis] + sides[axis] / 2);
    return new Grid(origin, steps, shape);
  }

  /** @type {typeof T.Grid.image} */
  static image({ centre, direction, up, width, depth, shape }) {
    if (shape.length !== 2) throw new TypeError("shape must count the rows and the columns");
    if (!(width > 0 && depth > 0 && depth < Infinity))
      throw new TypeError("width and depth must be above 0 and finite");
    const ahead = withLength(direction, 1);
    const across = cross(ahead, withLength(up, 1));
    if (!(Math.hypot(...across) > 1e-6)) throw new TypeError("up and direction must be neither zero nor parallel");
    const [down, right] = [cross(ahead, across), across].map((step) => withLength(step, width / shape[1]));
    const origin = AXES.map(
      (axis) => centre[axis] - (depth * ahead[axis] + (shape[0] - 1) * down[axis] + (shape[1] - 1) * right[axis]) / 2,
    );
    return Object.assign(new Grid(origin, [down, right], shape, { direction }), { depth });
  }
}

/** @implements {T.Surfaces} */
export class Surfaces {
  /**
   * @param {number} samples
   * @param {T.SurfacesOptions} [options]
   */
  constructor(samples, options) {
    this.samples = samples;
    Object.assign(this, options);
  }
}

/**
 * @typedef {object} Made A query with made probes.
 * @property {"grid" | "surfaces"} key
 * @property {T.Grid & T.Surfaces} source What stands under that key in a request.
 * @property {Record<string, any>} options The request's other keys.
 */

/**
 * @param {any} probes
 * @param {Record<string, any>} options
 * @returns {Made | null} Null for arrays of probes.
 */
export function madeProbes(probes, options) {
  const body = "steps" in probes ? { grid: probes } : "samples" in probes ? { surfaces: probes } : probes;
  const key = body.grid ? "grid" : body.surfaces ? "surfaces" : null;
  if (!key) return null;
  const { [key]: described, ...beside } = body;
  const { depth, ...source } = described;
  return { key, source, options: { ...beside, ...options, maxDistance: options.maxDistance ?? depth } };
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
