// The picture of one version of one set: its view, camera and chosen ray, and what each control does to them.
import { RaysphereError } from "/client/index.js";
import { AXIS_VIEWS, Camera } from "./camera.js";
import { bindControls, pixelPitch } from "./controls.js";
import { byId, find, latestSignal, messageOf } from "./dom.js";
import { pointAtMap, showMap } from "./legend.js";
import { MapFrame } from "./map.js";
import { canvasSize, Picture } from "./picture.js";
import { findPivot } from "./pivot.js";
import { castRay, overlayRay, segmentThrough, showRay } from "./ray.js";
import { Scene } from "./scene.js";
import { SphereFrame } from "./trace.js";
import { dot } from "./vector.js";

/** @import { Profile, SetInfo } from "/client/index.js" */
/** @import { CastRay } from "./ray.js" */

const PIVOT_DELAY_MS = 60; // Lets a turn of the wheel end before the daemon is asked.

const [cut, thicken, mapChoice] = ["#cut", "#thicken", "#view-map"].map((selector) => find(selector, HTMLInputElement));
const [channel, kernel] = ["#channel", "#kernel"].map((selector) => find(selector, HTMLSelectElement));
const signals = { ray: latestSignal(), pivot: latestSignal() };

/** Tells that the daemon no longer holds what is shown, or no longer takes the key. */
export const events = new EventTarget();

/** @type {SetInfo | undefined} */
let set;
/** @type {Scene | null} */
let scene = null;
/** @type {CastRay | null} */
let ray = null;
let camera = new Camera();
/** Whether the user has chosen the camera's angles, and whether its size and place. If not, the page does. */
let [turned, framed] = [false, false];
let worthRetrying = false;

const picture = new Picture({
  onShown(frame) {
    if (frame) explain("");
    showMap(frame instanceof MapFrame ? frame : null);
  },
  onDone({ blank }) {
    if (!blank) return;
    if (mapChoice.checked) explain("The map is 0 everywhere here. Spheres of radius 0 add nothing to it.");
    else explain("No sphere covers a pixel here. Use Thicken to show the small ones.");
  },
  onError(error) {
    worthRetrying = isOutdated(error);
    if (worthRetrying) return;
    worthRetrying =
      error instanceof RaysphereError && (error.status === 0 || error.status >= 500) && error.code !== "deadline";
    picture.clear();
    explain(`The picture could not be drawn: ${messageOf(error)}`);
  },
});

/**
 * Whether an error says that the set or the daemon is not as the page last saw it. If so, the page is told.
 * @param {unknown} error
 */
function isOutdated(error) {
  const outdated = error instanceof RaysphereError && [401, 404, 412].includes(error.status);
  if (outdated) events.dispatchEvent(new Event("outdated"));
  return outdated;
}

/**
 * Says why there is nothing to see.
 * @param {string} reason
 */
export function explain(reason) {
  byId("placeholder").textContent = reason;
}

/**
 * Drops all that shows the set before. For a new version of that set, the view stays where it was if it can.
 * @param {SetInfo | undefined} next
 */
export function viewSet(next) {
  const [previous, previousScene] = [set, scene];
  set = next;
  picture.clear();
  setRay(null);
  explain("");

  const chosen = channel.value;
  channel.replaceChildren(
    ...["weight", ...(set?.channels ?? [])].map((name) => new Option(name, name, false, name === chosen)),
  );
  if (set?.name !== previous?.name) return reset();

  buildScene();
  if (framed && scene && previousScene) {
    const pivot = scene.toView(previousScene.toSet(camera.pivot));
    camera = camera.turned({ pivot, scale: (camera.scale * previousScene.unit) / scene.unit });
    framed = Math.hypot(...pivot) <= 1 && camera.scale < 2;
  }
  redraw();
}

/** Draws again if the last try failed for a reason that may have passed. */
export function retry() {
  if (worthRetrying) redraw();
}

function reset() {
  turned = framed = false;
  cut.value = thicken.value = "0";
  buildScene();
  redraw();
}

function buildScene() {
  signals.pivot();
  const settings = mapChoice.checked ? {} : { cut: cut.valueAsNumber, thicken: thicken.valueAsNumber };
  scene = set?.bounds ? new Scene(set, set.bounds, settings) : null;
  if (!set || scene) return;
  explain(set.resident ? "This set is empty." : "This set is on disk, but the device has no room for it.");
}

/**
 * Shows the whole scene: the spheres at a size that fits from any side, and a map as large as it can be.
 * @param {Scene} whole
 */
