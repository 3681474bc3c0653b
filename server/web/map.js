// A map: asks the daemon for a value for each pixel, and colours them.
import { PIXELS_PER_REQUEST } from "./picture.js";
import { colourAt, LogScale } from "./scale.js";
import { client } from "./session.js";

/** @import { Camera } from "./camera.js" */
/** @import { MapChoice } from "./maps.js" */
/** @import { Frame } from "./picture.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @typedef {object} Span Where a map lies along one side of the screen.
 * @property {number} start In screen units, as is `size`.
 * @property {number} size
 * @property {number} first The nearest pixel of the frame. Each of the map's pixels is painted on exactly one.
 * @property {number} count
 */

/**
 * Drops the noise of rounding from the lines that are shown. Steps stay at right angles to well within what `area` asks.
 * @param {number} value
 */
const brief = (value) => Number(value.toPrecision(12));

/** @implements {Frame} */
export class MapFrame {
  raysToSmooth = 1;
  cost = { probes: 0, computeMs: 0 };
  blank = true;
  /** @type {Float64Array} Row after row. */
  values = new Float64Array();
  scale = new LogScale(this.values);

  /**
   * The map ends exactly at the screen's edge or the box's, so along an axis it holds one periodic cell and no more.
   * @param {Scene} scene
   * @param {Camera} camera
   * @param {number} width
   * @param {number} height
   * @param {MapChoice} choice
   */
  constructor(scene, camera, width, height, choice) {
    this.choice = choice;
    this.kind = choice.kind;
    this.probe = this.kind.route === "rays" ? "ray" : "point";
    this.scene = scene;
    this.camera = camera;
    this.width = width;
    this.height = height;
    /** A pixel's width in screen units. */
    this.pitch = 2 / Math.min(width, height);

    const [centreX, centreY] = camera.project([0, 0, 0]);
    /** @type {(side: number[], centre: number, pixels: number) => Span} */
    const spanAlong = (side, centre, pixels) => {
      const [half, edge] = [scene.halfAlong(side) / camera.scale, (pixels * this.pitch) / 2];
      const start = Math.max(centre - half, -edge);
      const size = Math.max(Math.min(centre + half, edge) - start, 0);
      const [first, end] = [start, start + size].map((place) => Math.round(place / this.pitch + pixels / 2));
      const count = size > 0 ? Math.max(end - first, 1) : 0;
      return { start, size, first: Math.min(first, pixels - count), count };
    };
    this.rows = spanAlong(camera.down, centreY, height);
    this.columns = spanAlong(camera.right, centreX, width);

    const [rowPitch, columnPitch] = [this.rows, this.columns].map(({ size, count }) => size / count);
    const depth = this.kind.depth(scene, camera);
    /** @type {(row: number, column: number) => number[]} */
    const pointAt = (row, column) =>
      scene.toSetBriefly(
        camera.pointAt(this.columns.start + column * columnPitch, this.rows.start + row * rowPitch, depth),
        Math.min(rowPitch, columnPitch) * camera.scale,
      );
    /** @type {(side: number[], pitch: number) => number[]} */
    const stepAlong = (side, pitch) => side.map((part) => brief(part * pitch * camera.scale * scene.unit));
    this.middle = pointAt(this.rows.count / 2, this.columns.count / 2);
    this.grid = {
      origin: pointAt(0.5, 0.5),
      steps: [stepAlong(camera.down, rowPitch), stepAlong(camera.right, columnPitch)],
      shape: [this.rows.count, this.columns.count],
      direction: this.kind.route === "rays" ? camera.ahead.map(brief) : undefined,
    };
    this.options = this.kind.options(choice, brief(2 * scene.halfAlong(camera.ahead) * scene.unit));
  }

  /** Height and width, in the set's units. */
  get sides() {
    return this.grid.steps.map((step, i) => Math.hypot(...step) * this.grid.shape[i]);
  }

  /** The values times a pixel's area, added up. */
  get total() {
    const [down, right] = this.grid.steps.map((step) => Math.hypot(...step));
    return this.values.reduce((sum, value) => sum + value, 0) * down * right;
  }

  /** @param {AbortSignal} signal */
  async trace(signal) {
    if (!(this.rows.count > 0 && this.columns.count > 0)) return;
    const { name, version } = this.scene;
    /** @type {{ mode?: "sum" }} */
    const options = this.options;
    const settings = { batchSize: PIXELS_PER_REQUEST, ifMatch: version, signal };
    const query = /** @type {const} */ ([name, this.grid, { ...options, ...settings }]);
    const result = await (this.kind.route === "rays" ? client().rays(...query) : client().points(...query));
    this.values = Reflect.get(result, this.kind.column);
    this.scale = new LogScale(this.values);
    this.blank = this.scale.high === 0;
    this.cost = { probes: this.values.length, computeMs: result.timingMs.compute };
  }

  /** @type {Frame["paint"]} */
  paint(context) {
    if (this.blank) return;
    const image = new ImageData(this.columns.count, this.rows.count);
    this.values.forEach((value, pixel) => {
      if (value === 0) return;
      image.data.set(colourAt(this.scale.placeOf(value)), 4 * pixel);
      image.data[4 * pixel + 3] = 255;
    });
    context.putImageData(image, this.columns.first, this.rows.first);
  }

  /**
   * The pixel that is painted at a place on the screen, if the map reaches there.
   * @param {number} x
   * @param {number} y
   */
  pixelAt(x, y) {
    const { rows, columns } = this;
    const row = Math.floor(y / this.pitch + this.height / 2) - rows.first;
    const column = Math.floor(x / this.pitch + this.width / 2) - columns.first;
    const inside = row >= 0 && row < rows.count && column >= 0 && column < columns.count;
    return inside ? { row, column, value: this.values[row * columns.count + column] } : null;
  }
}
