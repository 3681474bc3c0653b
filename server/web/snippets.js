// The lines that ask the daemon for what the page shows. The key stays out of them, as they may be copied anywhere.
import { currentKey } from "./session.js";

/** @import { MapFrame } from "./map.js" */

/**
 * @param {string} name The set's.
 * @param {"rays" | "points"} route
 * @param {object} body
 * @param {...string} more Further options.
 */
export function curlLine(name, route, body, ...more) {
  const words = [
    `curl '${location.origin}/v1/sets/${encodeURIComponent(name)}/${route}'`,
    ...(currentKey() ? ['-H "Authorization: Bearer $RAYSPHERE_API_KEY"'] : []),
    ...more,
    `-d '${JSON.stringify(body)}'`,
  ];
  return words.join(" \\\n  ");
}

/** @param {unknown} value Numbers, names and lists of them. A grid's steps come out one under the other. */
const literal = (value) => JSON.stringify(value).replaceAll(",", ", ").replaceAll("], [", "],\n           [");

/** @param {MapFrame} map */
export function pythonLines({ scene, kind, grid, options }) {
  const key = currentKey() ? ', api_key=os.environ["RAYSPHERE_API_KEY"]' : "";
  const keywords = (/** @type {object} */ object) =>
    Object.entries(object).flatMap(([name, value]) => (value === undefined ? [] : `    ${name}=${literal(value)},`));
  return [
    ...(key ? ["import os"] : []),
    "import raysphere",
    `client = raysphere.Client(${literal(location.origin)}${key})`,
    "grid = raysphere.Grid(",
    ...keywords(grid),
    ")",
    `image = client.${kind.route}(`,
    `    ${literal(scene.name)}, grid,`,
    ...keywords(options),
    `)${kind.column === "sum" ? "" : `.${kind.column}`}${(options.channels ?? options.emission) ? "[..., 0]" : ""}`,
  ].join("\n");
}
