// What the daemon made of an uploaded file: the first rows as it read them.
import { byId, countOf, element, find, messageOf, tableRow } from "./dom.js";
import { client } from "./session.js";

/** @import { WrittenSet } from "/client/index.js" */

const ROWS = 5;

/** @param {WrittenSet} set */
export function summaryOf({ name, count, skippedLines }) {
  const skipped = skippedLines ? `, after skipping ${countOf(skippedLines, "title line")}` : "";
  return `Loaded ${countOf(count, "sphere")} into ${name}${skipped}.`;
}

/** @param {WrittenSet} set */
export async function showReceipt(set, remark = "") {
  byId("receipt-remark").textContent = remark;
  byId("receipt-title").textContent = summaryOf(set);
  const table = byId("first-rows");
  try {
    const { ids, spheres, weights, layers, channels } = await client().spheres(set.name, {
      limit: ROWS,
      ifMatch: set.version,
    });
    const names = ["id", "x", "y", "z", "radius", "weight", "layers", ...Object.keys(channels)];
    const rows = Array.from(ids, (id, i) =>
      tableRow([
        id,
        ...spheres.subarray(4 * i, 4 * i + 4),
        ...[weights, layers, ...Object.values(channels)].map((column) => column[i]),
      ]),
    );
    table.replaceChildren(
      element("thead", element("tr", ...names.map((name) => element("th", name)))),
      element("tbody", ...rows),
    );
  } catch (error) {
    table.replaceChildren(element("tbody", tableRow([`They could not be read back: ${messageOf(error)}`])));
  }
  find("#receipt", HTMLDialogElement).showModal();
}
