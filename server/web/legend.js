// What goes with a map: its legend, the value under the pointer, its facts, and the lines that give it.
import { byId, element, find, formatBriefly, formatReal, showFacts } from "./dom.js";
import { colourAt } from "./scale.js";
import { curlLine, pythonLines } from "./snippets.js";

/** @import { MapFrame } from "./map.js" */
/** @import { LogScale } from "./scale.js" */

const TICK_COUNTS = [5, 3];
const TICK_GAP = 8; // The fewest pixels between two labels.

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

  const { scene, camera, kind, grid, options, scale } = shown;
  showLegend(scale);
  showFacts(byId("map-facts"), [["Rows × columns", grid.shape.join(" × ")], ...kind.facts(shown)]);
  const isSquareOn = (/** @type {number} */ axis) =>
    [camera.ahead, camera.right, camera.down].some((side) => Math.abs(side[axis]) === 1);
  byId("map-repeats").hidden = !scene.isTilted && scene.period.every((period, axis) => !period || isSquareOn(axis));
  byId("map-python").textContent = pythonLines(shown);
  const binary = ["-H 'Accept: application/x-safetensors'", "-o map.safetensors"];
  byId("map-curl").textContent = curlLine(scene.name, kind.route, { grid, ...options }, ...binary);
}

/** @param {LogScale} scale */
function showLegend(scale) {
  const [first, last] = scale.ends;
  const placeAt = (/** @type {number} */ share) => first + share * (last - first);

  const bar = find("#legend canvas", HTMLCanvasElement);
  const image = new ImageData(bar.width, 1);
  for (let x = 0; x < bar.width; x++) image.data.set([...colourAt(placeAt(x / (bar.width - 1))), 255], 4 * x);
  const context = /** @type {CanvasRenderingContext2D} */ (bar.getContext("2d"));
  context.putImageData(image, 0, 0);

  const labelsOf = (/** @type {number} */ count) =>
    Array.from({ length: count }, (_, tick) => {
      const place = placeAt(tick / (count - 1));
      const sign = place === 0 && first === -last ? "±" : place < 0 || last === 0 ? "-" : "";
      return sign + formatBriefly(scale.magnitudeAt(place), 3);
    });
  // The outer labels lie wholly inside the bar, and the others are centred on their ticks.
  const { fontSize, fontFamily } = getComputedStyle(byId("ticks"));
  context.font = `${fontSize} ${fontFamily}`;
  const fit = (/** @type {string[]} */ labels) =>
    labels.every((label) => 1.5 * context.measureText(label).width + TICK_GAP < bar.clientWidth / (labels.length - 1));
  const labels = TICK_COUNTS.map(labelsOf).find(fit) ?? labelsOf(2);
  byId("ticks").replaceChildren(...labels.map((label) => element("span", label)));
}

/** @param {number[] | null} place On the screen. */
export function pointAtMap(place) {
  pointer = place;
  const pixel = place && shown?.pixelAt(place[0], place[1]);
  byId("reading").textContent = pixel ? `image[${pixel.row}, ${pixel.column}] = ${formatReal(pixel.value)}` : "";
}
