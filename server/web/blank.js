// Finds out why a picture shows nothing.
import { MapFrame } from "./map.js";
import { Scene } from "./scene.js";
import { SphereFrame } from "./trace.js";

/** @import { Frame } from "./picture.js" */
/** @import { Survey } from "./survey.js" */

const ROWS = 64;

/**
 * Whether any sphere is in a frame's view, however small. Coarse rays are made so thick that none slips between them.
 * @param {Frame} frame
 * @param {number} cut
 * @param {AbortSignal} signal
 */
async function isOccupied({ scene, camera, width, height }, cut, signal) {
  const pixel = (2 / ROWS) * camera.scale * scene.unit;
  const radius = scene.radius + Math.min(0.75 * pixel, scene.thickest);
  const [columns, rows] = [width, height].map((side) => Math.ceil((side * ROWS) / Math.min(width, height)));
  const coarse = new SphereFrame(new Scene(scene.set, scene.bounds, { cut, radius }), camera, columns, rows);
  await coarse.trace(signal);
  return !coarse.blank;
}

/**
 * @param {Frame} frame
 * @param {Survey} survey
 * @param {AbortSignal} signal
 */
export async function whyBlank(frame, { pointsOnly, zeros }, signal) {
  const { cut } = frame.scene;
  if (!(await isOccupied(frame, cut, signal))) {
    return cut && (await isOccupied(frame, 0, signal))
      ? "Cut away has removed all the spheres in this view."
      : "No sphere lies in this view. Reset brings them back.";
  }
  if (!(frame instanceof MapFrame)) return "No sphere covers a pixel here. Use Thicken to show the small ones.";
  const { channel } = frame.choice;
  if (zeros.includes(channel)) return `The map is 0 everywhere, as the spheres' ${channel} is 0.`;
  if (pointsOnly) return "The map is 0 everywhere, as the spheres' radius is 0.";
  return frame.kind.whyBlank(channel);
}
