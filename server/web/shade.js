// Colours and lights a traced frame.
import { ramp } from "./ramp.js";
import { clamp } from "./vector.js";

/** @import { SphereFrame } from "./trace.js" */

export const NO_SPHERE = -1;

const colourAt = ramp([
  [112, 88, 232],
  [58, 134, 245],
  [52, 196, 214],
  [168, 240, 196],
]);
const HIGHLIGHT = [255, 168, 61];

// Unit vectors to the right, downward and toward the eye.
const LIGHT = [-0.42, -0.58, 0.7];
const GLINT = [-0.228, -0.315, 0.921]; // Halfway between the light and the eye.

const OCCLUSION_REACH = 0.04; // In screen units.

/**
 * @param {SphereFrame} frame
 * @param {Set<number>} highlighted Ids.
 */
export function shade(frame, highlighted) {
  const image = new ImageData(frame.width, frame.height);
  const { data } = image;
  const depthAround = meanDepths(frame);
  for (let pixel = 0; pixel < frame.id.length; pixel++) {
    const id = frame.id[pixel];
    if (id === NO_SPHERE) continue;
    // Colour follows height, with a little scatter by id to tell neighbours apart.
    const scatter = Math.imul(id, 0x9e3779b1) / 2 ** 32;
    const colour = highlighted.has(id) ? HIGHLIGHT : colourAt(frame.level[pixel] + 0.16 * scatter);
    const x = frame.normal[2 * pixel];
    const y = frame.normal[2 * pixel + 1];
    const z = Math.sqrt(Math.max(0, 1 - x * x - y * y));
    const diffuse = 0.27 + 0.2 * z + 0.62 * Math.max(0, x * LIGHT[0] + y * LIGHT[1] + z * LIGHT[2]);
    const glint = 110 * Math.max(0, x * GLINT[0] + y * GLINT[1] + z * GLINT[2]) ** 48;

    // What lies deeper than its surroundings gets less light (Luft, Colditz and Deussen 2006), as does what is far.
    const sunk = Math.max(0, frame.depth[pixel] - depthAround(pixel)) / frame.camera.scale;
    const exposure = (0.25 + 0.75 / (1 + 14 * sunk)) * clamp(0.9 - 0.3 * frame.depth[pixel], 0.5, 1);

    for (let channel = 0; channel < 3; channel++) {
      data[4 * pixel + channel] = (colour[channel] * diffuse + glint) * exposure;
    }
    data[4 * pixel + 3] = 255;
  }
  return image;
}

/**
 * Gives the mean depth of the spheres in a square around any pixel that sees one.
 * @param {SphereFrame} frame
 */
function meanDepths({ width, height, pitch, depth, id }) {
  const reach = Math.ceil(OCCLUSION_REACH / pitch);
  const depths = summedAreas(width, height, (pixel) => depth[pixel]);
  const counts = summedAreas(width, height, (pixel) => Number(id[pixel] !== NO_SPHERE));
  return (/** @type {number} */ pixel) => {
    const x = pixel % width;
    const y = (pixel - x) / width;
    const left = Math.max(x - reach, 0);
    const right = Math.min(x + reach + 1, width);
    const top = Math.max(y - reach, 0) * (width + 1);
    const bottom = Math.min(y + reach + 1, height) * (width + 1);
    const sum = (/** @type {Float64Array} */ table) =>
      table[bottom + right] - table[bottom + left] - table[top + right] + table[top + left];
    return sum(depths) / sum(counts);
  };
}

/**
 * A table of width + 1 columns, whose entry (x, y) sums the values above and to the left of pixel (x, y).
 * @param {number} width
 * @param {number} height
 * @param {(pixel: number) => number} value
 */
function summedAreas(width, height, value) {
  const table = new Float64Array((width + 1) * (height + 1));
  for (let y = 0; y < height; y++) {
    let row = 0;
    for (let x = 0; x < width; x++) {
      row += value(y * width + x);
      table[(y + 1) * (width + 1) + x + 1] = table[y * (width + 1) + x + 1] + row;
    }
  }
  return table;
}
