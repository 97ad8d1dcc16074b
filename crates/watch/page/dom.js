// Making and finding elements. Text from files and users reaches the page only as text nodes.

import { Offline } from "./server.js";

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return find(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function create(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return /** @type {SVGElement} */ (element);
}

/**
 * Sets the text only if it differs, which spares the browser a repaint.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Gives a menu these options, and keeps its choice where it can.
 * @param {HTMLSelectElement} menu
 * @param {[text: string, value: string][]} entries
 */
export function setOptions(menu, entries) {
  const present = [...menu.options].map((option) => [option.textContent, option.value]);
  if (JSON.stringify(present) === JSON.stringify(entries)) return;
  const chosen = menu.value;
  menu.replaceChildren(...entries.map(([text, value]) => new Option(text, value, false, value === chosen)));
}

/**
 * @param {HTMLElement} place
 * @param {string[]} problems
 */
export function showProblems(place, problems) {
  if (place.textContent === problems.join("")) return;
  place.replaceChildren(...problems.map((text) => create("p", { className: "problem", role: "alert" }, text)));
}

/**
 * @param {HTMLElement} place
 * @param {unknown} error
 */
export function showError(place, error) {
  showProblems(place, error instanceof Offline ? [] : [error instanceof Error ? error.message : String(error)]);
}

/** @param {number} share */
export function percent(share, digits = 0) {
  return `${(100 * share).toFixed(digits)}%`;
}

/**
 * What a game's rules are, and what they count. It is empty for standard chess.
 * @param {GameView} game
 */
export function describeRules({ rules, checks_left }) {
  const checks = checks_left ? `. Checks still to give: White ${checks_left[0]}, Black ${checks_left[1]}` : "";
  return rules === "chess" ? "" : `Rules: ${rules}${checks}`;
}
