// A camera that orbits a scene, with z up, in view units. A camera never changes: moving it gives another.
//
// A place on the screen is (x, y) from the middle, with y down, and the shorter side runs from -1 to 1.
import { clamp, dot, vector } from "./vector.js";

export const EYE_DISTANCE = 4;

const FITTING_SPREAD = 0.265; // The tangent of half the field of view that just holds the unit sphere.

export class Camera {
  constructor({ yaw = -0.95, pitch = 0.42, spread = FITTING_SPREAD, target = [0, 0, 0] } = {}) {
    this.yaw = yaw;
    this.pitch = pitch;
    this.spread = spread;
    this.target = target;
    this.back = [Math.cos(yaw) * Math.cos(pitch), Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch)];
    this.right = [-Math.sin(yaw), Math.cos(yaw), 0];
    this.down = [Math.cos(yaw) * Math.sin(pitch), Math.sin(yaw) * Math.sin(pitch), -Math.cos(pitch)];
    this.eye = vector((axis) => target[axis] + EYE_DISTANCE * this.back[axis]);
  }

  /** View units in one screen unit, at the target. */
  get scale() {
    return this.spread * EYE_DISTANCE;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Camera}
   */
  orbited(x, y) {
    return new Camera({ ...this, yaw: this.yaw - 2 * x, pitch: clamp(this.pitch + 2 * y, -Math.PI / 2, Math.PI / 2) });
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Camera}
   */
  panned(x, y) {
    const slide = (/** @type {number} */ axis) => (x * this.right[axis] + y * this.down[axis]) * this.scale;
    return new Camera({ ...this, target: this.target.map((value, axis) => clamp(value - slide(axis), -1, 1)) });
  }

  /**
   * Narrows the view and leaves the eye where it is, outside every sphere. The place (x, y) stays put.
   * @param {number} factor
   * @returns {Camera}
   */
  zoomed(factor, x = 0, y = 0) {
    const spread = clamp(this.spread / factor, 1e-10, 1);
    const drift = 1 - this.spread / spread;
    return new Camera({ ...this, spread }).panned(x * drift, y * drift);
  }

  /**
   * The line of sight through a place on the screen, scaled to advance one unit of depth.
   * @param {number} x
   * @param {number} y
   */
  direction(x, y) {
    return vector((axis) => (x * this.right[axis] + y * this.down[axis]) * this.spread - this.back[axis]);
  }

  /**
   * The place of a point on the screen.
   * @param {number[]} point
   */
  project(point) {
    const offset = vector((axis) => point[axis] - this.eye[axis]);
    const span = -dot(offset, this.back) * this.spread;
    return [dot(offset, this.right) / span, dot(offset, this.down) / span];
  }
}
