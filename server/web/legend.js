// What goes with a column map: its legend, the value under the pointer, its facts, and the lines that give it.
import { byId, element, find, formatBriefly, formatReal, showFacts } from "./dom.js";
import { colourAt } from "./scale.js";
import { curlLine, pythonLines } from "./snippets.js";

/** @import { MapFrame } from "./map.js" */
/** @import { LogScale } from "./scale.js" */

const TICKS = 5;

/** @type {MapFrame | null} */
let shown = null;
/** @type {number[] | null} */
let pointer = null;

/** @param {MapFrame | null} map */
export function showMap(map) {
  shown = map?.values.length ? map : null;
  byId("map").hidden = !shown;
  byId("legend").hidden = !shown || shown.blank;
  pointAtMap(pointer);
  if (!shown) return;

  const { scene, camera, grid, options, scale, total } = shown;
  showLegend(scale);
  const sides = grid.steps.map((step, i) => formatBriefly(Math.hypot(...step) * grid.shape[i]));
  showFacts(byId("map-facts"), [
    ["Rows × columns", grid.shape.join(" × ")],
    ["Height × width × depth", [...sides, formatBriefly(options.max_distance)].join(" × ")],
    ["Sum × pixel area", formatReal(total)],
  ]);
  const isSquareOn = (/** @type {number} */ axis) =>
    [camera.ahead, camera.right, camera.down].some((side) => Math.abs(side[axis]) === 1);
  byId("map-repeats").hidden = scene.period.every((period, axis) => !period || isSquareOn(axis));
  byId("map-python").textContent = pythonLines(shown);
  const binary = ["-H 'Accept: application/x-safetensors'", "-o map.safetensors"];
  byId("map-curl").textContent = curlLine(scene.name, { grid, ...options }, ...binary);
}

/** @param {LogScale} scale */
function showLegend(scale) {
  const [first, last] = scale.ends;
  const placeAt = (/** @type {number} */ share) => first + share * (last - first);

  const bar = find("#legend canvas", HTMLCanvasElement);
  const image = new ImageData(bar.width, 1);
  for (let x = 0; x < bar.width; x++) image.data.set([...colourAt(placeAt(x / (bar.width - 1))), 255], 4 * x);
  bar.getContext("2d")?.putImageData(image, 0, 0);

  const labels = Array.from({ length: TICKS }, (_, tick) => {
    const place = placeAt(tick / (TICKS - 1));
    const sign = place === 0 && first === -last ? "±" : place < 0 || last === 0 ? "-" : "";
    return element("span", sign + formatBriefly(scale.magnitudeAt(place), 3));
  });
  byId("ticks").replaceChildren(...labels);
}

/** @param {number[] | null} place On the screen. */
export function pointAtMap(place) {
  pointer = place;
  const pixel = place && shown?.pixelAt(place[0], place[1]);
  byId("reading").textContent = pixel ? `image[${pixel.row}, ${pixel.column}] = ${formatReal(pixel.value)}` : "";
}
