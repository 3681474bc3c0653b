// Keeps the canvas up to date: a coarse frame at once after each change, then finer ones while the view is still.
import { byId, countOf, find, formatMs, latestSignal } from "./dom.js";
import { shade } from "./shade.js";
import { Frame } from "./trace.js";
import { clamp } from "./vector.js";

/** @import { Client } from "/client/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{ client: Client, scene: Scene, camera: Camera }} View */

const PREVIEW_MS = 50; // What a frame may take while the view moves.
const STILL_MS = 120; // The view is still after this long without a change.
const SMOOTHING_MS = 1000; // A full frame that takes less is traced again with four rays to a pixel.
const MIN_PIXELS = 4096;
const MAX_PIXELS = 2 ** 22;

const canvas = find("#picture", HTMLCanvasElement);

export class Picture {
  #nextSignal = latestSignal();
  #pixelsPerMs = 200;
  /** @type {View | null} The latest view, if it came during a preview. */
  #waiting = null;
  #previewing = false;
  /** @type {Frame | null} */
  #shown = null;
  /** @type {Set<number>} */
  #highlighted = new Set();
  #onDone;
  #onError;

  /** @param {{ onDone: (frame: Frame) => void, onError: (error: unknown) => void }} listeners */
  constructor({ onDone, onError }) {
    this.#onDone = onDone;
    this.#onError = onError;
  }

  /** @param {View} view */
  draw(view) {
    // A preview is left to finish, or a slow device would show nothing during a drag. Finer frames are aborted.
    if (this.#previewing) this.#waiting = view;
    else this.#render(view, this.#nextSignal());
  }

  clear() {
    this.#nextSignal();
    this.#previewing = false;
    this.#shown = null;
    canvas.width = 0;
    canvas.ariaBusy = "false";
    byId("trace-cost").textContent = "";
  }

  /** @param {number[]} ids */
  highlight(ids) {
    this.#highlighted = new Set(ids);
    this.#paint();
  }

  /**
   * @param {View} view
   * @param {AbortSignal} signal
   */
  async #render(view, signal) {
    canvas.ariaBusy = "true";
    this.#waiting = null;
    try {
      this.#previewing = true;
      const preview = await this.#show(view, clamp(this.#pixelsPerMs * PREVIEW_MS, MIN_PIXELS, fullPixels()), signal);
      this.#previewing = false;
      if (this.#waiting) return this.draw(this.#waiting);
      this.#onDone(await this.#refine(view, preview, signal));
      canvas.ariaBusy = "false";
    } catch (error) {
      if (signal.aborted) return;
      this.clear();
      this.#onError(error);
    }
  }

  /**
   * @param {View} view
   * @param {Frame} frame The preview.
   * @param {AbortSignal} signal
   */
  async #refine(view, frame, signal) {
    await new Promise((resolve) => setTimeout(resolve, STILL_MS));
    signal.throwIfAborted();
    const full = fullPixels();
    if (frame.pixels < full / 16) frame = await this.#show(view, full / 6, signal);
    if (frame.pixels < full) frame = await this.#show(view, full, signal);
    const worthSmoothing = devicePixelRatio > 1 || full / this.#pixelsPerMs < SMOOTHING_MS;
    return worthSmoothing ? this.#show(view, 4 * full, signal) : frame;
  }

  /**
   * Traces and paints a view with about this many pixels.
   * @param {View} view
   * @param {number} pixels
   * @param {AbortSignal} signal
   */
  async #show({ client, scene, camera }, pixels, signal) {
    const scale = Math.sqrt(Math.min(pixels, MAX_PIXELS) / fullPixels());
    const [width, height] = canvasSize().map((side) => Math.ceil(side * scale));
    const started = performance.now();
    const frame = new Frame(scene, camera, width, height);
    await frame.trace(client, signal);
    signal.throwIfAborted();
    this.#shown = frame;
    this.#paint();
    this.#pixelsPerMs = frame.pixels / Math.max(performance.now() - started, 1);

    const { rays, computeMs } = frame.cost;
    byId("trace-cost").textContent = `${countOf(rays, "ray")} · ${formatMs(computeMs)} ms on the device`;
    return frame;
  }

  #paint() {
    if (!this.#shown) return;
    const image = shade(this.#shown, this.#highlighted);
    canvas.width = image.width;
    canvas.height = image.height;
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}

const canvasSize = () => [canvas.clientWidth || 1, canvas.clientHeight || 1];
const fullPixels = () => canvasSize().reduce((width, height) => width * height);
