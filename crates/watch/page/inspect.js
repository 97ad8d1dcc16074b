// Stepping through a game while one search, or two, work on each position.

import { call, gameText } from "./api.js";
import { Board } from "./board.js";
import { byId, describeRules, find, listMoves, showError, showProblems } from "./dom.js";
import { SearchPanel } from "./search.js";

const problems = byId("inspect-problems");
const compare = find("compare", HTMLInputElement);
const nodes = find("nodes", HTMLSelectElement);
const board = new Board(playMove);
const owner = { onArrows: drawArrows, onMove: playMove, onNetwork: followNetwork };
const panels = [false, true].map((isSecond) => new SearchPanel(isSecond, owner));

/** @type {GameView | null} */
let game = null;
/** Until a game is loaded or a move is made, the board shows the start of the first network's rules. */
let isUntouched = true;
let ply = 0;
/** @type {Side} */
let bottom = "white";
let isVisible = false;
/** Counts the steps, so that an answer for an earlier position is dropped. */
let revision = 0;

function drawArrows() {
  board.showArrows(panels.flatMap((panel) => panel.arrows));
}

/** @param {GameView} position */
function describe({ ending, turn }) {
  const name = (/** @type {Side} */ side) => (side === "white" ? "White" : "Black");
  if (!ending) return `${name(turn)} to move`;
  return `${ending.winner ? `${name(ending.winner)} wins` : "Draw"}: ${ending.reason}`;
}

/** @param {number} wanted */
async function goTo(wanted) {
  const own = ++revision;
  for (const panel of panels) panel.search(null);
  panels[1].element.hidden = !compare.checked;
  if (!isVisible) return;
  ply = Math.max(0, Math.min(game?.plies.length ?? 0, wanted));
  try {
    const { network } = panels[0];
    const position = await (game && !isUntouched ? call("game", gameText(game, ply)) : call("start", { network }));
    if (own !== revision) return;
    if (!game || isUntouched) game = position;
    const text = gameText(game, ply);
    const { check, legal, turn } = position;
    board.show({ fen: game.fens[ply], bottom, last: game.plies[ply - 1], check, legal });
    const title = [game.title, describeRules(position), describe(position)];
    byId("inspect-title").textContent = title.filter(Boolean).join(". ");
    listMoves(byId("inspect-moves"), game, ply, goTo);
    if (legal.length === 0) return;
    for (const panel of panels.filter((shown) => !shown.element.hidden)) {
      panel.search({ game: text, turn, nodes: Number(nodes.value) });
    }
  } catch (error) {
    showError(problems, error);
  }
}

function followNetwork() {
  if (isUntouched) goTo(0);
}

/**
 * @param {Promise<GameView>} request
 */
async function load(request) {
  try {
    game = await request;
    isUntouched = false;
    showProblems(problems, []);
    goTo(game.plies.length);
  } catch (error) {
    showError(problems, error);
  }
}

/** A text that names no rules is read under those of the first network. */
async function readPasted() {
  const { rules } = await call("start", { network: panels[0].network });
  return call("read", { rules, text: find("pasted", HTMLTextAreaElement).value });
}

/**
 * A move that leaves the game replaces the rest of it.
 * @param {Move} move
 */
function playMove(move) {
  if (!game) return;
  if (game.plies[ply]?.uci === move.uci) {
    goTo(ply + 1);
    return;
  }
  const text = gameText(game, ply);
  load(call("game", { ...text, moves: [...text.moves, move.uci] }));
}

/** @param {Listing} listing */
export function update(listing) {
  for (const panel of panels) panel.update(listing);
}

/**
 * Searches run only while the view is open.
 * @param {boolean} visible
 */
export function setVisible(visible) {
  isVisible = visible;
  goTo(ply);
}

byId("inspect-board").append(board.element);
byId("searches").append(...panels.map((panel) => panel.element));
compare.onchange = () => goTo(ply);
nodes.onchange = () => goTo(ply);
byId("load").onclick = () => load(readPasted());
byId("flip").onclick = () => {
  bottom = bottom === "white" ? "black" : "white";
  goTo(ply);
};
byId("play-from-here").onclick = () => {
  if (!game) return;
  document.dispatchEvent(new CustomEvent("play-position", { detail: { rules: game.rules, fen: game.fens[ply] } }));
};
for (const button of byId("steps").querySelectorAll("button")) {
  if (button.dataset.step) button.onclick = () => goTo(ply + Number(button.dataset.step));
}
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const isInField = event.target instanceof Element && event.target.matches("input, select, textarea");
  if (step && isVisible && !isInField && !event.altKey) goTo(ply + step);
});
document.addEventListener("inspect-game", ({ detail }) => {
  game = detail.game;
  isUntouched = false;
  ply = detail.ply;
  showProblems(problems, []);
  location.hash = "inspect";
  scrollTo(0, 0);
});
