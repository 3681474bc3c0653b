// The two dialogs that make a set: from random numbers, and from a file.
import { byId, find, showProblem } from "./dom.js";

/** @import { Client, WrittenSet } from "/client/index.js" */

/** @typedef {(name: string) => HTMLInputElement} Fields */

/** @type {Record<string, (client: Client, name: string, field: Fields) => Promise<WrittenSet>>} */
const WRITERS = {
  generate(client, name, field) {
    const [count, seed, ...radius] = ["count", "seed", "least", "greatest"].map((key) => field(key).valueAsNumber);
    const period = field("periodic").checked ? [1, 1, 1] : undefined;
    return client.generate(name, { count, seed, radius }, { period });
  },

  upload(client, name, field) {
    const [file] = field("file").files ?? [];
    const extension = file.name.split(".").at(-1)?.toLowerCase();
    const format = extension === "json" || extension === "safetensors" ? extension : "table";
    const [columns, period] = ["columns", "period"].map((key) => field(key).value.match(/[^\s,]+/g) ?? undefined);
    return client.upload(name, file, { format, columns, period: period?.map(Number) });
  },
};

/**
 * A valid set name that resembles the file's.
 * @param {string} fileName
 */
function suggestName(fileName) {
  const stem = fileName.replace(/\.[^.]*$/, "");
  return (stem.match(/[A-Za-z0-9]+/g) ?? []).join("-").slice(0, 64);
}

/**
 * @param {() => Client} currentClient
 * @param {(set: WrittenSet) => void} onWritten
 */
export function bindDialogs(currentClient, onWritten) {
  for (const [id, write] of Object.entries(WRITERS)) {
    const dialog = find(`#${id}`, HTMLDialogElement);
    const problem = find(`#${id} [role=alert]`, HTMLElement);
    const submit = find(`#${id} [name=create]`, HTMLButtonElement);
    const field = (/** @type {string} */ name) => find(`#${id} [name=${name}]`, HTMLInputElement);

    byId(`open-${id}`).addEventListener("click", () => dialog.showModal());
    find(`#${id} [name=cancel]`, HTMLElement).addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => problem.replaceChildren());
    dialog.addEventListener("submit", async (event) => {
      event.preventDefault();
      const [client, name] = [currentClient(), field("name").value.trim()];
      submit.disabled = true;
      try {
        const taken = (await client.sets()).some((set) => set.name === name);
        if (taken && !confirm(`Replace the set "${name}"?`)) return;
        onWritten(await write(client, name, field));
        dialog.close();
      } catch (error) {
        showProblem(error, problem);
      } finally {
        submit.disabled = false;
      }
    });
  }

  const chooser = find("#upload [name=file]", HTMLInputElement);
  chooser.addEventListener("change", () => {
    find("#upload [name=name]", HTMLInputElement).value = suggestName(chooser.files?.[0]?.name ?? "");
  });
}
