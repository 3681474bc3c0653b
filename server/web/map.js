// The column map: asks the daemon for the mean of a sum along the lines of sight over each pixel.
import { PIXELS_PER_REQUEST } from "./picture.js";
import { colourAt, LogScale } from "./scale.js";
import { client } from "./session.js";

/** @import { Profile } from "/client/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Frame } from "./picture.js" */
/** @import { Scene } from "./scene.js" */

/**
 * Drops the noise of rounding from the lines that are shown. Steps stay at right angles to well within what `area` asks.
 * @param {number} value
 */
const brief = (value) => Number(value.toPrecision(12));

/** @implements {Frame} */
export class MapFrame {
  raysToSmooth = 1;
  cost = { rays: 0, computeMs: 0 };
  blank = true;
  /** @type {Float64Array | Float32Array} Row after row. */
  values = new Float64Array();
  scale = new LogScale(this.values);

  /**
   * The map ends exactly at the screen's edge or the box's, so along an axis it holds one periodic cell and no more.
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {number} width
   * @param {number} height
   * @param {{ channel: string, profile: Profile }} choice
   */
  constructor(scene, camera, width, height, { channel, profile }) {
    this.scene = scene;
    this.camera = camera;
    this.width = width;
    this.height = height;
    /** A pixel's width in screen units. */
    this.pitch = 2 / Math.min(width, height);

    const [centreX, centreY] = camera.project([0, 0, 0]);
    /** @type {(side: number[], centre: number, pixels: number) => { start: number, size: number, count: number }} */
    const spanAlong = (side, centre, pixels) => {
      const [half, edge] = [scene.halfAlong(side) / camera.scale, (pixels * this.pitch) / 2];
      const start = Math.max(centre - half, -edge);
      const size = Math.max(Math.min(centre + half, edge) - start, 0);
      return { start, size, count: Math.ceil(size / this.pitch - 1e-9) };
    };
    /** The map's place on the screen. */
    this.rows = spanAlong(camera.down, centreY, height);
    this.columns = spanAlong(camera.right, centreX, width);

    const [rowPitch, columnPitch] = [this.rows, this.columns].map(({ size, count }) => size / count);
    const front = -scene.halfAlong(camera.ahead);
    const corner = camera.pointAt(this.columns.start + columnPitch / 2, this.rows.start + rowPitch / 2, front);
    /** @type {(side: number[], pitch: number) => number[]} */
    const stepAlong = (side, pitch) => side.map((part) => brief(part * pitch * camera.scale * scene.unit));
    this.grid = {
      origin: scene.toSetBriefly(corner, Math.min(rowPitch, columnPitch) * camera.scale),
      steps: [stepAlong(camera.down, rowPitch), stepAlong(camera.right, columnPitch)],
      shape: [this.rows.count, this.columns.count],
      direction: camera.ahead.map(brief),
    };
    this.options = {
      mode: /** @type {const} */ ("sum"),
      channels: channel === "weight" ? undefined : [channel],
      profile,
      sampling: /** @type {const} */ ("area"),
      max_distance: brief(-2 * front * scene.unit),
    };
  }

  /** The values times a pixel's area, added up. */
  get total() {
    const [down, right] = this.grid.steps.map((step) => Math.hypot(...step));
    let sum = 0;
    for (const value of this.values) sum += value;
    return sum * down * right;
  }

  /** @param {AbortSignal} signal */
  async trace(signal) {
    if (!(this.rows.count > 0 && this.columns.count > 0)) return;
    const { name, version } = this.scene;
    const settings = { batchSize: PIXELS_PER_REQUEST, ifMatch: version, signal };
    const { sum, timingMs } = await client().rays(name, this.grid, { ...this.options, ...settings });
    this.values = sum;
    this.scale = new LogScale(sum);
    this.blank = this.scale.high === 0;
    this.cost = { rays: sum.length, computeMs: timingMs.compute };
  }

  /** @type {Frame["paint"]} */
  paint(context) {
    if (this.blank) return;
    const { rows, columns, pitch } = this;
    const image = new ImageData(columns.count, rows.count);
    this.values.forEach((value, pixel) => {
      if (value === 0) return;
      image.data.set(colourAt(this.scale.placeOf(value)), 4 * pixel);
      image.data[4 * pixel + 3] = 255;
    });
    const sheet = new OffscreenCanvas(image.width, image.height);
    sheet.getContext("2d")?.putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.setTransform(1 / pitch, 0, 0, 1 / pitch, this.width / 2, this.height / 2);
    context.drawImage(sheet, columns.start, rows.start, columns.size, rows.size);
  }

  /**
   * The pixel at a place on the screen, if the map reaches there.
   * @param {number} x
   * @param {number} y
   */
  pixelAt(x, y) {
    const { rows, columns } = this;
    const row = Math.floor(((y - rows.start) / rows.size) * rows.count);
    const column = Math.floor(((x - columns.start) / columns.size) * columns.count);
    const inside = row >= 0 && row < rows.count && column >= 0 && column < columns.count;
    return inside ? { row, column, value: this.values[row * columns.count + column] } : null;
  }
}
