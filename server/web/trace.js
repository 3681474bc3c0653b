// The view of spheres: asks the daemon for the nearest one behind each pixel.
//
// Rays must start on the scene's box, which may cut the set. So each face of the box that is in view gets a grid of
// its own: the pixels, slid along their lines of sight onto that face.
import { Grid } from "/client/index.js";
import { PIXELS_PER_REQUEST } from "./picture.js";
import { client } from "./session.js";
import { NO_SPHERE, shade } from "./shade.js";
import { advance, dot } from "./vector.js";

/** @import { Camera } from "./camera.js" */
/** @import { Frame } from "./picture.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{ face: number, top: number, left: number, bottom: number, right: number, longest: number }} Patch */

/**
 * What each pixel sees, before any colour or light.
 * @implements {Frame}
 */
export class SphereFrame {
  raysToSmooth = 4;
  probe = "ray";
  cost = { probes: 0, computeMs: 0 };
  blank = true;

  /**
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {number} width
   * @param {number} height
   */
  constructor(scene, camera, width, height) {
    this.scene = scene;
    this.camera = camera;
    this.width = width;
    this.height = height;
    /** A pixel's width in screen units. */
    this.pitch = 2 / Math.min(width, height);

    this.id = new Float64Array(width * height).fill(NO_SPHERE);
    /** From the scene's centre, in view units. */
    this.depth = new Float64Array(width * height);
    /** The surface normal's parts to the right and downward. */
    this.normal = new Float32Array(2 * width * height);
    /** 0 at the bottom of the scene, 1 at the top. */
    this.level = new Float32Array(width * height);
  }

  /** @param {AbortSignal} signal */
  async trace(signal) {
    const rows = Math.ceil(PIXELS_PER_REQUEST / this.width);
    for (let top = 0; top < this.height; top += rows) {
      for (const patch of this.#patches(top, Math.min(top + rows, this.height))) await this.#tracePatch(patch, signal);
    }
  }

  /** @type {Frame["paint"]} */
  paint(context, highlighted) {
    context.putImageData(shade(this, highlighted), 0, 0);
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  #pointAt(row, column) {
    return this.camera.pointAt(
      (column - (this.width - 1) / 2) * this.pitch,
      (row - (this.height - 1) / 2) * this.pitch,
    );
  }

  /**
   * For each face that shows in these rows, the rectangle of pixels around it, and their longest way through the box.
   * @param {number} first
   * @param {number} end
   */
  #patches(first, end) {
    /** @type {Patch[]} */
    const patches = [];
    for (let row = first; row < end; row++) {
      for (let column = 0; column < this.width; column++) {
        const span = this.scene.clip(this.#pointAt(row, column), this.camera.ahead);
        if (!span) continue;
        const patch = (patches[span.face] ??= {
          face: span.face,
          top: row,
          left: column,
          bottom: 0,
          right: 0,
          longest: 0,
        });
        patch.left = Math.min(patch.left, column);
        patch.right = Math.max(patch.right, column + 1);
        patch.bottom = row + 1;
        patch.longest = Math.max(patch.longest, span.far - span.near);
      }
    }
    return patches.filter(Boolean);
  }

  /**
   * @param {Patch} patch
   * @param {AbortSignal} signal
   */
  async #tracePatch({ face, top, left, bottom, right, longest }, signal) {
    const { scene, camera } = this;
    const { ahead } = camera;
    const across = scene.faces[face].normal;
    const slope = dot(ahead, across);
    /** @type {(point: number[], plane: number) => number[]} */
    const slide = (point, plane) => advance(point, ahead, (plane - dot(point, across)) / slope);
    const pixelOf = (/** @type {number} */ ray) => [
      top + Math.floor(ray / (right - left)),
      left + (ray % (right - left)),
    ];
    const startOf = (/** @type {number[]} */ [row, column]) =>
      scene.toSet(slide(this.#pointAt(row, column), (slope > 0 ? scene.low : scene.high)[face]));
    const pixelSize = this.pitch * camera.scale * scene.unit;
    const steps = [camera.down, camera.right].map((side) => slide(side, 0).map((part) => part * pixelSize));
    const shape = [bottom - top, right - left];
    // A grid's corners jut out of the box, and must not pass the daemon's largest number.
    const rays = scene.isVast
      ? { origins: Array.from({ length: shape[0] * shape[1] }, (_, ray) => startOf(pixelOf(ray))), directions: ahead }
      : new Grid(startOf([top, left]), steps, shape, { direction: ahead });
    const hits = await client().rays(scene.name, rays, {
      limit: 1,
      fields: ["id", "distance", "normal"],
      maxDistance: scene.period.some(Boolean) ? longest * scene.unit : Infinity,
      radius: scene.radius || undefined,
      ifMatch: scene.version,
      signal,
    });
    this.cost.probes += hits.length;
    this.cost.computeMs += hits.timingMs.compute;

    // A ray that starts inside a sphere sees the flat face where the box cuts it.
    const flat = across.map((part) => -Math.sign(slope) * part);
    const height = 2 * scene.halfAlong([0, 0, 1]);
    for (let ray = 0; ray < hits.length; ray++) {
      const hit = hits.offsets[ray];
      if (hits.offsets[ray + 1] === hit) continue;
      const [row, column] = pixelOf(ray);
      const point = this.#pointAt(row, column);
      const span = scene.clip(point, ahead);
      if (span?.face !== face) continue;
      const depth = span.near + hits.distance[hit] / scene.unit;
      if (depth > span.far) continue;

      const pixel = row * this.width + column;
      const normal = hits.distance[hit]
        ? [hits.normal[3 * hit], hits.normal[3 * hit + 1], hits.normal[3 * hit + 2]]
        : flat;
      this.id[pixel] = hits.id[hit];
      this.depth[pixel] = depth;
      this.normal[2 * pixel] = dot(normal, camera.right);
      this.normal[2 * pixel + 1] = dot(normal, camera.down);
      this.level[pixel] = 0.5 + (point[2] + depth * ahead[2]) / height;
      this.blank = false;
    }
  }
}
