// The picture of one version of one set: its view, camera and chosen ray, and what each control does to them.
import { RaysphereError } from "/client/index.js";
import { whyBlank } from "./blank.js";
import { AXIS_VIEWS, Camera } from "./camera.js";
import { chosenMap, offerChannels, showOutside } from "./choices.js";
import { bindControls, pixelPitch } from "./controls.js";
import { byId, find, latestSignal, messageOf } from "./dom.js";
import { pointAtMap, showMap } from "./legend.js";
import { MapFrame } from "./map.js";
import { MAP_KINDS } from "./maps.js";
import { canvasSize, Picture } from "./picture.js";
import { findPivot } from "./pivot.js";
import { castRay, overlayRay, segmentThrough, showRay } from "./ray.js";
import { Scene } from "./scene.js";
import { NO_SURVEY, surveySet } from "./survey.js";
import { SphereFrame } from "./trace.js";
import { advance, dot } from "./vector.js";

/** @import { SetInfo } from "/client/index.js" */
/** @import { View } from "./picture.js" */
/** @import { CastRay } from "./ray.js" */

const PIVOT_DELAY_MS = 60; // Lets a turn of the wheel end before the daemon is asked.
const MAP_MARGINS = [16, 36]; // Pixels beside a map, and above and below it, where the labels are.

const [cut, thicken, depth, showAll] = ["#cut", "#thicken", "#depth", "#show-all"].map((selector) =>
  find(selector, HTMLInputElement),
);
const signals = { survey: latestSignal(), ray: latestSignal(), pivot: latestSignal() };
const isSlice = () => chosenMap()?.kind === MAP_KINDS.slice;

/** Tells that the daemon no longer holds what is shown, or no longer takes the key. */
export const events = new EventTarget();

/** @type {SetInfo | undefined} */
let set;
let survey = NO_SURVEY;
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
  async onDone(frame, signal) {
    if (frame.blank) explain(await whyBlank(frame, survey, signal));
  },
  onError(error) {
    worthRetrying = isOutdated(error);
    if (worthRetrying) return picture.isEmpty && explain("The set changed while it was drawn. The page keeps trying.");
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
 * Shows a set. For a new version of the set before, the view stays where it was if it can, and the old picture stays
 * until the new one is whole.
 * @param {SetInfo | undefined} next
 */
export async function viewSet(next) {
  const signal = signals.survey();
  const isSame = next !== undefined && next.name === set?.name;
  worthRetrying = false;
  setRay(null);
  if (!isSame) {
    [set, survey, showAll.checked] = [undefined, NO_SURVEY, false];
    picture.clear();
    explain("");
    reset();
  }
  offerChannels(next, isSame);
  if (!next) return;

  picture.hold();
  // Without a survey, the whole set is framed. The picture meets the same cause, and reports it.
  const surveyed = await surveySet(next, signal).catch(() => NO_SURVEY);
  if (signal.aborted) return;
  const before = scene;
  [set, survey] = [next, surveyed];
  buildScene();
  if (framed && scene && before) {
    const pivot = scene.toView(before.toSet(camera.pivot));
    camera = camera.turned({ pivot, scale: (camera.scale * before.unit) / scene.unit });
    framed = Math.hypot(...pivot) <= 1 && camera.scale < 2;
  }
  redraw("replace");
}

/** Draws again if the last try failed for a reason that may have passed. */
export function retry() {
  if (worthRetrying) redraw();
}

function reset() {
  turned = framed = false;
  cut.value = thicken.value = depth.value = "0";
  buildScene();
  redraw();
}

function buildScene() {
  signals.pivot();
  showOutside(set, survey.bulk);
  const settings = chosenMap() ? {} : { cut: cut.valueAsNumber, thicken: thicken.valueAsNumber };
  const bounds = (showAll.checked ? null : survey.bulk?.bounds) ?? set?.bounds;
  scene = set && bounds ? new Scene(set, bounds, settings) : null;
  if (!set || scene) return;
  picture.clear();
  explain(set.resident ? "This set is empty." : "This set is on disk, but the device has no room for it.");
}

/**
 * Slides a camera's pivot along the line of sight, to where the slider puts the slice.
 * @param {Camera} from
 * @param {Scene} whole
 */
function atChosenDepth(from, whole) {
  const shift = depth.valueAsNumber * whole.halfAlong(from.ahead) - dot(from.pivot, from.ahead);
  return new Camera({ ...from, pivot: advance(from.pivot, from.ahead, shift) });
}

/**
 * Shows the whole scene: the spheres at a size that fits from any side, and a map as large as it can be.
 * @param {Scene} whole
 */
function cameraFitting(whole) {
  const angles = turned ? { yaw: camera.yaw, pitch: camera.pitch } : chosenMap() ? AXIS_VIEWS.z : {};
  const fitting = new Camera(angles);
  if (!chosenMap()) return fitting;
  const room = canvasSize().map((side, i) => Math.max(side / 2 - MAP_MARGINS[i], side / 4) * pixelPitch());
  const scale = Math.max(whole.halfAlong(fitting.right) / room[0], whole.halfAlong(fitting.down) / room[1]);
  const filling = new Camera({ ...angles, scale });
  return isSlice() ? atChosenDepth(filling, whole) : filling;
}

/** @param {"draw" | "replace"} manner */
function redraw(manner = "draw") {
  worthRetrying = false;
  const map = chosenMap();
  byId("map-title").textContent = map?.kind.title ?? "";
  if (!scene) return;
  if (framed) depth.valueAsNumber = dot(camera.pivot, camera.ahead) / scene.halfAlong(camera.ahead);
  else camera = cameraFitting(scene);
  const [shown, from] = [scene, camera];
  /** @type {View} */
  const view = (width, height) =>
    map ? new MapFrame(shown, from, width, height, map) : new SphereFrame(shown, from, width, height);
  if (picture.isEmpty) byId("placeholder").textContent ||= "Drawing…";
  picture[manner](view);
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
  if (chosenMap()) return pointAtMap([x, y]);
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
  if (isSlice()) return; // It runs through the pivot, and must stay where it is.
  await new Promise((resolve) => setTimeout(resolve, PIVOT_DELAY_MS));
  if (!shown || signal.aborted) return;
  // A failure leaves the old depth. The picture meets the same cause, and reports it.
  const pivot = await findPivot(shown, from, { x, y, opaque: !chosenMap() }, signal).catch(() => null);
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

depth.addEventListener("input", () => {
  signals.pivot();
  if (scene) camera = atChosenDepth(camera, scene);
  redraw();
});

showAll.addEventListener("change", () => {
  framed = false;
  setRay(null);
  buildScene();
  redraw();
});

for (const id of ["views", "channel", "absorption", "kernel"]) {
  byId(id).addEventListener("change", () => {
    picture.clear();
    if (scene) explain("");
    setRay(null);
    buildScene();
    redraw();
  });
}

byId("reset").addEventListener("click", reset);
new ResizeObserver(() => redraw()).observe(byId("stage"));