function cameraFitting(whole) {
  const angles = turned ? { yaw: camera.yaw, pitch: camera.pitch } : mapChoice.checked ? AXIS_VIEWS.z : {};
  const fitting = new Camera(angles);
  if (!mapChoice.checked) return fitting;
  const room = canvasSize().map((side) => (side * pixelPitch()) / 2);
  const scale = 1.12 * Math.max(whole.halfAlong(fitting.right) / room[0], whole.halfAlong(fitting.down) / room[1]);
  return new Camera({ ...angles, scale });
}

function redraw() {
  worthRetrying = false;
  if (!scene) return;
  if (!framed) camera = cameraFitting(scene);
  const [shown, from] = [scene, camera];
  const choice = { channel: channel.value, profile: /** @type {Profile} */ (kernel.value) };
  const Frame = mapChoice.checked ? MapFrame : SphereFrame;
  picture.draw((width, height) => new Frame(shown, from, width, height, choice));
  overlayRay(ray, camera);
  showAxes();
}

function showAxes() {
  document.querySelectorAll("#axes g").forEach((axis, i) => {
    const [x, y] = [camera.right[i], camera.down[i]];
    axis.querySelector("path")?.setAttribute("d", `M0 0L${x} ${y}`);
    axis.querySelector("text")?.setAttribute("transform", `translate(${1.4 * x} ${1.4 * y})`);
    axis.setAttribute("opacity", String(Math.min(4 * Math.hypot(x, y), 1)));
  });
}

/** @param {CastRay | null} chosen */
function setRay(chosen) {
  signals.ray();
  ray = chosen;
  showRay(ray);
  overlayRay(ray, camera);
  picture.highlight(ray?.hits.map((hit) => hit.id) ?? []);
}

/**
 * @param {number} x
 * @param {number} y
 */
async function pick(x, y) {
  if (mapChoice.checked) return pointAtMap([x, y]);
  if (!scene) return;
  const segment = segmentThrough(scene, camera, { x, y, pitch: pixelPitch() });
  const signal = signals.ray();
  try {
    setRay(segment && (await castRay(scene, segment, signal)));
  } catch (error) {
    if (signal.aborted) return;
    setRay(null);
    if (!isOutdated(error)) byId("ray-summary").textContent = messageOf(error);
  }
}

/**
 * Puts the pivot behind a place on the screen: at once at its old depth, then at the depth of what is there.
 * @param {number} x
 * @param {number} y
 */
async function movePivot(x, y) {
  const [shown, from, signal] = [scene, camera, signals.pivot()];
  camera = new Camera({ ...camera, pivot: camera.pointAt(x, y, dot(camera.pivot, camera.ahead)) });
  await new Promise((resolve) => setTimeout(resolve, PIVOT_DELAY_MS));
  if (!shown || signal.aborted) return;
  // A failure leaves the old depth. The picture meets the same cause, and reports it.
  const pivot = await findPivot(shown, from, { x, y, opaque: !mapChoice.checked }, signal).catch(() => null);
  if (pivot && !signal.aborted) camera = new Camera({ ...camera, pivot });
}

/**
 * Pans or zooms.
 * @param {Camera} moved
 * @param {number[]} [target] The place on the screen that the user zooms into.
 */
function move(moved, target) {
  turned = framed = true;
  camera = moved;
  const isOutOfSight = camera
    .project(camera.pivot)
    .some((place, i) => Math.abs(place) > (canvasSize()[i] * pixelPitch()) / 2);
  const [x, y] = target ?? [0, 0];
  if (target || isOutOfSight) movePivot(x, y);
  redraw();
}

/** @param {Camera} moved */
function turn(moved) {
  turned = true;
  camera = moved;
  redraw();
}

bindControls({
  orbit: (x, y) => turn(camera.orbited(x, y)),
  pan: (x, y) => move(camera.panned(x, y)),
  zoom: (factor, x, y) => move(camera.zoomed(factor, x, y), factor > 1 ? [x, y] : undefined),
  pick,
  hover: pointAtMap,
});

for (const [axis, angles] of Object.entries(AXIS_VIEWS)) {
  byId(`along-${axis}`).addEventListener("click", () => turn(camera.turned(angles)));
}

for (const slider of [cut, thicken]) {
  slider.addEventListener("input", () => {
    buildScene();
    redraw();
  });
}

for (const choice of [byId("views"), channel, kernel]) {
  choice.addEventListener("change", () => {
    picture.clear();
    setRay(null);
    buildScene();
    redraw();
  });
}

byId("reset").addEventListener("click", reset);
new ResizeObserver(redraw).observe(byId("stage"));
