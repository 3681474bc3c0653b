// Grids of probes, which the device makes from a short description, and the usual ways to lay one out.
import { refuseUnknown, unpackXyz, vectorOf } from "./arguments.js";

/** @import * as T from "./index.js" */

const AXES = [0, 1, 2];

/** @type {(a: number[], b: number[]) => number[]} */
const cross = (a, b) => AXES.map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);

/** @type {(vector: number[], length: number) => number[]} */
const withLength = (vector, length) => vector.map((part) => (part / Math.hypot(...vector)) * length);

/** @type {(name: string, value: T.Vector | number) => number[]} */
const cornerOf = (name, value) => vectorOf(name, typeof value === "number" ? [value, value, value] : value);

/**
 * @param {T.Shape} shape
 * @param {string[]} axes
 */
function countsOf(shape, axes) {
  const counts = typeof shape === "number" ? axes.map(() => shape) : Array.from(shape ?? []);
  if (counts.length !== axes.length || !counts.every((count) => Number.isInteger(count) && count >= 1)) {
    throw new TypeError(`shape must be one whole number from 1 up, or one for each of ${axes.join(", ")}`);
  }
  return counts;
}

/**
 * The steps down and to the right between square pixels, as seen along `ahead`.
 * @param {number[]} ahead
 * @param {T.Vector} up
 * @param {number} side
 */
function pixelSteps(ahead, up, side) {
  const right = cross(withLength(ahead, 1), withLength(vectorOf("up", up), 1));
  if (!(Math.hypot(...right) > 1e-6)) {
    throw new TypeError("up and the direction of view must be neither zero nor parallel");
  }
  return [cross(withLength(ahead, 1), right), right].map((step) => withLength(step, side));
}

/**
 * The first point of a grid whose middle is `centre`.
 * @param {readonly number[]} centre
 * @param {readonly number[][]} steps
 * @param {readonly number[]} shape
 */
export const originAround = (centre, steps, shape) =>
  AXES.map((axis) => steps.reduce((place, step, i) => place - ((shape[i] - 1) / 2) * step[axis], centre[axis]));

/** @implements {T.Grid} */
export class Grid {
  /**
   * @param {T.Vector} origin
   * @param {readonly T.Vector[]} steps
   * @param {T.Shape} shape
   * @param {T.GridOptions} [options]
   */
  constructor(origin, steps, shape, options = {}) {
    refuseUnknown("Grid", options, ["direction", "eye", "depth", "first", "count"]);
    this.origin = vectorOf("origin", origin);
    this.steps = steps.map((step, i) => vectorOf(`steps[${i}]`, step));
    this.shape = typeof shape === "number" ? steps.map(() => shape) : Array.from(shape);
    Object.assign(this, Object.fromEntries(Object.entries(options).map(([key, value]) => [key, unpackXyz(value)])));
  }

  /** @type {typeof T.Grid.box} */
  static box(low, high, shape) {
    const [start, end] = [cornerOf("low", low), cornerOf("high", high)];
    const counts = countsOf(shape, ["x", "y", "z"]);
    const sides = AXES.map((axis) => (end[axis] - start[axis]) / counts[axis]);
    const steps = AXES.map((axis) => AXES.map((part) => (part === axis ? sides[axis] : 0)));
    const origin = AXES.map((axis) => start[axis] + sides[axis] / 2);
    return Object.assign(new Grid(origin, steps, counts), { sampling: /** @type {const} */ ("area") });
  }

  /** @type {typeof T.Grid.image} */
  static image(options) {
    refuseUnknown("Grid.image", options, ["centre", "direction", "up", "width", "depth", "shape"]);
    const { up, width, depth } = options;
    if (!(width > 0 && width < Infinity && depth >= 0 && depth < Infinity)) {
      throw new TypeError("width must be above 0 and depth 0 or more, both finite");
    }
    const [centre, direction] = [cornerOf("centre", options.centre), vectorOf("direction", options.direction)];
    const shape = countsOf(options.shape, ["rows", "columns"]);
    const steps = pixelSteps(direction, up, width / shape[1]);
    const front = withLength(direction, depth / 2).map((part, axis) => centre[axis] - part);
    const grid = new Grid(originAround(front, steps, shape), steps, shape, { direction, depth });
    return Object.assign(grid, { centre, sampling: /** @type {const} */ ("area") });
  }

  /** @type {typeof T.Grid.camera} */
  static camera(options) {
    refuseUnknown("Grid.camera", options, ["eye", "target", "up", "fov", "shape"]);
    const { up = [0, 0, 1], fov } = options;
    if (!(fov > 0 && fov < 180)) throw new TypeError("fov must be an angle in degrees, above 0 and below 180");
    const [eye, target] = [vectorOf("eye", options.eye), vectorOf("target", options.target)];
    const ahead = AXES.map((axis) => target[axis] - eye[axis]);
    if (!ahead.some(Boolean)) throw new TypeError("eye and target must differ");
    const shape = countsOf(options.shape, ["rows", "columns"]);
    const height = 2 * Math.hypot(...ahead) * Math.tan((fov * Math.PI) / 360);
    const steps = pixelSteps(ahead, up, height / shape[0]);
    return new Grid(originAround(target, steps, shape), steps, shape, { eye });
  }

  get pixelArea() {
    if (this.steps.length !== 2) throw new TypeError(`only a grid of two steps has pixels`);
    return Math.hypot(...cross(this.steps[0], this.steps[1]));
  }
}
