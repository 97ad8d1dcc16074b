// A generation's opening tree: a column for each ply, in which a line's height is its share of the games.

import { call } from "./api.js";
import { byId, create, find, percent, showError, showProblems } from "./dom.js";

const COLUMNS = 6;

const slider = find("opening-generation", HTMLInputElement);
const problems = byId("opening-problems");
let shownRun = "";
let shown = "";
let shownRules = "chess";
let isLoading = false;
/** A tree costs the server a whole shard, so it is fetched only for someone who looks at it. */
let isInSight = false;

/** @param {string} line */
async function inspect(line) {
  try {
    const game = await call("read", { rules: shownRules, text: line });
    document.dispatchEvent(new CustomEvent("inspect-game", { detail: { game, ply: game.plies.length } }));
  } catch (error) {
    showError(problems, error);
  }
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
  const children = branch.branches.map((own) => drawBranch(own, branch.share, ply + 1));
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

/**
 * @param {string} run
 * @param {number} generation
 */
async function load(run, generation) {
  const tree = await call("openings", { run, generation });
  shownRules = tree.rules;
  byId("opening-label").textContent = `Generation ${generation}: ${tree.games} games`;
  byId("opening-tree").replaceChildren(...tree.branches.map((branch) => drawBranch(branch, 1, 0)));
  byId("opening-changes").replaceChildren(
    ...describe(`Taken up since generation ${tree.earlier_generation}:`, tree.taken_up),
    ...describe(`Given up since generation ${tree.earlier_generation}:`, tree.given_up),
  );
  showProblems(problems, []);
}

/** One request at a time, so that a dragged slider skips the generations that it has already passed. */
async function catchUp() {
  if (isLoading) return;
  isLoading = true;
  while (shown !== `${shownRun} ${slider.value}`) {
    shown = `${shownRun} ${slider.value}`;
    await load(shownRun, slider.valueAsNumber).catch((error) => {
      for (const id of ["opening-label", "opening-tree", "opening-changes"]) byId(id).replaceChildren();
      showError(problems, error);
    });
  }
  isLoading = false;
}

/**
 * @param {string} run
 * @param {number} newest
 */
export function update(run, newest) {
  byId("openings").hidden = newest === 0;
  if (newest === 0) return;
  const followsNewest = run !== shownRun || slider.value === slider.max;
  shownRun = run;
  slider.max = String(newest);
  if (followsNewest) slider.value = slider.max;
  if (isInSight) catchUp();
}

slider.oninput = catchUp;
new IntersectionObserver((entries) => {
  isInSight = entries[entries.length - 1].isIntersecting;
  if (isInSight) catchUp();
}).observe(byId("openings"));
