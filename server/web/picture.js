// Keeps the canvas up to date: a coarse frame at once after each change, then finer ones while the view is still.
import { byId, countOf, find, formatMs, latestSignal } from "./dom.js";
import { clamp } from "./vector.js";

/** @import { Camera } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @typedef {object} Frame One view of one version of a set, at one resolution.
 * @property {Scene} scene
 * @property {Camera} camera
 * @property {number} width
 * @property {number} height
 * @property {number} raysToSmooth For each pixel, if its edges are not to look jagged.
 * @property {boolean} blank
 * @property {string} probe What it asks the daemon about: a ray or a point.
 * @property {{ probes: number, computeMs: number }} cost
 * @property {(signal: AbortSignal) => Promise<void>} trace
 * @property {(context: CanvasRenderingContext2D, highlighted: Set<number>) => void} paint
 */

/** @typedef {(width: number, height: number) => Frame} View */

// Small enough for an abort to take effect soon, and for the page to answer input between two requests.
export const PIXELS_PER_REQUEST = 2 ** 17;

const PREVIEW_MS = 50; // What a frame may take while the view moves.
const STILL_MS = 120; // The view is still after this long without a change.
const SMOOTHING_MS = 1000; // A full frame that takes less is traced again with more rays to a pixel.
const MIN_PIXELS = 4096;
const MAX_PIXELS = 2 ** 22;

const canvas = find("#picture", HTMLCanvasElement);

export class Picture {
  #nextSignal = latestSignal();
  #pixelsPerMs = 200;
  /** @type {View | null} The latest view, if it came during a preview. */
  #waiting = null;
  #previewing = false;
  /** How many replacements in a row were begun and never shown. */
  #overtaken = 0;
  /** @type {Frame | null} */
  #shown = null;
  /** @type {Set<number>} */
  #highlighted = new Set();
  #listeners;

  /**
   * @param {object} listeners
   * @param {(frame: Frame | null) => void} listeners.onShown
   * @param {(frame: Frame, signal: AbortSignal) => Promise<void>} listeners.onDone
   * @param {(error: unknown) => void} listeners.onError
   */
  constructor(listeners) {
    this.#listeners = listeners;
  }

  /** @param {View} view */
  draw(view) {
    // A preview is left to finish, or a slow device would show nothing during a drag. Finer frames are aborted.
    if (this.#previewing) this.#waiting = view;
    else this.#render(view, this.#nextSignal());
  }

  get isEmpty() {
    return !this.#shown;
  }

  /** Stops drawing until the next view comes, and keeps what is shown. */
  hold() {
    this.#nextSignal();
    this.#previewing = false;
    canvas.ariaBusy = "true";
  }

  /**
   * Draws the same view of a new version. What is shown stays until a fine frame is whole. Each time that yet another
   * version comes first, a coarser one will do.
   * @param {View} view
   */
  replace(view) {
    this.hold();
    if (!this.#shown) return this.draw(view);
    const pixels = Math.min(4 * pixelsOf(this.#shown), fullPixels()) / 4 ** this.#overtaken++;
    this.#render(view, this.#nextSignal(), pixels);
  }

  clear() {
    this.hold();
    this.#shown = null;
    canvas.width = 0;
    canvas.ariaBusy = "false";
    byId("trace-cost").textContent = "";
    this.#listeners.onShown(null);
  }

  /** @param {number[]} ids */
  highlight(ids) {
    if (ids.length + this.#highlighted.size === 0) return;
    this.#highlighted = new Set(ids);
    this.#paint();
  }

  /**
   * @param {View} view
   * @param {AbortSignal} signal
   * @param {number} [pixels] Of the first frame, which otherwise is a preview.
   */
  async #render(view, signal, pixels) {
    canvas.ariaBusy = "true";
    this.#waiting = null;
    try {
      this.#previewing = pixels === undefined;
      const first = await this.#show(
        view,
        clamp(pixels ?? this.#pixelsPerMs * PREVIEW_MS, MIN_PIXELS, fullPixels()),
        signal,
      );
      this.#previewing = false;
      if (this.#waiting) return this.draw(this.#waiting);
      await this.#listeners.onDone(await this.#refine(view, first, signal), signal);
      signal.throwIfAborted();
      canvas.ariaBusy = "false";
    } catch (error) {
      if (signal.aborted) return;
      this.#previewing = false;
      this.#listeners.onError(error);
    }
  }

  /**
   * @param {View} view
   * @param {Frame} frame The first.
   * @param {AbortSignal} signal
   */
  async #refine(view, frame, signal) {
    await new Promise((resolve) => setTimeout(resolve, STILL_MS));
    signal.throwIfAborted();
    const full = fullPixels();
    if (pixelsOf(frame) < full / 16) frame = await this.#show(view, full / 6, signal);
    if (pixelsOf(frame) < full) frame = await this.#show(view, full, signal);
    const worthSmoothing = frame.raysToSmooth > 1 && (devicePixelRatio > 1 || full / this.#pixelsPerMs < SMOOTHING_MS);
    return worthSmoothing ? this.#show(view, frame.raysToSmooth * full, signal) : frame;
  }

  /**
   * Traces and paints a view with about this many pixels.
   * @param {View} view
   * @param {number} pixels
   * @param {AbortSignal} signal
   */
  async #show(view, pixels, signal) {
    const scale = Math.sqrt(Math.min(pixels, MAX_PIXELS) / fullPixels());
    const [width, height] = canvasSize().map((side) => Math.ceil(side * scale));
    const started = performance.now();
    const frame = view(width, height);
    await frame.trace(signal);
    signal.throwIfAborted();
    this.#shown = frame;
    this.#overtaken = 0;
    this.#paint();
    this.#pixelsPerMs = pixelsOf(frame) / Math.max(performance.now() - started, 1);

    const [probes, ms] = [countOf(frame.cost.probes, frame.probe), formatMs(frame.cost.computeMs)];
    byId("trace-cost").textContent = `Version ${frame.scene.version} · ${probes} · ${ms} ms on the device`;
    this.#listeners.onShown(frame);
    return frame;
  }

  #paint() {
    if (!this.#shown) return;
    canvas.width = this.#shown.width;
    canvas.height = this.#shown.height;
    const context = canvas.getContext("2d");
    if (context) this.#shown.paint(context, this.#highlighted);
  }
}

export const canvasSize = () => [canvas.clientWidth || 1, canvas.clientHeight || 1];
const fullPixels = () => canvasSize().reduce((width, height) => width * height);
const pixelsOf = (/** @type {Frame} */ { width, height }) => width * height;
