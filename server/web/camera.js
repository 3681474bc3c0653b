// A camera with parallel lines of sight that orbits a scene, with z up, in view units. A camera never changes: moving
// it gives another.
//
// A place on the screen is (x, y) from the middle, with y down, and the shorter side runs from -1 to 1.
import { clamp, dot, vector } from "./vector.js";

/** The scale that shows the unit sphere, and so the whole scene from any side. */
export const FITTING_SCALE = 1.03;

/** The angles from which each axis points at the eye or away from it. */
export const AXIS_VIEWS = {
  x: { yaw: 0, pitch: 0 },
  y: { yaw: -Math.PI / 2, pitch: 0 },
  z: { yaw: -Math.PI / 2, pitch: Math.PI / 2 },
};

/** @param {number[]} parts Of a unit vector, which along an axis must have exact zeros. */
const tidy = (parts) => parts.map((part) => (Math.abs(part) < 1e-15 ? 0 : part));

export class Camera {
  constructor({ yaw = -0.95, pitch = 0.42, scale = FITTING_SCALE, middle = [0, 0], pivot = [0, 0, 0] } = {}) {
    this.yaw = yaw;
    this.pitch = pitch;
    /** View units in one screen unit. */
    this.scale = scale;
    /** Of the screen, along `right` and `down`. */
    this.middle = middle;
    /** The point that stays put in an orbit. */
    this.pivot = pivot;
    this.ahead = tidy([-Math.cos(yaw) * Math.cos(pitch), -Math.sin(yaw) * Math.cos(pitch), -Math.sin(pitch)]);
    this.right = tidy([-Math.sin(yaw), Math.cos(yaw), 0]);
    this.down = tidy([Math.cos(yaw) * Math.sin(pitch), Math.sin(yaw) * Math.sin(pitch), -Math.cos(pitch)]);
  }

  /**
   * Turns about the pivot, which may also be another.
   * @param {{ yaw?: number, pitch?: number, scale?: number, pivot?: number[] }} changes
   * @returns {Camera}
   */
  turned(changes) {
    const [x, y] = this.project(this.pivot);
    const { pivot, right, down, scale } = new Camera({ ...this, ...changes });
    return new Camera({ ...this, ...changes, middle: [dot(pivot, right) - x * scale, dot(pivot, down) - y * scale] });
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  orbited(x, y) {
    return this.turned({ yaw: this.yaw - 2 * x, pitch: clamp(this.pitch + 2 * y, -Math.PI / 2, Math.PI / 2) });
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Camera}
   */
  panned(x, y) {
    return new Camera({ ...this, middle: [x, y].map((by, i) => clamp(this.middle[i] - by * this.scale, -1, 1)) });
  }

  /**
   * The place (x, y) stays put.
   * @param {number} factor
   * @returns {Camera}
   */
  zoomed(factor, x = 0, y = 0) {
    const scale = clamp(this.scale / factor, 1e-10, 4);
    const drift = 1 - this.scale / scale;
    return new Camera({ ...this, scale }).panned(x * drift, y * drift);
  }

  /**
   * The point behind a place on the screen. Depth runs ahead from the scene's centre.
   * @param {number} x
   * @param {number} y
   */
  pointAt(x, y, depth = 0) {
    const across = this.middle[0] + x * this.scale;
    const below = this.middle[1] + y * this.scale;
    return vector((axis) => across * this.right[axis] + below * this.down[axis] + depth * this.ahead[axis]);
  }

  /**
   * The place of a point on the screen.
   * @param {number[]} point
   */
  project(point) {
    return [this.right, this.down].map((side, i) => (dot(point, side) - this.middle[i]) / this.scale);
  }
}
