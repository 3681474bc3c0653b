// The part of one version of a set that the picture shows: a box, which leans as the set's cell does. Its axes
// are the normals of its faces.
//
// The camera works in view units, in which the box is centred on zero and its farthest corners lie on the unit sphere, so that
// a molecule in metres and a galaxy in centimetres look alike.
import { facesOf } from "./cell.js";
import { clamp, dot, vector } from "./vector.js";

/** @import { SetInfo } from "/client/index.js" */

const MAX_COORDINATE = 1e100; // The daemon takes no larger number, though a sphere's surface may reach beyond it.
const MARGIN = 0.002; // Keeps a ray's start clear of the outermost spheres.
const MAX_THICKNESS = 0.04;

/** @param {number} value */
const clampCoordinate = (value) => clamp(value, -MAX_COORDINATE, MAX_COORDINATE);

export class Scene {
  /**
   * @param {SetInfo} set
   * @param {number[][]} bounds
   * @param {{ cut?: number, thicken?: number, radius?: number }} settings The first two run from 0 to 1. A `radius`
   *   for the rays takes the place of `thicken`.
   */
  constructor(set, bounds, { cut = 0, thicken = 0, radius }) {
    const [low, high] = bounds.map((corner) => corner.map(clampCoordinate));
    this.set = set;
    this.bounds = bounds;
    this.cut = cut;
    this.name = set.name;
    /** Every query names this one, so that none is answered from another. */
    this.version = set.version;
    this.faces = facesOf(set.cell);
    this.period = this.faces.map(({ period }) => period);
    this.isTilted = Boolean(set.cell && !set.period);
    /** @type {(lengths: number[]) => number[]} From lengths along the normals. */
    const place = (lengths) =>
      vector((axis) =>
        dot(
          lengths,
          this.faces.map(({ step }) => step[axis]),
        ),
      );

    // Any cell of a periodic axis shows it all. This one runs from 0 to L, or from -L/2 to L/2, if the spheres do.
    const [middle, sides] = [vector((axis) => (low[axis] + high[axis]) / 2), vector((axis) => high[axis] - low[axis])];
    this.centre = place(
      this.faces.map(({ normal, period }) =>
        period ? (Math.round((2 * dot(middle, normal)) / period) * period) / 2 : dot(middle, normal),
      ),
    );
    const halves = this.faces.map(({ normal, period }) => (period || dot(sides, normal.map(Math.abs))) / 2);
    const corners = [-1, 0, 1, 2].map((flipped) =>
      place(halves.map((half, axis) => (axis === flipped ? -half : half))),
    );

    /** The length of one view unit. A lone sphere of radius 0 has no size to give it. */
    this.unit = Math.max(...corners.map((corner) => Math.hypot(...corner))) || Math.hypot(...this.centre) || 1;
    /** A bound on the set's coordinates, in view units. */
    this.reach = 1 + Math.max(...[...low, ...high].map(Math.abs)) / this.unit;
    /** Whether they come anywhere near the daemon's largest number. */
    this.isVast = this.reach * this.unit > MAX_COORDINATE / 1e10;

    /** The largest `radius` that the page gives a ray. */
    this.thickest = MAX_THICKNESS * Math.min(this.unit, ...this.period.filter(Boolean));
    /** The `radius` of the picture's rays. */
    this.radius = radius ?? Number((this.thickest * thicken ** 2).toPrecision(2));

    const padding = this.radius / this.unit + MARGIN;
    /** Half the sides of the box before any cut, in view units. */
    this.halves = halves.map((half, axis) => half / this.unit + (this.period[axis] ? 0 : padding));
    this.low = this.halves.map((half) => -half);
    this.high = this.halves.map((half, axis) => (axis === 2 ? half * (1 - 2 * cut) : half));
  }

  /**
   * Half the box's extent along a unit vector.
   * @param {number[]} direction
   */
  halfAlong(direction) {
    return dot(
      this.faces.map(({ step }) => Math.abs(dot(direction, step))),
      this.halves,
    );
  }

  /**
   * Where a line enters and leaves the box, and the axis of the face that it enters by. All in view units.
   * @param {number[]} point
   * @param {number[]} direction
   */
  clip(point, direction) {
    const span = { near: -Infinity, far: Infinity, face: 0 };
    for (let axis = 0; axis < 3; axis++) {
      const { normal } = this.faces[axis];
      const toLow = (this.low[axis] - dot(point, normal)) / dot(direction, normal);
      const toHigh = (this.high[axis] - dot(point, normal)) / dot(direction, normal);
      if (Math.min(toLow, toHigh) > span.near) {
        span.near = Math.min(toLow, toHigh);
        span.face = axis;
      }
      span.far = Math.min(span.far, Math.max(toLow, toHigh));
    }
    return span.near < span.far ? span : null;
  }

  /** @param {number[]} point In view units. */
  toSet(point) {
    return vector((axis) => clampCoordinate(this.centre[axis] + point[axis] * this.unit));
  }

  /** @param {readonly number[]} point In the set's coordinates. */
  toView(point) {
    return vector((axis) => (point[axis] - this.centre[axis]) / this.unit);
  }

  /**
   * A point in the set's coordinates, with only the digits that place it within a hundredth of a pixel.
   * @param {number[]} point In view units.
   * @param {number} pixel Its width in view units.
   */
  toSetBriefly(point, pixel) {
    const error = Math.min(pixel, MARGIN) / 100;
    const digits = Math.min(Math.ceil(Math.log10(this.reach / error)), 17);
    return this.toSet(point).map((value) =>
      Math.abs(value) < error * this.unit ? 0 : Number(value.toPrecision(digits)),
    );
  }
}
