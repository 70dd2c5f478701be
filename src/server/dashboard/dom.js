// Building elements and spelling values. Strings only ever become text nodes, so nothing in a stream can be markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @type {(tag: string, attributes?: Record<string, string | number>, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, string | number>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} E
 * @param {string} selector
 * @param {new () => E} kind
 */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @type {(headings: string[], rows: HTMLElement[][]) => HTMLElement} */
export const table = (headings, rows) =>
  html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, ...rows.map((cells) => html("tr", {}, ...cells))),
  );

/** @type {(text: string) => HTMLElement} */
export const note = (text) => html("p", { class: "faint" }, text);

/** @type {(atoms: string[], result?: string) => HTMLElement} */
export const atoms = (atoms, result) =>
  html(
    "div",
    { class: "atoms" },
    ...atoms.map((atom) => html("code", {}, atom)),
    result !== undefined && "→ ",
    result !== undefined && html("code", { class: "result" }, result),
  );

/** @type {(atom: Atom) => string} */
export const spell = ({ predicate, args }) =>
  `(${[predicate, ...args].map((name) => (/^[^\s()"]+$/.test(name) ? name : JSON.stringify(name))).join(" ")})`;

export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;
export const count = new Intl.NumberFormat("en").format;
export const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const amount = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;

/**
 * Seconds that could be a date of this century are shown as one, in UTC.
 * @param {number} seconds
 */
export const moment = (seconds) =>
  seconds > 9e8 && seconds < 4e9
    ? new Date(seconds * 1000).toISOString().slice(5, 19).replace("T", " ")
    : count(Math.round(seconds * 100) / 100);
