// Turns pointers, wheel, keys and buttons into moves of the camera and picks.
import { byId } from "./dom.js";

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

/**
 * The middle of the display's pixel that an event points at. The canvas is painted on whole pixels too.
 * @param {MouseEvent} event
 */
function placeOf({ clientX, clientY }) {
  const { left, right, top, bottom } = canvas.getBoundingClientRect();
  /** @type {(place: number, edges: number[], pixels: number) => number} */
  const along = (place, edges, pixels) => {
    const [start, end] = edges.map((edge) => Math.round(edge * devicePixelRatio));
    const share = (Math.floor(place * devicePixelRatio + 1e-3) + 0.5 - start) / (end - start);
    return (share - 0.5) * pixels * pixelPitch();
  };
  return [along(clientX, [left, right], canvas.clientWidth), along(clientY, [top, bottom], canvas.clientHeight)];
}

/** @type {(a: number[], b: number[]) => number} */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/**
 * @param {object} actions All in screen units.
 * @param {(x: number, y: number) => void} actions.orbit
 * @param {(x: number, y: number) => void} actions.pan
 * @param {(factor: number, x: number, y: number) => void} actions.zoom
 * @param {(x: number, y: number) => void} actions.pick
 * @param {(place: number[] | null) => void} actions.hover
 */
export function bindControls({ orbit, pan, zoom, pick, hover }) {
  /** @type {Map<number, number[]>} Where each pointer that is held down last acted. */
  const held = new Map();
  let dragging = false;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || held.size === 2) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, placeOf(event));
    dragging = held.size > 1;
  });
  canvas.addEventListener("pointermove", (event) => {
    const [last, place] = [held.get(event.pointerId), placeOf(event)];
    hover(place);
    if (!last) return;
    dragging ||= distance(last, place) > CLICK_SLOP * pixelPitch();
    if (!dragging) return;
    const [x, y] = [place[0] - last[0], place[1] - last[1]];
    const other = [...held.values()].find((finger) => finger !== last);
    held.set(event.pointerId, place);
    if (!other) return (event.shiftKey ? pan : orbit)(x, y);

    // What lies midway between two fingers stays there.
    pan(x / 2, y / 2);
    zoom(distance(place, other) / distance(last, other) || 1, (place[0] + other[0]) / 2, (place[1] + other[1]) / 2);
  });
  canvas.addEventListener("pointerup", (event) => {
    const place = held.get(event.pointerId);
    if (held.delete(event.pointerId) && place && !dragging) pick(place[0], place[1]);
  });
  canvas.addEventListener("pointercancel", (event) => held.delete(event.pointerId));
  canvas.addEventListener("mouseleave", () => hover(null));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad arrives as small turns of the wheel with Ctrl held.
    const steps = event.ctrlKey && Math.abs(event.deltaY) < 50 ? event.deltaY / 25 : event.deltaY / 120;
    const [x, y] = placeOf(event);
    zoom(ZOOM_STEP ** -steps, x, y);
  });

  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (arrow) (event.shiftKey ? pan : orbit)(arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
    else if (factor) zoom(factor, 0, 0);
    else if (event.key === "Enter") pick(0, 0);
    else return;
    event.preventDefault();
  });
  byId("zoom-in").addEventListener("click", () => zoom(ZOOM_STEP, 0, 0));
  byId("zoom-out").addEventListener("click", () => zoom(1 / ZOOM_STEP, 0, 0));
}
