// What is particular to the upload dialog: its fields, its file, and the daemon's refusals in the dialog's words.
import { RaysphereError } from "/client/index.js";
import { byId, find } from "./dom.js";
import { labelOf, listIn, realIn, spaceIn } from "./typed.js";

/** @import { Write } from "./dialogs.js" */

const TAIL_BYTES = 2 ** 16;

/** The daemon's words for a table in which it finds no radius. */
const LACKS_RADIUS = /[?&]radius=|^columns has no radius/;

/** @param {string} name That of the URL parameter, for those that have one. */
const field = (name) => find(`#upload [name=${name}]`, HTMLInputElement);

const settings = ["name", "columns", "channels", "radius", "radius_factor", "neighbours", "period"].map(field);

/** @type {{ file: string, values: string[] } | undefined} What was typed for the last file, until that is stored. */
let unfinished;

/**
 * Whether a file plainly holds no spheres. A table that has any ends in a row, as the daemon refuses other last lines.
 * @param {string} tail
 * @param {string} format
 */
function holdsNothing(tail, format) {
  if (format !== "table") return /"spheres"\s*:\s*(\[\s*\]|\{[^}]*"shape"\s*:\s*\[\s*0\s*,)/.test(tail);
  const lines = tail.split(/[\r\n]/).filter((line) => /[^\s,;"]/.test(line) && !/^\s*#/.test(line));
  return (lines.at(-1) ?? "").split(/[\s,;"]+/).filter((cell) => /^[-+−]?\.?\d/.test(cell)).length < 3;
}

/** @returns {Promise<Write>} */
export async function prepareUpload() {
  const [file] = field("file").files ?? [];
  unfinished = { file: file.name, values: settings.map(({ value }) => value) };
  const extension = file.name.split(".").at(-1)?.toLowerCase();
  /** @type {"json" | "safetensors" | "table"} */
  const format = extension === "json" || extension === "safetensors" ? extension : "table";
  const [columns, channels] = ["columns", "channels"].map(field).map(listIn);
  const [radius, radiusFactor, neighbours] = ["radius", "radius_factor", "neighbours"].map(field).map(realIn);
  const typed = { format, columns, channels, radiusFactor, neighbours, ...spaceIn(field("period")) };

  // Browsers refuse to read or send a file that was edited after it was chosen, and blame the network.
  const tail = await file
    .slice(-TAIL_BYTES)
    .text()
    .catch(() => {
      field("file").value = "";
      throw new Error("The file has changed since it was chosen. Choose it again.");
    });

  /** @type {Write["send"]} The daemon's `radius` overrides a file's own, so it is sent only when they are missed. */
  async function send(name, options, sender) {
    try {
      const set = await sender.upload(name, file, { ...options, ...typed });
      return { set, remark: radius === undefined ? "" : "The file has its own radii, so Radius was not used." };
    } catch (error) {
      if (radius === undefined || !(error instanceof RaysphereError && LACKS_RADIUS.test(error.message))) throw error;
      return { set: await sender.upload(name, file, { ...options, ...typed, radius }) };
    }
  }
  return {
    isEmpty: holdsNothing(tail, format),
    async send(name, options, sender) {
      const written = await send(name, options, sender).catch((error) => {
        if (error instanceof RaysphereError && error.status === 400) error.message = inOwnWords(error.message);
        throw error;
      });
      unfinished = undefined;
      return written;
    },
  };
}

/** @type {[RegExp, (match: string, ...groups: string[]) => string][]} */
const REWORDINGS = [
  [/\. The body is a single line: .*/g, () => ""],
  [/ in the URL applies to a table, .*/g, () => " applies only to a text table"],
  [/, or \?cell=$/g, () => ""],
  [/\bthe body\b(?! and)/g, () => "the file"],
  [/ in the URL(?=,)/g, () => ""],
  [/\bthe URL\b/g, () => "this dialog"],
  [/\bradius_factor\b(?!=)/g, () => labelOf(field("radius_factor"))],
  [
    /([?&])(columns|channels|radius_factor|radius|period)=((?:[\w:.,]*\w)?)/g,
    (_, mark, name, value) =>
      `${mark === "&" ? " with " : ""}${value ? `"${value}" in the field ` : ""}${labelOf(field(name))}`,
  ],
];

/**
 * Names the dialog's fields where the daemon names URL parameters. What it quotes from the file stays as it is.
 * @param {string} message
 */
function inOwnWords(message) {
  const reword = (/** @type {string} */ text) =>
    REWORDINGS.reduce((reworded, [pattern, replace]) => reworded.replace(pattern, replace), text);
  return message.replace(/"[^"]*"|[^"]+/g, (part) => (part.startsWith('"') ? part : reword(part)));
}

/**
 * A valid set name that resembles the file's.
 * @param {string} fileName
 */
function suggestName(fileName) {
  const stem = fileName.replace(/\.[^.]*$/, "");
  return (stem.match(/[A-Za-z0-9]+/g) ?? []).join("-").slice(0, 64);
}

/**
 * What was typed for one file never applies to another, but stays for that file when it is mended and chosen again.
 * @param {() => void} onChosen
 */
export function bindFileChooser(onChosen) {
  /** @type {string | undefined} */
  let chosen;
  byId("open-upload").addEventListener("click", () => {
    find("#upload form", HTMLFormElement).reset();
    chosen = undefined;
  });
  field("file").addEventListener("change", () => {
    const name = field("file").files?.[0]?.name;
    if (name === undefined) return;
    const kept = unfinished?.file === name ? unfinished.values : [];
    if (name !== chosen) settings.forEach((input, i) => (input.value = (chosen ? "" : input.value) || (kept[i] ?? "")));
    chosen = name;
    field("name").value ||= suggestName(name);
    onChosen();
  });
}
