// What the daemon holds, as lists and tables: its sets, one set's facts, and the query log.
import { byId, countOf, element, formatCount, formatMs, tableRow } from "./dom.js";

/** @import { LoggedQuery, SetInfo } from "/client/index.js" */

/**
 * @param {SetInfo[]} sets
 * @param {SetInfo | undefined} current
 */
export function showSets(sets, current) {
  const hadFocus = byId("sets").contains(document.activeElement);
  const links = sets.map((set) => {
    const link = element("a", element("span", set.name), element("span", formatCount(set.count)));
    link.href = `#${set.name}`;
    link.title = set.name;
    link.ariaCurrent = set === current ? "true" : null;
    return link;
  });
  byId("sets").replaceChildren(...links.map((link) => element("li", link)));
  if (hadFocus) links.find((link) => link.ariaCurrent)?.focus();

  byId("details").hidden = !current;
  if (!current) return;
  byId("set-name").textContent = current.name;
  byId("facts").replaceChildren(
    ...factsOf(current).flatMap(([term, fact]) => [element("dt", term), element("dd", fact)]),
  );
}

/** @param {SetInfo} set */
function factsOf({ count, version, bounds, period, durable, deviceBytes }) {
  const brief = (/** @type {number} */ value) => {
    const rounded = Number(value.toPrecision(4));
    return Math.abs(rounded) < 1e6 ? String(rounded) : rounded.toExponential();
  };
  return [
    ["Spheres", formatCount(count)],
    ["Version", String(version)],
    ...(bounds ? ["x", "y", "z"].map((name, axis) => [name, bounds.map((end) => brief(end[axis])).join(" to ")]) : []),
    ["Period", period?.map(brief).join(", ") ?? "none"],
    ["Kept", durable ? "on disk" : "in memory only"],
    ["Device", `${(deviceBytes / 1e6).toFixed(1)} MB`],
  ];
}

/** @param {LoggedQuery[]} queries */
export function showQueries(queries) {
  const rows = queries.map(({ time, set, kind, queryCount, mode, method, hitCount, status, timingMs }) => {
    const row = tableRow([
      new Date(time).toLocaleTimeString("en-GB"),
      set,
      countOf(queryCount, kind === "rays" ? "ray" : "point"),
      mode ?? "",
      method ?? "",
      formatCount(hitCount),
      status,
      formatMs(timingMs.compute),
      formatMs(timingMs.total),
    ]);
    row.classList.toggle("failed", status >= 400);
    return row;
  });
  byId("queries").replaceChildren(...rows);
}
