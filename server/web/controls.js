// Turns pointer, wheel, keys and buttons into camera moves and picks.
import { byId } from "./dom.js";

/** @import { Camera } from "./camera.js" */

const CLICK_SLOP = 4; // Pixels that a pointer may travel in a click.
const KEY_STEP = 0.06;
const ZOOM_STEP = 1.3;

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {Record<string, number | undefined>} */
const ZOOM_KEYS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

const canvas = byId("picture");

/** A pixel's width in screen units. */
export const pixelPitch = () => 2 / Math.min(canvas.clientWidth, canvas.clientHeight);

/** @param {MouseEvent} event */
function placeOf({ clientX, clientY }) {
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  return [(clientX - (left + right) / 2) * pixelPitch(), (clientY - (top + bottom) / 2) * pixelPitch()];
}

/**
 * @param {object} actions
 * @param {(change: (camera: Camera) => Camera) => void} actions.move
 * @param {(x: number, y: number) => void} actions.pick
 */
export function bindControls({ move, pick }) {
  /** @type {(pan: boolean, x: number, y: number) => void} */
  const steer = (pan, x, y) => move((camera) => (pan ? camera.panned(x, y) : camera.orbited(x, y)));
  /** @type {(factor: number, x?: number, y?: number) => void} */
  const zoom = (factor, x, y) => move((camera) => camera.zoomed(factor, x, y));

  let last = [0, 0];
  let dragging = false;
  const isHeld = (/** @type {PointerEvent} */ event) => canvas.hasPointerCapture(event.pointerId);

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    last = placeOf(event);
    dragging = false;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!isHeld(event)) return;
    const [x, y] = placeOf(event);
    dragging ||= Math.hypot(x - last[0], y - last[1]) > CLICK_SLOP * pixelPitch();
    if (!dragging) return;
    steer(event.shiftKey, x - last[0], y - last[1]);
    last = [x, y];
  });
  canvas.addEventListener("pointerup", (event) => {
    if (isHeld(event) && !dragging) pick(last[0], last[1]);
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(ZOOM_STEP ** (-event.deltaY / 120), ...placeOf(event));
  });

  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (arrow) steer(event.shiftKey, arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
    else if (factor) zoom(factor);
    else if (event.key === "Enter") pick(0, 0);
    else return;
    event.preventDefault();
  });
  byId("zoom-in").addEventListener("click", () => zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => zoom(1 / ZOOM_STEP));
}
