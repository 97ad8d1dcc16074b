// The view of a game against a network: its board, its moves and its buttons.

import { call } from "./api.js";
import { Board } from "./board.js";
import { formatClock } from "./clock.js";
import { byId, create, describeRules, find, setOptions, setText, showError, showProblems } from "./dom.js";
import { games, migrate, newGame, opponentsOf, otherSide, pgnOf, textOf } from "./game.js";
import { listMoves, stepByKeys } from "./moves.js";
import * as opponent from "./opponent.js";
import * as referee from "./referee.js";
import { clocks, ending, game, isPersonsTurn, pause, playMove, view } from "./referee.js";
import { keepValue, recall } from "./storage.js";
import { addMove, lineTo, newRoot } from "./tree.js";

const PAUSES = {
  offline: "The game is paused until the server answers",
  error: "The game is paused",
  elsewhere: "This game goes on in another tab",
};

const problems = byId("play-problems");
const typed = find("typed", HTMLInputElement);
const side = find("side", HTMLSelectElement);
const timeControl = find("time-control", HTMLSelectElement);
const chess960 = find("chess960", HTMLInputElement);
const gameMenu = find("earlier-games", HTMLSelectElement);
const board = new Board((move) => playMove(move));

let isOpen = false;
let isVisible = false;
/** The ply on the board. The user may look back, until the game changes. */
let shownPly = 0;
/** @type {GameView | null} */
let shownView = null;
/** @type {DocumentEventMap["play-position"]["detail"] | null} A position that Look inside has sent. */
let handedOver = null;

function status() {
  const result = ending();
  if (result?.winner === null) return `Draw: ${result.reason}`;
  if (result) return `${result.winner === game.person ? "You win" : "You lose"}: ${result.reason}`;
  if (pause) return PAUSES[pause];
  if (!isPersonsTurn()) return "Your opponent is thinking";
  return view?.check ? "Your move: you are in check" : "Your move";
}

function drawClocks() {
  /** @type {[string, Side][]} */
  const seats = [
    ["own-clock", game.person],
    ["opponent-clock", otherSide(game.person)],
  ];
  for (const [id, side] of seats) {
    setText(byId(id), game.timeControl === "-" ? "" : formatClock(clocks.left[side]));
    byId(id).classList.toggle("running", clocks.running === side);
  }
}

/** @param {number} ply */
function showPly(ply) {
  if (!view) return;
  shownPly = Math.max(0, Math.min(ply, view.plies.length));
  const present = shownPly === view.plies.length ? { check: view.check, legal: isPersonsTurn() ? view.legal : [] } : {};
  board.show({ fen: view.fens[shownPly], bottom: game.person, last: view.plies[shownPly - 1], ...present });
  const root = newRoot();
  const current = [root, ...lineTo(view.plies.reduce(addMove, root))][shownPly];
  listMoves(byId("play-moves"), { root, fen: view.fens[0], current }, (node) => showPly(lineTo(node).length));
}

function drawGameMenu() {
  const earlier = games.all().filter((own) => own.hasPersonMoved && own.id !== game.id);
  earlier.sort((a, b) => b.began - a.began);
  const time = (/** @type {number} */ began) =>
    new Date(began).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  setOptions(gameMenu, [
    ["Go back to a game…", ""],
    ...earlier.map((own) => /** @type {[string, string]} */ ([`${time(own.began)}: ${own.summary}`, own.id])),
  ]);
  gameMenu.value = "";
  byId("earlier").hidden = earlier.length === 0;
}

function draw() {
  if (referee.problem) showError(problems, referee.problem);
  else showProblems(problems, []);
  byId("play-status").textContent = status();
  byId("retry").hidden = !pause || pause === "offline" || ending() !== null;
  byId("retry").textContent = pause === "elsewhere" ? "Go on here" : "Try again";
  if (!view) return;
  // A change of the opponent must not drop a piece that is being dragged.
  if (view !== shownView || ending() || pause === "error") showPly(view === shownView ? shownPly : Infinity);
  shownView = view;
  byId("opponent-name").textContent = ending() ? opponentsOf(game) : opponent.current().name;
  byId("play-rules").textContent = describeRules(view);
  byId("typed-choices").replaceChildren();
  find("take-back", HTMLButtonElement).disabled = referee.pliesAfterTakeBack() < 0;
  find("offer-draw", HTMLButtonElement).disabled = !isPersonsTurn();
  find("resign", HTMLButtonElement).disabled = ending() !== null;
  drawClocks();
  drawGameMenu();
}

