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
import { realIn } from "./typed.js";
import { clamp } from "./vector.js";

/** @import { LogFilters, LoggedQuery } from "/client/index.js" */

const ROWS = 100;
const POLL_MS = 2000;
const IDLE_FACTOR = 20; // A filter that makes the daemon search a long log is asked that much less often,
const LONGEST_PAUSE_MS = 15_000; // but at least this often.
const SEARCHED_ROWS = 2000; // The daemon matches whole names, so the page looks for a part of one in the newest rows.

const form = find("#filters", HTMLFormElement);
const nextSignal = latestSignal();
const hasChanged = changeDetector();
let reachable = false;

/** @returns {LogFilters} */
function filters() {
  const field = (/** @type {string} */ name) => find(`#filters [name=${name}]`, HTMLInputElement);
  /** @type {<T>(name: string, parse: (text: string) => T) => T | undefined} */
  const read = (name, parse) => (field(name).value.trim() ? parse(field(name).value.trim()) : undefined);
  return {
    set: read("set", String),
    client: read("client", String),
    notClient: field("own").checked ? undefined : PAGE_NAME,
    status: read("status", Number),
    minMs: realIn(field("slow")),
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

/**
 * The newest rows that pass the filters, and what to say of them.
 * @param {AbortSignal} signal
 */
async function search(signal) {
  const { client: name, notClient, ...others } = filters();
  if (!name) return { queries: await client().queries({ ...others, notClient, limit: ROWS, signal }), remark: "" };

  const [whole, newest] = await Promise.all([
    client().queries({ ...others, client: name, limit: ROWS, signal }),
    client().queries({ ...others, notClient, limit: SEARCHED_ROWS, signal }),
  ]);
  const partial = newest.filter((row) => row.client !== name && row.client?.toLowerCase().includes(name.toLowerCase()));
  const queries = [...whole, ...partial].sort((a, b) => b.id - a.id).slice(0, ROWS);
  const isCutShort = newest.length === SEARCHED_ROWS && queries.length < ROWS;
  const remark = `Beyond the newest ${formatCount(SEARCHED_ROWS)} queries, only a client's whole name is found.`;
  return { queries, remark: isCutShort ? remark : "" };
}

/** @param {{ queries: LoggedQuery[], remark: string }} found */
function show({ queries, remark }) {
  byId("log-remark").textContent = remark;
  if (hasChanged(queries)) byId("queries").replaceChildren(...queries.map(rowOf));
}

async function refresh() {
  if (!reachable) return;
  const signal = nextSignal();
  try {
    const { queries, remark } = await search(signal);
    show({ queries, remark: queries.length ? remark : `No queries match. ${remark}`.trim() });
  } catch (error) {
    if (signal.aborted || (error instanceof RaysphereError && error.status === 0)) return;
    show({ queries: [], remark: messageOf(error) });
  }
}

/** Empties the table until the daemon answers again. */
export function clearLog() {
  reachable = false;
  nextSignal();
  show({ queries: [], remark: "" });
}

/** @param {boolean} answers Whether the daemon answers, and takes the key. */
export function followLog(answers) {
  const isBack = answers && !reachable;
  reachable = answers;
  if (isBack) refresh();
}

form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => event.preventDefault());

let lastMs = 0;
repeat(async () => {
  const started = performance.now();
  await refresh();
  const tookMs = performance.now() - started;
  const usualMs = Math.min(tookMs, lastMs); // One slow reply tells nothing about the next.
  lastMs = tookMs;
  return clamp(IDLE_FACTOR * usualMs, POLL_MS, LONGEST_PAUSE_MS);
});
