// The part of a set that the picture shows: a box, to which every ray is clipped.
//
// The camera works in view units, in which the box is centred on zero and its corners lie on the unit sphere, so that
// a molecule in metres and a galaxy in centimetres look alike.
import { clamp, vector } from "./vector.js";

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
   * @param {{ cut: number, thicken: number }} settings Each from 0 to 1.
   */
  constructor(set, bounds, { cut, thicken }) {
    const [low, high] = bounds.map((corner) => corner.map(clampCoordinate));
    this.name = set.name;
    this.period = set.period ?? [0, 0, 0];

    // Any cell of a periodic axis shows it all. This one runs from 0 to L, or from -L/2 to L/2, if the spheres do.
    this.centre = this.period.map((period, axis) => {
      const middle = (low[axis] + high[axis]) / 2;
      return period ? (Math.round((2 * middle) / period) * period) / 2 : middle;
    });
    const halves = this.period.map((period, axis) => (period || high[axis] - low[axis]) / 2);

    /** The length of one view unit. A lone sphere of radius 0 has no size to give it. */
    this.unit = Math.hypot(...halves) || Math.hypot(...this.centre) || 1;
    /** A bound on the set's coordinates, in view units. */
    this.reach = 1 + Math.max(...[...low, ...high].map(Math.abs)) / this.unit;

    const thickest = MAX_THICKNESS * Math.min(this.unit, ...this.period.filter(Boolean));
    /** The `radius` of every ray. */
    this.radius = Number((thickest * thicken ** 2).toPrecision(2));

    const padding = this.radius / this.unit + MARGIN;
    this.high = halves.map((half, axis) => half / this.unit + (this.period[axis] ? 0 : padding));
    this.low = this.high.map((half) => -half);
    this.height = 2 * this.high[2];
    this.high[2] -= cut * this.height;
  }

  /**
   * Where a line enters and leaves the box, and the axis of the face that it enters by. All in view units.
   * @param {number[]} eye Outside the box.
   * @param {number[]} direction
   */
  clip(eye, direction) {
    const span = { near: 0, far: Infinity, face: 0 };
    for (let axis = 0; axis < 3; axis++) {
      const toLow = (this.low[axis] - eye[axis]) / direction[axis];
      const toHigh = (this.high[axis] - eye[axis]) / direction[axis];
      if (Math.min(toLow, toHigh) > span.near) {
        span.near = Math.min(toLow, toHigh);
        span.face = axis;
      }
      span.far = Math.min(span.far, Math.max(toLow, toHigh));
    }
    return span.near < span.far ? span : null;
  }

  /**
   * One of the set's coordinates, from view units.
   * @param {number} value
   * @param {number} axis
   */
  toSet(value, axis) {
    return clampCoordinate(this.centre[axis] + value * this.unit);
  }

  /** @param {readonly number[]} point In the set's coordinates. */
  toView(point) {
    return vector((axis) => (point[axis] - this.centre[axis]) / this.unit);
  }

  /**
   * From a sphere's centre to a point in the sphere or in one of its periodic images, along one axis, in view units.
   * @param {number} centre
   * @param {number} point
   * @param {number} axis
   */
  offset(centre, point, axis) {
    const [direct, period] = [point - centre, this.period[axis]];
    return (period ? direct - period * Math.round(direct / period) : direct) / this.unit;
  }

  /**
   * The significant digits that coordinates need in order to place a ray within a hundredth of a pixel.
   * @param {number} pixel Its width in view units.
   */
  #digitsFor(pixel) {
    return Math.log10((100 * this.reach) / pixel);
  }

  /**
   * A coordinate of the set without the digits that the picture cannot tell apart.
   * @param {number} value
   * @param {number} pixel Its width in view units.
   */
  round(value, pixel) {
    const digits = Math.min(Math.ceil(this.#digitsFor(pixel)), 17);
    return Math.abs(value) < (pixel * this.unit) / 100 ? 0 : Number(value.toPrecision(digits));
  }

  /**
   * Whether float32, with its 7 digits and its exponents up to 38, can carry the picture.
   * @param {number} pixel Its width in view units.
   */
  fitsFloat32(pixel) {
    return this.#digitsFor(pixel) < 7 && Math.abs(Math.log10(this.unit)) < 25;
  }
}
