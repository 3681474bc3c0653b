// Finding and making elements, and printing numbers. Text always goes in as text.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} at ${selector}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(`#${id}`, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(Node | string)} children
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {(string | number)[]} cells */
export const tableRow = (cells) => element("tr", ...cells.map((cell) => element("td", String(cell))));

/**
 * @param {HTMLElement} list
 * @param {string[][]} facts Pairs of a term and what is said of it.
 */
export function showFacts(list, facts) {
  list.replaceChildren(...facts.flatMap(([term, fact]) => [element("dt", term), element("dd", fact)]));
}

/** @param {string} text */
export function showNotice(text) {
  byId("notice").textContent = text;
}

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun In the singular.
 */
export const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export const formatMs = (ms) => ms.toFixed(ms < 10 ? 2 : 0);

/**
 * This many significant digits, at any scale.
 * @param {number} value
 */
export function formatReal(value, digits = 5) {
  if (value === 0) return "0";
  return Math.abs(value) < 1e-3 ? value.toExponential(digits - 1) : value.toPrecision(digits);
}

/**
 * The fewest digits, from five, with which numbers that differ look different.
 * @param {number[]} values
 */
export function digitsToTellApart(values) {
  const distinct = new Set(values).size;
  let digits = 5;
  while (new Set(values.map((value) => value.toPrecision(digits))).size < distinct) digits++;
  return digits;
}

/**
 * At most this many significant digits.
 * @param {number} value
 */
export function formatBriefly(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 10 ** (digits + 2));
  return isPlain ? String(rounded) : rounded.toExponential();
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Makes a test of whether some data differ from those it was last given, to spare the user's selection and focus. */
export function changeDetector() {
  let last = "";
  return (/** @type {unknown} */ data) => last !== (last = JSON.stringify(data));
}

/**
 * Does something now and for ever after, while the page can be seen.
 * @param {() => Promise<number>} action Gives the milliseconds until its next turn.
 */
export async function repeat(action) {
  for (;;) {
    const pause = await action();
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/** Makes a source of signals, each of which aborts the one before. */
export function latestSignal() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
