// One chosen ray: its hits in a table, along a strip and over the picture, and the curl line that asks for them.
import { byId, countOf, digitsToTellApart, find, formatReal, tableRow } from "./dom.js";
import { client } from "./session.js";
import { curlLine } from "./snippets.js";
import { vector } from "./vector.js";

/** @import { Hit } from "/client/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{ origin: number[], end: number[] }} Segment */
/** @typedef {{ limit: number, radius?: number, fields?: (keyof RayHit)[] }} RayOptions */
/** @typedef {Pick<Hit, "id" | "distance" | "exit" | "sphere" | "impact">} RayHit The last two only if thickened. */
/** @typedef {Segment & { scene: Scene, options: RayOptions, hits: RayHit[] }} CastRay */

const MAX_HITS = 1000;

/**
 * The stretch of a line of sight inside the scene, rounded to keep the curl line short.
 * @param {Scene} scene
 * @param {Camera} camera
 * @param {{ x: number, y: number, pitch: number }} place On the screen, and a pixel's width there.
 * @returns {Segment | null}
 */
export function segmentThrough(scene, camera, { x, y, pitch }) {
  const span = scene.clip(camera.pointAt(x, y), camera.ahead);
  if (!span) return null;
  const [origin, end] = [span.near, span.far].map((depth) =>
    scene.toSetBriefly(camera.pointAt(x, y, depth), pitch * camera.scale),
  );
  return { origin, end };
}

/**
 * @param {Scene} scene
 * @param {Segment} segment
 * @param {AbortSignal} signal
 * @returns {Promise<CastRay>}
 */
export async function castRay(scene, { origin, end }, signal) {
  /** @type {RayOptions} */
  const options = { limit: MAX_HITS };
  if (scene.radius)
    Object.assign(options, { radius: scene.radius, fields: ["id", "distance", "exit", "sphere", "impact"] });
  const lists = await client().rays(
    scene.name,
    { origins: origin, ends: end },
    { ...options, ifMatch: scene.version, signal },
  );
  return { scene, origin, end, options, hits: lists.at(0) };
}

/** @param {Segment} segment */
const lengthOf = ({ origin, end }) => Math.hypot(...vector((axis) => end[axis] - origin[axis]));

/** @param {CastRay | null} ray */
export function showRay(ray) {
  byId("ray").hidden = !ray;
  byId("ray-prompt").hidden = Boolean(ray);
  byId("ray-summary").textContent = "";
  if (!ray) return;

  const { scene, origin, end, options, hits } = ray;
  byId("ray-summary").textContent = `${hits.length === MAX_HITS ? "The first " : ""}${countOf(hits.length, "hit")}`;
  byId("ray-length").textContent = formatReal(lengthOf(ray));
  find("#strip", SVGElement).replaceChildren(...hits.map((hit) => stripBar(hit, lengthOf(ray) || 1)));
  const digits = digitsToTellApart(hits.flatMap(({ distance, exit }) => [distance, exit]));
  byId("hits").replaceChildren(
    ...hits.map(({ id, distance, exit, sphere, impact }, i) => {
      const isMissed = options.radius && impact > sphere[3];
      const ends = [distance, exit].map((place) => formatReal(place, digits));
      const row = tableRow([isMissed ? `${i + 1}*` : i + 1, id, ...ends, formatReal(exit - distance)]);
      row.classList.toggle("muted", Boolean(isMissed));
      return row;
    }),
  );
  byId("ray-thickened").textContent = options.radius
    ? `The lengths are those of spheres thickened by ${options.radius}. Without that, the ray misses those marked *.`
    : "";
  byId("curl").textContent = curlLine(scene.name, "rays", { rays: [{ origin, end }], ...options });
}

/**
 * @param {RayHit} hit
 * @param {number} length
 */
function stripBar({ id, distance, exit }, length) {
  const svgElement = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const bar = svgElement("rect");
  bar.setAttribute("x", `${(100 * distance) / length}%`);
  bar.setAttribute("width", `${Math.max((100 * (exit - distance)) / length, 0.01)}%`);
  bar.setAttribute("y", "20%");
  bar.setAttribute("height", "60%");
  bar.appendChild(svgElement("title")).textContent = `Sphere ${id}`;
  return bar;
}

/**
 * Draws the ray over the picture, with a dot where it enters each sphere.
 * @param {CastRay | null} ray
 * @param {Camera} camera
 */
export function overlayRay(ray, camera) {
  let [line, dots] = ["", ""];
  if (ray) {
    const [origin, end] = [ray.origin, ray.end].map((point) => ray.scene.toView(point));
    const placeAt = (/** @type {number} */ share) =>
      camera.project(vector((axis) => origin[axis] + share * (end[axis] - origin[axis])));
    line = `M${placeAt(0)}L${placeAt(1)}`;
    dots = ray.hits.map((hit) => `M${placeAt(hit.distance / (lengthOf(ray) || 1))}h0`).join("");
  }
  find("#ray-line", SVGElement).setAttribute("d", line);
  find("#ray-hits", SVGElement).setAttribute("d", dots);
}
