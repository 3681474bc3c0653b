// Numbers and lists as people type them into fields. A browser's own number field drops the comma of "0,5".

/** @param {HTMLInputElement} field */
export const labelOf = (field) => (field.labels?.[0]?.textContent ?? field.ariaLabel ?? "").trim().split(",")[0];

/**
 * @param {string} text With a decimal point or comma.
 * @param {HTMLInputElement} field
 */
function parseReal(text, field) {
  const dotted = text.replace("−", "-").replace(",", ".");
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(dotted) || !Number.isFinite(Number(dotted))) {
    throw new Error(`${labelOf(field)} needs a number, not "${text}".`);
  }
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`${labelOf(field)}: "${text}" may be ${dotted} or ${text.replace(",", "")}. Type one of these.`);
  }
  return Number(dotted);
}

/** @param {HTMLInputElement} field */
export const realIn = (field) => (field.value.trim() ? parseReal(field.value.trim(), field) : undefined);

/**
 * A whole number, whose thousands may be set off.
 * @param {HTMLInputElement} field
 */
export function wholeIn(field) {
  const text = field.value.trim();
  const value = /^[1-9]\d{0,2}([,.\s]\d{3})+$/.test(text) ? Number(text.replace(/\D/g, "")) : parseReal(text, field);
  if (!Number.isSafeInteger(value)) throw new Error(`${labelOf(field)} needs a whole number, not "${text}".`);
  return value;
}

/**
 * A period of three numbers, or a cell of nine. Commas part them unless blanks or semicolons do.
 * @param {HTMLInputElement} field
 */
export function spaceIn(field) {
  const text = field.value.trim();
  if (!text) return {};
  const parts = [/\s*;\s*|\s*,\s+|\s+/, /\s*,\s*/]
    .map((mark) => text.split(mark))
    .find(({ length }) => length === 3 || length === 9);
  if (!parts) throw new Error(`${labelOf(field)} needs three numbers or nine, not "${text}".`);
  const lengths = parts.map((part) => parseReal(part, field));
  return lengths.length === 3 ? { period: lengths } : { cell: [0, 3, 6].map((at) => lengths.slice(at, at + 3)) };
}

/**
 * The items of a list. Blanks part them too, but for those inside a header after a colon.
 * @param {HTMLInputElement} field
 */
export const listIn = ({ value }) =>
  value.match(value.includes(":") ? /[^\s,][^,]*?(?=\s*(,|$|\s\w+:))/g : /[^\s,]+/g) ?? undefined;
