// A generation's opening tree: a column for each ply, in which a line's height is its share of the games.

import { call } from "./api.js";
import { byId, create, find, percent } from "./dom.js";
import { Section } from "./section.js";

/** A phone has room for fewer. */
const COLUMNS = matchMedia("(max-width: 600px)").matches ? 4 : 6;

/** @typedef {Answers["openings"] & {generation: number}} Tree */

const slider = find("opening-generation", HTMLInputElement);
const section = new Section(byId("opening-problems"), draw);
/** @type {RunEntry | undefined} */
let run;
/** @type {Tree | null} */
let shown = null;
/** A tree costs the server a whole shard, so it is fetched only for someone who looks at it. */
let isInSight = false;

/** @param {string} line */
function inspect(line) {
  if (!run || !shown) return;
  const choice = { run: run.name, generation: shown.generation };
  const detail = { source: { rules: shown.rules, text: line }, ply: Infinity, choice };
  document.dispatchEvent(new CustomEvent("inspect-game", { detail }));
}

/**
 * A first move keeps its colour from one generation to the next.
 * @param {string} san
 */
function hueOf(san) {
  return [...san].reduce((hue, letter) => (7 * hue + 137 * letter.charCodeAt(0)) % 360, 0);
}

/**
 * @param {Branch} branch
 * @param {number} stemShare
 * @param {number} ply
 * @returns {HTMLElement}
 */
function drawBranch(branch, stemShare, ply) {
  const title = `${branch.line}: ${percent(branch.share)} of the games`;
  const share = create("small", {}, percent(branch.share));
  const button = create("button", { title, ariaLabel: title, onclick: () => inspect(branch.line) }, branch.san, share);
  const children = ply + 1 < COLUMNS ? branch.branches.map((own) => drawBranch(own, branch.share, ply + 1)) : [];
  const rest = create("div", { className: "branches" }, ...children);
  const element = create("div", { className: "branch" }, button, rest);
  button.style.flex = `0 0 ${percent(1 / (COLUMNS - ply), 3)}`;
  rest.style.flex = "1";
  element.style.flex = `0 0 ${percent(branch.share / stemShare, 3)}`;
  if (ply === 0) element.style.setProperty("--hue", String(hueOf(branch.san)));
  return element;
}

/**
 * @param {string} heading
 * @param {Change[]} changes
 */
function describe(heading, changes) {
  const texts = changes.map(({ line, from, to }) => `${line} (${percent(from)} → ${percent(to)})`);
  return changes.length === 0 ? [] : [create("p", {}, create("strong", {}, heading), ` ${texts.join(", ")}`)];
}

/** @param {Tree | null} tree */
function draw(tree) {
  shown = tree;
  for (const id of ["opening-label", "opening-tree", "opening-changes"]) byId(id).replaceChildren();
  if (!tree) return;
  byId("opening-label").append(`Generation ${tree.generation}: ${tree.games} ${tree.games === 1 ? "game" : "games"}`);
  byId("opening-tree").append(...tree.branches.map((branch) => drawBranch(branch, 1, 0)));
  byId("opening-changes").append(
    ...describe(`Taken up since generation ${tree.earlier_generation}:`, tree.taken_up),
    ...describe(`Given up since generation ${tree.earlier_generation}:`, tree.given_up),
  );
}

export function renew() {
  if (!run || !isInSight || byId("openings").hidden) return;
  const request = { run: run.name, generation: slider.valueAsNumber };
  const ask = async () => ({ ...(await call("openings", request)), generation: request.generation });
  section.update({ subject: run.name + run.identity, state: slider.value, stamp: "", ask });
}

/**
 * @param {RunEntry | undefined} entry
 * @param {number} newest The generation, or 0 for no tree.
 */
export function update(entry, newest) {
  const followsNewest = byId("openings").hidden || slider.value === slider.max;
  byId("openings").hidden = newest === 0;
  run = entry;
  if (newest === 0) {
    draw(null);
    section.expire();
    return;
  }
  slider.max = String(newest);
  if (followsNewest) slider.value = slider.max;
  renew();
}

slider.oninput = renew;
new IntersectionObserver((entries) => {
  isInSight = entries[entries.length - 1].isIntersecting;
  renew();
}).observe(byId("openings"));
