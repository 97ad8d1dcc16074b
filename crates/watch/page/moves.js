// A list of moves, and the keys that step through it.

import { byId, create } from "./dom.js";
import { wordsOf } from "./tree.js";

/** @import { TreeNode } from "./tree.js" */

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/**
 * Lists a tree's moves, and keeps the current one in sight.
 * @param {HTMLElement} place
 * @param {{root: TreeNode, fen: string, current: TreeNode}} game
 * @param {(node: TreeNode) => void} onChoose
 */
export function listMoves(place, { root, fen, current }, onChoose) {
  let depth = 0;
  const entries = wordsOf(root, fen).map(({ text, node }) => {
    if (!node) depth += Number(text === "(") - Number(text === ")");
    const entry = node
      ? create("button", { tabIndex: -1, onclick: () => onChoose(node) }, text)
      : create("span", {}, text);
    entry.classList.toggle("aside", depth > 0 || !node);
    entry.classList.toggle("now", node === current);
    return entry;
  });
  const { scrollTop } = place;
  place.replaceChildren(...entries);
  const now = entries.find((entry) => entry.classList.contains("now"));
  const top = now?.offsetTop ?? 0;
  place.scrollTop = Math.min(top, Math.max(scrollTop, top + (now?.offsetHeight ?? 0) - place.clientHeight));
}

/**
 * @param {string} viewId The keys step only while this view shows.
 * @param {(plies: number) => void} onStep
 */
export function stepByKeys(viewId, onStep) {
  document.addEventListener("keydown", (event) => {
    const field =
      event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, textarea");
    const isEditing = field && !(field instanceof HTMLInputElement && field.value === "");
    if (!(event.key in STEPS) || isEditing || event.altKey || event.metaKey || byId(viewId).hidden) return;
    event.preventDefault();
    onStep(STEPS[event.key]);
  });
}

// A menu or a slider that was used with the pointer gives the keys back. One that is used with the keys keeps them.
let isByKeys = false;
document.addEventListener("keydown", () => (isByKeys = true), true);
document.addEventListener("pointerdown", () => (isByKeys = false), true);
document.addEventListener("change", ({ target }) => {
  if (!isByKeys && target instanceof HTMLElement && target.matches("select, [type=range]")) target.blur();
});
