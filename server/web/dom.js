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
 * Five significant digits, at any scale.
 * @param {number} value
 */
export function formatReal(value) {
  if (value === 0) return "0";
  return Math.abs(value) < 1e-3 ? value.toExponential(4) : value.toPrecision(5);
}

/**
 * Shows why something failed. An abort is no failure: a newer request has taken over.
 * @param {unknown} error
 * @param {Element} [where]
 */
export function showProblem(error, where = byId("problem")) {
  if (!(error instanceof Error)) throw error;
  if (error.name !== "AbortError") where.textContent = error.message;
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
