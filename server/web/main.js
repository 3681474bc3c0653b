// Follows the daemon: which sets it holds, which of them the address names, and when that one changes.
import { RaysphereError } from "/client/index.js";
import { hasReadKey, showAccess } from "./access.js";
import { bindDialogs } from "./dialogs.js";
import { byId, changeDetector, find, latestSignal, messageOf, repeat, showNotice } from "./dom.js";
import { showSets } from "./listings.js";
import { clearLog, followLog } from "./log.js";
import { client, currentKey, useKey } from "./session.js";
import { events, explain, retry, viewSet } from "./viewer.js";

/** @import { SetInfo } from "/client/index.js" */

const POLL_MS = 1500;
const LOCKED_POLL_MS = 15_000; // The daemon reports each refused key to its operator.
const HURRY_MS = 250; // The least time between two looks that a failed picture asks for.
const PATIENCE_MS = 20_000;

const keyField = find("#key", HTMLInputElement);
const nextSignal = latestSignal();
const hasChanged = changeDetector();

/** @type {"answering" | "locked" | "lost" | undefined} */
let state;
/** Counts the times that the daemon came back. It may then be another, with other spheres under the same version. */
let returns = 0;
let [isHurrying, hurriedAt] = [false, -HURRY_MS];
/** @type {{ name: string, set?: SetInfo } | undefined} What the address named at the last look, and what was there. */
let seen;
/** @type {{ name: string, version?: number } | undefined} The page's own last write, of which it has already told. */
let written;
/** @type {{ name: string, version?: number } | undefined} A set as it was before a write that was aborted. */
let spared;

/** Reads the sets anew. The banner is this function's alone, so it lasts exactly as long as its cause. */
async function refresh() {
  const superseded = nextSignal();
  const signal = AbortSignal.any([superseded, AbortSignal.timeout(PATIENCE_MS)]);
  try {
    const sets = await client().sets({ signal });
    if (state !== "answering") {
      byId("device").textContent = (await client().devices({ signal })).find(({ selected }) => selected)?.name ?? "";
      showAccess(await hasReadKey(signal));
      returns++;
    }
    state = "answering";
    byId("problem").textContent = "";
    follow(sets);
  } catch (error) {
    if (!superseded.aborted) showProblem(error);
  }
  followLog(state === "answering");
}

/** Removes all that was read with a key that is no longer in use. */
function forget() {
  [state, seen, spared] = [undefined, undefined, undefined];
  hasChanged(null);
  byId("device").textContent = "";
  showSets([], undefined);
  showAccess(false);
  showNotice("");
  viewSet(undefined);
  clearLog();
}

/** @param {unknown} error */
function showProblem(error) {
  const locked = error instanceof RaysphereError && error.code === "unauthorized";
  if (locked && state !== "locked") {
    forget();
    keyField.focus();
  }
  state = locked ? "locked" : "lost";
  const refusal = currentKey() ? "The daemon does not accept this key." : "This daemon needs a key. Enter it above.";
  const text = locked ? refusal : `The daemon cannot be read (${messageOf(error)}). The page keeps trying.`;
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
}

/**
 * Shows the set that the address names. An address without a name is given the first set's.
 * @param {SetInfo[]} sets
 */
function follow(sets) {
  if (!location.hash && sets.length > 0) history.replaceState(null, "", `#${sets[0].name}`);
  const name = location.hash.slice(1);
  const set = sets.find((each) => each.name === name);
  showSets(sets, set);

  if (hasChanged([returns, name, set && { ...set, deviceBytes: 0 }])) {
    const isOwn = written?.name === name && written.version === set?.version;
    if (seen?.name === name && name && !isOwn) tellOfChange(name, seen.set, set);
    seen = { name, set };
    viewSet(set);
    if (!set)
      explain(name ? `There is no set named "${name}".` : "There are no sets yet. Generate one, or upload a file.");
  } else retry();

  // A browser learns late that the last byte has left, so an abort can miss a write.
  if (spared && sets.find((each) => each.name === spared?.name)?.version !== spared.version) {
    showNotice(`${spared.name} has changed after all: the cancelled write went through, or someone else's did.`);
    spared = undefined;
  }
}

/**
 * @param {string} name
 * @param {SetInfo | undefined} before
 * @param {SetInfo | undefined} now
 */
function tellOfChange(name, before, now) {
  if (before && !now) showNotice(`The set ${name} is gone from the daemon.`);
  else if (now && now.version !== before?.version)
    showNotice(`The set ${name} has changed: this is version ${now.version}.`);
  else if (now) showNotice(`The daemon answers again, and ${name} has been read anew.`);
}

async function deleteSet() {
  const set = seen?.set;
  if (!set || !confirm(`Delete the set "${set.name}"?`)) return;
  try {
    await client().delete(set.name, { ifMatch: set.version });
    history.replaceState(null, "", location.pathname);
    await refresh();
    showNotice(`Deleted ${set.name}.`);
  } catch (error) {
    await refresh();
    showNotice(`${set.name} was not deleted: ${messageOf(error)}`);
  }
}

bindDialogs({
  onWritten(set) {
    [written, spared] = [set, undefined];
    if (location.hash !== `#${set.name}`) history.pushState(null, "", `#${set.name}`);
    refresh();
  },
  onAborted(name, version) {
    const watched = (spared = { name, version });
    setTimeout(() => spared === watched && (spared = undefined), PATIENCE_MS);
  },
});

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(keyField.value.trim());
  forget();
  refresh();
});

for (const button of document.querySelectorAll("button[data-copies]")) {
  button.toggleAttribute("hidden", !navigator.clipboard); // Browsers offer it only on localhost and over HTTPS.
  const source = byId(String(button.getAttribute("data-copies")));
  button.addEventListener("click", () => navigator.clipboard.writeText(source.textContent));
}

byId("delete").addEventListener("click", deleteSet);
addEventListener("hashchange", () => {
  showNotice("");
  refresh();
});
byId("notice").addEventListener("click", () => getSelection()?.isCollapsed && showNotice(""));
events.addEventListener("outdated", () => {
  if (isHurrying) return;
  isHurrying = true;
  setTimeout(
    () => {
      [isHurrying, hurriedAt] = [false, performance.now()];
      refresh();
    },
    hurriedAt + HURRY_MS - performance.now(),
  );
});

keyField.value = currentKey();
repeat(async () => {
  await refresh();
  return state === "locked" ? LOCKED_POLL_MS : POLL_MS;
});
