// Finds out how deep the thing lies that the user zooms into, so that an orbit can turn about it.
import { client } from "./session.js";

/** @import { Camera } from "./camera.js" */
/** @import { Scene } from "./scene.js" */

const REACHES = [0, 0.03, 0.3]; // How far from the pointer to look, in turn, in screen units.
const MAX_HITS = 10_000;

/**
 * The middle of what lies in front, or in a map, the densest sphere on the line of sight.
 * @param {Scene} scene
 * @param {Camera} camera
 * @param {{ x: number, y: number, opaque: boolean }} place On the screen, and whether spheres there hide each other.
 * @param {AbortSignal} signal
 * @returns {Promise<number[] | null>} In view units; null if nothing is near.
 */
export async function findPivot(scene, camera, { x, y, opaque }, signal) {
  const span = scene.clip(camera.pointAt(x, y), camera.ahead);
  if (!span) return null;
  const [origins, ends] = [span.near, span.far].map((depth) => scene.toSet(camera.pointAt(x, y, depth)));
  const screenUnit = camera.scale * scene.unit;
  for (const reach of REACHES) {
    const lists = await client().rays(
      scene.name,
      { origins, ends },
      {
        fields: ["distance", "exit", "term"],
        profile: "cubic_spline",
        limit: MAX_HITS,
        radius: Math.min(scene.radius + reach * screenUnit, scene.thickest),
        ifMatch: scene.version,
        signal,
      },
    );
    const hits = lists.at(0);
    if (hits.length === 0) continue;

    const { distance, exit } = opaque
      ? frontOf(hits, 2 * screenUnit)
      : hits.reduce((a, b) => (b.term > a.term ? b : a));
    return camera.pointAt(x, y, span.near + (distance + exit) / 2 / scene.unit);
  }
  return null;
}

/**
 * The stretch of a ray from its first hit to the last that follows within a depth.
 * @param {{ distance: number, exit: number }[]} hits
 * @param {number} depth
 */
function frontOf(hits, depth) {
  const [{ distance }] = hits;
  const exits = hits.filter((hit) => hit.distance <= distance + depth).map((hit) => hit.exit);
  return { distance, exit: Math.min(Math.max(...exits), distance + depth) };
}