/**
 * @param {string} rules
 * @param {string | null} start
 * @param {Side} person
 */
function begin(rules, start, person) {
  referee.begin(newGame({ rules, start, person, timeControl: timeControl.value }));
  scrollTo(0, 0);
}

async function beginAsSet() {
  const isWhite = side.value === "random" ? Math.random() < 0.5 : side.value === "white";
  const { rules } = opponent.picker;
  const array = chess960.checked ? await call("start", { rules, chess960: Math.floor(960 * Math.random()) }) : null;
  begin(rules, array?.fens[0] ?? null, isWhite ? "white" : "black");
}

/** @param {NonNullable<typeof handedOver>} position */
async function playFrom({ rules, fen, choice }) {
  if (rules !== opponent.picker.rules) await opponent.picker.choose(choice);
  begin(rules, fen, fen.split(" ")[1] === "w" ? "white" : "black");
}

function offerDraw() {
  if (game.acceptsDraw) referee.end({ winner: null, reason: "agreed draw" });
  else byId("play-status").textContent = "Your offer is declined. Your move";
}

async function playTyped() {
  if (!isPersonsTurn()) return;
  const asked = view;
  const moves = await call("typed", { game: textOf(game), text: typed.value });
  if (asked !== view || !isPersonsTurn()) return;
  typed.value = "";
  if (moves.length === 1) return playMove(moves[0]);
  const choices = moves.map((move) => create("button", { type: "button", onclick: () => playMove(move) }, move.san));
  byId("typed-choices").replaceChildren("Which do you mean?", ...choices);
}

async function savePgn() {
  const blob = new Blob([await pgnOf(game, ending())], { type: "application/x-chess-pgn" });
  create("a", { href: URL.createObjectURL(blob), download: "lojfer.pgn" }).click();
}

async function inspectGame() {
  const source = { rules: game.rules, text: await pgnOf(game, ending()) };
  const choice = game.lastOpponent?.network ?? { run: null, generation: null };
  const detail = { source, ply: shownPly, sideLines: game.takenBack, choice };
  document.dispatchEvent(new CustomEvent("inspect-game", { detail }));
}

function forgetEarlierGames() {
  if (!confirm("Delete all games but this one?")) return;
  for (const { id } of games.all()) if (id !== game.id) games.remove(id);
  drawGameMenu();
}

/** @param {() => Promise<void>} action */
function reportingErrors(action) {
  return () => action().catch((error) => showError(problems, error));
}

/** The tab that the user looks at runs the game. */
function takeOver() {
  if (isVisible && !document.hidden && pause === "elsewhere" && !ending()) referee.resume();
}

/** @param {Listing} listing */
export async function update(listing) {
  if (!isOpen) {
    for (const control of [side, timeControl, chess960]) keepValue(control);
    opponent.open(listing, referee.reconsider);
    migrate(listing.directory);
    isOpen = true;
  }
  await opponent.picker.update(listing, !game.hasPersonMoved);
  if (pause === "offline") referee.resume();
}

export async function enter() {
  isVisible = true;
  const position = handedOver;
  handedOver = null;
  if (position) {
    if (!view) await opponent.restore(games.read(recall("game"))?.opponent ?? null);
    await playFrom(position);
  } else if (view) takeOver();
  else if (!referee.reopen(recall("game"))) begin(opponent.picker.rules, null, "white");
}

export function leave() {
  isVisible = false;
}

export const showOffline = referee.waitForServer;

Object.assign(referee.listeners, { onChange: draw, onTick: drawClocks });
byId("play-board").append(board.element);
byId("new-game").onclick = reportingErrors(beginAsSet);
byId("retry").onclick = referee.resume;
byId("take-back").onclick = referee.takeBack;
byId("offer-draw").onclick = offerDraw;
byId("resign").onclick = () => referee.end({ winner: otherSide(game.person), reason: "resignation" });
byId("save-pgn").onclick = reportingErrors(savePgn);
byId("inspect-game").onclick = reportingErrors(inspectGame);
byId("forget-games").onclick = forgetEarlierGames;
byId("typed-form").onsubmit = (event) => {
  event.preventDefault();
  reportingErrors(playTyped)();
};
gameMenu.onchange = () => {
  if (referee.reopen(gameMenu.value)) scrollTo(0, 0);
};
stepByKeys("play-view", (plies) => showPly(shownPly + plies));
document.addEventListener("play-position", ({ detail }) => {
  handedOver = detail;
  location.hash = "play";
});
document.addEventListener("visibilitychange", takeOver);
window.addEventListener("focus", takeOver);
