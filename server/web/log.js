// The query log as a table that keeps itself up to date, and its filters.
import { RaysphereError } from "/client/index.js";
import {
  byId,
  changeDetector,
  countOf,
  find,
  formatCount,
  formatMs,
  latestSignal,
  messageOf,
  repeat,
  tableRow,
} from "./dom.js";
import { client, PAGE_NAME } from "./session.js";

/** @import { LogFilters, LoggedQuery } from "/client/index.js" */

const ROWS = 100;
const POLL_MS = 2000;
const IDLE_FACTOR = 20; // A filter that makes the daemon search a long log is asked that much less often.

const form = find("#filters", HTMLFormElement);
const nextSignal = latestSignal();
const hasChanged = changeDetector();
let reachable = false;

/** @returns {LogFilters} */
function filters() {
  const field = (/** @type {string} */ name) => find(`#filters [name=${name}]`, HTMLInputElement);
  /** @type {<T>(name: string, parse: (text: string) => T) => T | undefined} */
  const read = (name, parse) => (field(name).value.trim() ? parse(field(name).value.trim()) : undefined);
  const name = read("client", String);
  return {
    set: read("set", String),
    client: name,
    notClient: name || field("own").checked ? undefined : PAGE_NAME,
    status: read("status", Number),
    minMs: read("slow", Number),
    since: read("since", (text) => new Date(text)),
    until: read("until", (text) => new Date(Date.parse(text) + 59_999)), // The whole of that minute.
  };
}

/** @param {LoggedQuery} query */
function rowOf({
  time,
  client: name,
  peer,
  set,
  kind,
  queryCount,
  mode,
  method,
  options,
  hitCount,
  status,
  code,
  timingMs,
}) {
  const when = new Date(time);
  const isToday = when.toDateString() === new Date().toDateString();
  const given = Object.entries(options ?? {}).filter(([option]) => option !== "mode");
  const row = tableRow([
    isToday ? when.toLocaleTimeString("en-GB") : when.toLocaleString("sv"),
    name ?? "",
    peer ?? "",
    set,
    countOf(queryCount, kind === "rays" ? "ray" : "point"),
    mode ?? "",
    method ?? "",
    given.map(([option, value]) => `${option}=${typeof value === "string" ? value : JSON.stringify(value)}`).join(" "),
    code ? `${status} ${code}` : status,
    formatCount(hitCount),
    formatMs(timingMs.compute),
    formatMs(timingMs.total),
  ]);
  for (const cell of row.cells) cell.title = cell.textContent; // Long ones are cut short.
  row.classList.toggle("failed", status >= 400);
  return row;
}

async function refresh() {
  if (!reachable) return;
  const signal = nextSignal();
  /** @type {LoggedQuery[]} */
  let queries = [];
  let remark;
  try {
    queries = await client().queries({ ...filters(), limit: ROWS, signal });
    remark = queries.length ? "" : "No queries match.";
  } catch (error) {
    if (signal.aborted || (error instanceof RaysphereError && error.status === 0)) return;
    remark = messageOf(error);
  }
  byId("log-remark").textContent = remark;
  if (hasChanged(queries)) byId("queries").replaceChildren(...queries.map(rowOf));
}

/** @param {boolean} answers Whether the daemon answers, and takes the key. */
export function followLog(answers) {
  const isBack = answers && !reachable;
  reachable = answers;
  if (isBack) refresh();
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());

repeat(async () => {
  const started = performance.now();
  await refresh();
  return Math.max(POLL_MS, IDLE_FACTOR * (performance.now() - started));
});
