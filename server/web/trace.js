// Asks the daemon for the nearest sphere behind each pixel.
import { dot, vector } from "./vector.js";

/** @import { Client, Lists, RealColumn } from "/client/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @typedef {object} PixelRays
 * @property {number} count
 * @property {RealColumn} origins
 * @property {RealColumn} ends
 * @property {Uint32Array} pixels The pixel of each ray.
 * @property {Uint8Array} faces The axis of the box's face that each ray starts on.
 */

// Small enough for an abort to take effect soon, and for the page to answer input between two requests.
const PIXELS_PER_REQUEST = 2 ** 17;

export const NO_SPHERE = -1;

/** What each pixel sees, before any colour or light. */
export class Frame {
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
    this.pixels = width * height;
    /** A pixel's width in screen units. */
    this.pitch = 2 / Math.min(width, height);

    this.id = new Float64Array(this.pixels).fill(NO_SPHERE);
    /** From the eye, in view units. */
    this.depth = new Float32Array(this.pixels);
    /** The surface normal's parts to the right and downward. */
    this.normal = new Float32Array(2 * this.pixels);
    /** Of the sphere's centre: 0 at the bottom of the scene, 1 at the top. */
    this.level = new Float32Array(this.pixels);

    this.cost = { rays: 0, hits: 0, computeMs: 0 };
  }

  /**
   * @param {Client} client
   * @param {AbortSignal} signal
   */
  async trace(client, signal) {
    const { scene } = this;
    const dtype = scene.fitsFloat32(this.pitch * this.camera.scale) ? "f32" : "f64";
    for (let first = 0; first < this.pixels; first += PIXELS_PER_REQUEST) {
      const rays = this.#aim(first, Math.min(first + PIXELS_PER_REQUEST, this.pixels), dtype);
      if (rays.count === 0) continue;
      const hits = await client.rays(
        scene.name,
        { origins: rays.origins, ends: rays.ends },
        { limit: 1, fields: ["id", "distance", "sphere"], radius: scene.radius || undefined, dtype, signal },
      );
      for (let ray = 0; ray < rays.count; ray++) {
        if (hits.offsets[ray + 1] > hits.offsets[ray]) this.#record(rays, ray, hits);
      }
      this.cost.rays += rays.count;
      this.cost.hits += hits.id.length;
      this.cost.computeMs += hits.timingMs.compute;
    }
  }

  /**
   * A segment across the scene's box for each pixel in the range that sees the box.
   * @param {number} first
   * @param {number} end
   * @param {"f32" | "f64"} dtype
   * @returns {PixelRays}
   */
  #aim(first, end, dtype) {
    const { scene, camera, width, height, pitch } = this;
    const Reals = dtype === "f32" ? Float32Array : Float64Array;
    const room = end - first;
    const [origins, ends] = [new Reals(3 * room), new Reals(3 * room)];
    const [pixels, faces] = [new Uint32Array(room), new Uint8Array(room)];
    let count = 0;
    for (let pixel = first; pixel < end; pixel++) {
      const x = ((pixel % width) - (width - 1) / 2) * pitch;
      const y = (Math.floor(pixel / width) - (height - 1) / 2) * pitch;
      const direction = camera.direction(x, y);
      const span = scene.clip(camera.eye, direction);
      if (!span) continue;
      for (let axis = 0; axis < 3; axis++) {
        origins[3 * count + axis] = scene.toSet(camera.eye[axis] + span.near * direction[axis], axis);
        ends[3 * count + axis] = scene.toSet(camera.eye[axis] + span.far * direction[axis], axis);
      }
      pixels[count] = pixel;
      faces[count++] = span.face;
    }
    return { count, origins: origins.subarray(0, 3 * count), ends: ends.subarray(0, 3 * count), pixels, faces };
  }

  /**
   * @param {PixelRays} rays
   * @param {number} ray
   * @param {Lists<"id" | "distance" | "sphere">} hits
   */
  #record({ origins, ends, pixels, faces }, ray, hits) {
    const { scene, camera } = this;
    const [pixel, hit] = [pixels[ray], hits.offsets[ray]];
    const along = vector((axis) => ends[3 * ray + axis] - origins[3 * ray + axis]);
    const share = hits.distance[hit] && hits.distance[hit] / Math.sqrt(dot(along, along));
    const position = vector((axis) => origins[3 * ray + axis] + share * along[axis]);
    const outward = vector((axis) => scene.offset(hits.sphere[4 * hit + axis], position[axis], axis));
    const point = scene.toView(position);

    // A ray that starts inside a sphere sees the flat face where the box cuts it.
    const normal = share ? outward : vector((axis) => (axis === faces[ray] ? -Math.sign(along[axis]) : 0));
    const length = Math.sqrt(dot(normal, normal)) || 1;

    this.id[pixel] = hits.id[hit];
    this.depth[pixel] = dot(camera.eye, camera.back) - dot(point, camera.back);
    this.normal[2 * pixel] = dot(normal, camera.right) / length;
    this.normal[2 * pixel + 1] = dot(normal, camera.down) / length;
    this.level[pixel] = (point[2] - outward[2] - scene.low[2]) / scene.height;
  }
}
