// The two dialogs that make a set: from random numbers, and from a file.
import { RaysphereError } from "/client/index.js";
import { byId, countOf, find, messageOf, showNotice } from "./dom.js";
import { showReceipt, summaryOf } from "./receipt.js";
import { client } from "./session.js";
import { fetchReporting } from "./transfer.js";
import { realIn, wholeIn } from "./typed.js";
import { bindFileChooser, prepareUpload } from "./upload.js";

/** @import { Client, ClientOptions, PutOptions, WrittenSet } from "/client/index.js" */

/**
 * @typedef {object} Write What a dialog's fields ask for.
 * @property {boolean} isEmpty Whether it is known to make a set without spheres.
 * @property {(name: string, options: PutOptions, sender: Client) => Promise<{ set: WrittenSet, remark?: string }>} send
 */

/**
 * @typedef {object} Listeners
 * @property {(set: WrittenSet) => void} onWritten
 * @property {(name: string, version?: number) => void} onAborted With the version that the write was to replace.
 */

/** @returns {Promise<Write>} */
async function prepareGeneration() {
  const field = (/** @type {string} */ name) => find(`#generate [name=${name}]`, HTMLInputElement);
  const [count, seed] = ["count", "seed"].map(field).map(wholeIn);
  const radius = ["least", "greatest"].map((name) => Number(realIn(field(name))));
  const period = field("periodic").checked ? [1, 1, 1] : undefined;
  return {
    isEmpty: count === 0,
    send: async (name, options, sender) => ({
      set: await sender.generate(name, { count, seed, radius }, { ...options, period }),
    }),
  };
}

/** @type {Record<string, () => Promise<Write>>} By the id of the dialog. */
const PREPARERS = { generate: prepareGeneration, upload: prepareUpload };

/**
 * The condition under which a write overwrites only what the user has agreed to lose. Null if they do not agree.
 * @param {string} name
 * @param {Write} write
 * @param {AbortSignal} signal
 * @returns {Promise<PutOptions | null>}
 */
async function consentFor(name, { isEmpty }, signal) {
  const old = (await client().sets({ signal })).find((set) => set.name === name);
  if (!old) return { ifNoneMatch: "*" };
  const spheres = countOf(old.count, "sphere");
  const question = isEmpty
    ? `There are no spheres to store. Empty the set "${name}", and lose its ${spheres}?`
    : `Replace the set "${name}", with its ${spheres}?`;
  return confirm(question) ? { ifMatch: old.version } : null;
}

/**
 * @param {unknown} error
 * @param {string} name
 * @param {boolean} allSent
 */
function explainFailure(error, name, allSent) {
  const status = error instanceof RaysphereError ? error.status : undefined;
  if (status === 412) return `Someone else has just changed the set "${name}", so nothing was written. Try again.`;
  return messageOf(error) + (status === 0 && allSent ? ". The write may have gone through." : "");
}

/**
 * Carries out what a dialog asks for. Closing the dialog aborts the write, unless the daemon has all of it by then.
 * @param {HTMLDialogElement} dialog
 * @param {Listeners} listeners
 */
async function submit(dialog, { onWritten, onAborted }) {
  const name = find(`#${dialog.id} [name=name]`, HTMLInputElement).value.trim();
  const controller = new AbortController();
  const { signal } = controller;
  /** @type {PutOptions | null} */
  let condition = null;
  let [share, cancelled] = [0, false];

  const cancel = () => {
    cancelled = true;
    if (share < 1) controller.abort();
    else showNotice(`Too late to cancel: the daemon has all of ${name}, and is storing it.`);
  };
  /** @type {ClientOptions["fetch"]} A write may take a second request, which a cancel comes in time for. */
  const fetch = (url, request) => {
    if (cancelled) controller.abort();
    share = 0;
    return fetchReporting(url, request, (sent) => {
      share = sent;
      if (!cancelled) showProgress(dialog, share);
    });
  };
  dialog.addEventListener("close", cancel, { once: true });
  showProgress(dialog, 0);
  try {
    const write = await PREPARERS[dialog.id]();
    condition = await consentFor(name, write, signal);
    if (!condition) return showProgress(dialog, null);
    const { set, remark } = await write.send(name, { ...condition, signal }, client({ fetch }));
    showNotice((cancelled ? "Too late to cancel: the write went through. " : "") + summaryOf(set));
    onWritten(set);
    if (dialog.id === "upload") showReceipt(set, remark);
    if (!cancelled) dialog.close();
  } catch (error) {
    if (!cancelled) return showProgress(dialog, null, explainFailure(error, name, share === 1));
    showNotice(signal.aborted ? `Cancelled the write of ${name}.` : explainFailure(error, name, true));
    if (signal.aborted && condition) onAborted(name, condition.ifMatch);
  } finally {
    dialog.removeEventListener("close", cancel);
  }
}

/**
 * @param {HTMLDialogElement} dialog
 * @param {number | null} share Of the body that has left; null while no write is under way.
 */
function showProgress({ id }, share, problem = "") {
  find(`#${id} fieldset`, HTMLFieldSetElement).disabled = share !== null;
  find(`#${id} [name=create]`, HTMLButtonElement).disabled = share !== null;
  find(`#${id} [role=alert]`, HTMLElement).textContent = problem;
  find(`#${id} .progress`, HTMLElement).hidden = share === null;
  if (share === null) return;
  const bar = find(`#${id} progress`, HTMLProgressElement);
  if (share < 1) bar.value = share;
  else bar.removeAttribute("value");
  find(`#${id} .progress span`, HTMLElement).textContent =
    share < 1 ? `Sending: ${Math.floor(100 * share)}%` : "Building and storing";
}

/** @param {Listeners} listeners */
export function bindDialogs(listeners) {
  for (const id of Object.keys(PREPARERS)) {
    const dialog = find(`#${id}`, HTMLDialogElement);
    byId(`open-${id}`).addEventListener("click", () => {
      showProgress(dialog, null);
      dialog.showModal();
    });
    find(`#${id} [name=cancel]`, HTMLElement).addEventListener("click", () => dialog.close());
    dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      submit(dialog, listeners);
    });
  }
  bindFileChooser(() => showProgress(find("#upload", HTMLDialogElement), null));
}
