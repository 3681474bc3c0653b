// The two dialogs that make a set: from random numbers, and from a file.
import { RaysphereError } from "/client/index.js";
import { byId, countOf, find, messageOf, showNotice } from "./dom.js";
import { showReceipt, summaryOf } from "./receipt.js";
import { client } from "./session.js";
import { fetchReporting } from "./transfer.js";

/** @import { Client, PutOptions, WrittenSet } from "/client/index.js" */

/** @typedef {(name: string) => HTMLInputElement} Fields */
/** @typedef {(name: string, field: Fields, options: PutOptions, sender: Client) => Promise<WrittenSet>} Writer */

/**
 * @typedef {object} Listeners
 * @property {(set: WrittenSet) => void} onWritten
 * @property {(name: string, version?: number) => void} onAborted With the version that the write was to replace.
 */

/** @type {Record<string, Writer>} */
const WRITERS = {
  generate(name, field, options, sender) {
    const [count, seed, ...radius] = ["count", "seed", "least", "greatest"].map((key) => field(key).valueAsNumber);
    const period = field("periodic").checked ? [1, 1, 1] : undefined;
    return sender.generate(name, { count, seed, radius }, { ...options, period });
  },

  async upload(name, field, options, sender) {
    const [file] = field("file").files ?? [];
    const extension = file.name.split(".").at(-1)?.toLowerCase();
    const format = extension === "json" || extension === "safetensors" ? extension : "table";
    const [columns, channels, period] = ["columns", "channels", "period"].map((key) => listIn(field(key).value));
    const [radius, radiusFactor] = ["radius", "factor"].map((key) =>
      field(key).value ? field(key).valueAsNumber : undefined,
    );
    const settings = { ...options, columns, channels, radius, radiusFactor, period: period?.map(Number) };
    // Browsers refuse to send a file that was edited after it was chosen, and blame the network.
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        field("file").value = "";
        throw new Error("The file has changed since it was chosen. Choose it again.");
      });
    return sender.upload(name, file, { ...settings, format });
  },
};

/**
 * The items of a typed list. Blanks part them too, but for those inside a header after a colon.
 * @param {string} text
 */
const listIn = (text) => text.match(text.includes(":") ? /[^\s,][^,]*?(?=\s*(,|$|\s\w+:))/g : /[^\s,]+/g) ?? undefined;

/**
 * A valid set name that resembles the file's.
 * @param {string} fileName
 */
function suggestName(fileName) {
  const stem = fileName.replace(/\.[^.]*$/, "");
  return (stem.match(/[A-Za-z0-9]+/g) ?? []).join("-").slice(0, 64);
}

/**
 * The condition under which a write overwrites only what the user has agreed to lose. Null if they do not agree.
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<PutOptions | null>}
 */
async function consentFor(name, signal) {
  const old = (await client().sets({ signal })).find((set) => set.name === name);
  if (!old) return { ifNoneMatch: "*" };
  return confirm(`Replace the set "${name}", with its ${countOf(old.count, "sphere")}?`)
    ? { ifMatch: old.version }
    : null;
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
 * @param {Fields} field
 * @param {Listeners} listeners
 */
async function submit(dialog, field, { onWritten, onAborted }) {
  const name = field("name").value.trim();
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
  const fetch = fetchReporting((sent) => {
    share = sent;
    if (!cancelled) showProgress(dialog, share);
  });
  dialog.addEventListener("close", cancel, { once: true });
  showProgress(dialog, 0);
  try {
    condition = await consentFor(name, signal);
    if (!condition) return showProgress(dialog, null);
    const set = await WRITERS[dialog.id](name, field, { ...condition, signal }, client({ fetch }));
    showNotice((cancelled ? "Too late to cancel: the write went through. " : "") + summaryOf(set));
    onWritten(set);
    if (dialog.id === "upload") showReceipt(set);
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
  for (const id of Object.keys(WRITERS)) {
    const dialog = find(`#${id}`, HTMLDialogElement);
    byId(`open-${id}`).addEventListener("click", () => {
      showProgress(dialog, null);
      dialog.showModal();
    });
    find(`#${id} [name=cancel]`, HTMLElement).addEventListener("click", () => dialog.close());
    dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      submit(dialog, (name) => find(`#${id} [name=${name}]`, HTMLInputElement), listeners);
    });
  }
  startEachFileAfresh();
}

/** What was typed for one file never applies to the next. */
function startEachFileAfresh() {
  const form = find("#upload form", HTMLFormElement);
  const chooser = find("#upload [name=file]", HTMLInputElement);
  let hadFile = false;
  byId("open-upload").addEventListener("click", () => {
    form.reset();
    hadFile = false;
  });
  chooser.addEventListener("change", () => {
    if (hadFile) for (const input of form.querySelectorAll("input")) if (input !== chooser) input.value = "";
    hadFile = true;
    find("#upload [name=name]", HTMLInputElement).value ||= suggestName(chooser.files?.[0]?.name ?? "");
    showProgress(find("#upload", HTMLDialogElement), null);
  });
}
