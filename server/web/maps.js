// The kinds of map. Each is a choice among the page's views, under the same name.
import { formatBriefly, formatReal } from "./dom.js";
import { dot } from "./vector.js";

/** @import { Profile } from "/client/index.js" */
/** @import { Camera } from "./camera.js" */
/** @import { MapFrame } from "./map.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{ kind: MapKind, channel: string, absorption: string, profile: Profile }} MapChoice */

/**
 * @typedef {object} MapKind
 * @property {string} title
 * @property {"rays" | "points"} route
 * @property {"sum" | "intensity"} column Of the result, that has the pixels' values.
 * @property {(scene: Scene, camera: Camera) => number} depth Of the grid's plane, in view units.
 * @property {(choice: MapChoice, length: number) => Record<string, any>} options As the HTTP API spells them. `length`
 *   is the way through the scene.
 * @property {(map: MapFrame) => string[][]} facts
 * @property {(channel: string) => string} whyBlank If there are spheres in view, with a size and a value.
 */

/** @param {MapChoice} choice */
const sumOf = ({ channel, profile }) => ({
  mode: "sum",
  channels: channel === "weight" ? undefined : [channel],
  profile,
});

/** @param {number[]} lengths */
const product = (lengths) => lengths.map((length) => formatBriefly(length)).join(" × ");

/** @type {Record<string, MapKind>} */
export const MAP_KINDS = {
  column: {
    title: "Column map",
    route: "rays",
    column: "sum",
    depth: (scene, camera) => -scene.halfAlong(camera.ahead),
    options: (choice, length) => ({ ...sumOf(choice), sampling: "area", max_distance: length }),
    facts: ({ sides, options, total }) => [
      ["Height × width × depth", product([...sides, options.max_distance])],
      ["Sum × pixel area", formatReal(total)],
    ],
    whyBlank: (channel) => `The map is 0 everywhere, as the ${channel} of the spheres in this view adds up to 0.`,
  },

  slice: {
    title: "Slice",
    route: "points",
    column: "sum",
    depth: (_, camera) => dot(camera.pivot, camera.ahead),
    options: sumOf,
    facts: ({ sides, middle }) => [
      ["Height × width", product(sides)],
      ["Centre", middle.join(", ")],
    ],
    whyBlank: (channel) => `No pixel of this slice lies in a sphere that has any ${channel}. Move it with Depth.`,
  },

  light: {
    title: "Emission with absorption",
    route: "rays",
    column: "intensity",
    depth: (scene, camera) => -scene.halfAlong(camera.ahead),
    options: ({ channel, absorption, profile }, length) => ({
      mode: "transfer",
      emission: [channel],
      absorption: [absorption],
      profile,
      sampling: "area",
      max_distance: length,
    }),
    facts: ({ sides, options, total }) => [
      ["Height × width × depth", product([...sides, options.max_distance])],
      ["Intensity × pixel area", formatReal(total)],
    ],
    whyBlank: (channel) => `No light gets out: the absorption hides all the ${channel} of the spheres in this view.`,
  },
};
