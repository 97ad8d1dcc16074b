// A game against a network. The browser keeps it, so it outlives a reload and the server.

import { Offline, call, gameText } from "./api.js";
import { Board } from "./board.js";
import { Clocks, formatClock } from "./clock.js";
import { byId, create, describeRules, find, listMoves, setText, showError, showProblems } from "./dom.js";
import { Picker, nameOf } from "./picker.js";

/**
 * @typedef {object} Game
 * @property {string} rules
 * @property {string | null} start
 * @property {string[]} moves
 * @property {Side} person
 * @property {string} timeControl Seconds and increment, as in PGN, or "-".
 * @property {Record<Side, number>[]} times The clocks before each ply.
 * @property {Ending | null} ending One that the position does not show, such as a resignation.
 * @property {boolean} acceptsDraw The opponent's mind at its last move.
 * @property {string} date
 */

const STORAGE_VERSION = 1;
const FULL_SKILL = 20;

const problems = byId("play-problems");
const eloSlider = find("elo", HTMLInputElement);
const typed = find("typed", HTMLInputElement);
const board = new Board((move) => playMove(move));
const picker = new Picker(changeOpponent);
const clocks = new Clocks(tick);

let storageKey = "";
let isBuiltInMeasured = false;
let game = newGame("chess", null, "white", "-");
/** @type {GameView | null} */
let view = null;
/** Counts the game's changes, so that an answer to an earlier state is dropped. */
let revision = 0;
/** Whether the game waits for a server that has gone, or for an opponent that cannot move. */
let isStalled = false;

/** @param {Side} side */
function otherSide(side) {
  return side === "white" ? "black" : "white";
}

/**
 * @param {string} rules
 * @param {string | null} start
 * @param {Side} person
 * @param {string} timeControl
 * @returns {Game}
 */
function newGame(rules, start, person, timeControl) {
  const time = 1000 * (parseInt(timeControl) || 0);
  const date = new Date().toLocaleDateString("sv").replaceAll("-", ".");
  const times = [{ white: time, black: time }];
  return { rules, start, moves: [], person, timeControl, times, ending: null, acceptsDraw: false, date };
}

function incrementSeconds() {
  return Number(game.timeControl.split("+")[1] ?? 0);
}

/** The slider's last step is full strength. */
function elo() {
  return eloSlider.value === eloSlider.max ? null : eloSlider.valueAsNumber;
}

/** The ratings hold for the built-in network alone. For any other, the slider's steps are skill levels. */
function weakening() {
  const rating = elo();
  if (rating === null || (isBuiltInMeasured && !picker.network)) return { elo: rating, skill: null };
  const level = (rating - Number(eloSlider.min)) / Number(eloSlider.step);
  return { elo: null, skill: level < FULL_SKILL ? level : null };
}

function opponentName() {
  const { elo, skill } = weakening();
  const name = nameOf(picker.network);
  if (elo !== null) return `${name} (Elo ${elo})`;
  return skill === null ? name : `${name} (skill ${skill})`;
}

function strengthLabel() {
  const { elo, skill } = weakening();
  if (elo !== null) return `Weakened to about ${elo} Elo`;
  return skill === null ? "Full strength" : `Weakened to skill level ${skill} of ${FULL_SKILL}`;
}

function ending() {
  return game.ending ?? view?.ending ?? null;
}

function isPersonsTurn() {
  return view?.turn === game.person && !ending();
}

function save() {
  const { network, followsNewest } = picker;
  const stored = { version: STORAGE_VERSION, game, left: clocks.left, network, followsNewest, elo: elo() };
  try {
    localStorage.setItem(storageKey, JSON.stringify(stored));
  } catch {
    showProblems(problems, ["The browser stores nothing for this page, so a reload will lose the game."]);
  }
}

function restore() {
  try {
    const stored = JSON.parse(localStorage.getItem(storageKey) ?? "null");
    if (stored?.version !== STORAGE_VERSION) return;
    game = { ...game, ...stored.game };
    clocks.left = { ...clocks.left, ...stored.left };
    eloSlider.value = String(stored.elo ?? eloSlider.max);
    picker.network = stored.network;
    picker.followsNewest = stored.followsNewest;
  } catch {
    // A browser that stores nothing is named at the first save.
  }
}

function status() {
  const result = ending();
  if (result?.winner === null) return `Draw: ${result.reason}`;
  if (result) return `${result.winner === game.person ? "You win" : "You lose"}: ${result.reason}`;
  if (isStalled) return "The game is paused";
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

function drawOpponent() {
  byId("opponent-name").textContent = opponentName();
  byId("elo-label").textContent = strengthLabel();
}

/** The number of plies that a take-back leaves; negative if the person has not moved. */
function pliesAfterTakeBack() {
  return game.moves.length - (view?.turn === game.person ? 2 : 1);
}

/** Shows the game, runs the mover's clock, and stores both. */
function refresh() {
  if (!view) return;
  const isTimed = game.timeControl !== "-" && game.moves.length > 0;
  clocks.run(isTimed && !ending() && !isStalled ? view.turn : null);
  const legal = isPersonsTurn() ? view.legal : [];
  const fen = view.fens[view.plies.length];
  board.show({ fen, bottom: game.person, last: view.plies.at(-1), check: view.check, legal });
  listMoves(byId("play-moves"), view, view.plies.length);
  byId("play-status").textContent = status();
  byId("play-rules").textContent = describeRules(view);
  byId("typed-choices").replaceChildren();
  byId("retry").hidden = !isStalled;
  find("take-back", HTMLButtonElement).disabled = pliesAfterTakeBack() < 0;
  find("offer-draw", HTMLButtonElement).disabled = !isPersonsTurn();
  find("resign", HTMLButtonElement).disabled = ending() !== null;
  drawClocks();
  drawOpponent();
  save();
}

/** @param {unknown} error */
function stall(error) {
  isStalled = true;
  showError(problems, error);
  refresh();
}

/**
 * Makes `next` the game once the server has described it, and lets the opponent move if it is to.
 * @param {Game} next
 */
async function advance(next, left = next.times[next.moves.length]) {
  const own = ++revision;
  clocks.run(null);
  try {
    const described = await call("game", { rules: next.rules, start: next.start, moves: next.moves });
    if (own !== revision) return;
    game = next;
    view = described;
    clocks.left = { ...left };
    isStalled = false;
    showProblems(problems, []);
    refresh();
    if (ending() || isPersonsTurn()) return;

    const seconds = Math.max(0.001, clocks.left[view.turn] / 1000);
    const clock = game.timeControl === "-" ? null : `${seconds.toFixed(3)}+${incrementSeconds()}`;
    const reply = await call("reply", { game: gameText(view), network: picker.network, ...weakening(), clock });
    if (own === revision) playMove(reply.move, reply.accepts_draw);
  } catch (error) {
    if (own === revision) stall(error);
  }
}

function resume() {
  clocks.run(null);
  advance(game, clocks.left);
}

/** @param {Move} move */
function playMove(move, acceptsDraw = game.acceptsDraw) {
  if (!view) return;
  clocks.run(null);
  if (game.timeControl !== "-" && clocks.left[view.turn] <= 0) return loseOnTime(view.turn);
  const left = { ...clocks.left };
  left[view.turn] += 1000 * incrementSeconds();
  advance({ ...game, moves: [...game.moves, move.uci], times: [...game.times, left], acceptsDraw });
}

/** @param {Ending} result */
function end(result) {
  revision += 1;
  game = { ...game, ending: result };
  isStalled = false;
  showProblems(problems, []);
  refresh();
}

/** @param {Side} side */
function loseOnTime(side) {
  const winner = otherSide(side);
  if (view?.can_win[winner]) end({ winner, reason: "time" });
  else end({ winner: null, reason: "time, with no material to win" });
}

function tick() {
  if (clocks.running && clocks.left[clocks.running] <= 0) loseOnTime(clocks.running);
  else drawClocks();
}

/** A game in which the person has not moved yet takes the rules of a new opponent. */
async function changeOpponent() {
  const start = pliesAfterTakeBack() < 0 ? await call("start", { network: picker.network }).catch(() => null) : null;
  if (start && start.rules !== game.rules && pliesAfterTakeBack() < 0) begin(start.rules, null, game.person);
  else if (isStalled) resume();
  else refresh();
}

/**
 * @param {string} rules
 * @param {string | null} start
 * @param {Side} person
 */
function begin(rules, start, person) {
  advance(newGame(rules, start, person, find("time-control", HTMLSelectElement).value));
}

async function beginAsSet() {
  const side = find("side", HTMLSelectElement).value;
  const isWhite = side === "random" ? Math.random() < 0.5 : side === "white";
  const chess960 = find("chess960", HTMLInputElement).checked ? Math.floor(960 * Math.random()) : null;
  const { rules, fens } = await call("start", { network: picker.network, chess960 });
  begin(rules, fens[0], isWhite ? "white" : "black");
}

function takeBack() {
  const plies = pliesAfterTakeBack();
  const times = game.times.slice(0, plies + 1);
  advance({ ...game, moves: game.moves.slice(0, plies), times, ending: null, acceptsDraw: false });
}

function offerDraw() {
  if (game.acceptsDraw) end({ winner: null, reason: "agreed draw" });
  else byId("play-status").textContent = "Your offer is declined. Your move";
}

async function playTyped() {
  if (!view || !isPersonsTurn()) return;
  const own = revision;
  const moves = await call("typed", { game: gameText(view), text: typed.value });
  if (own !== revision) return;
  typed.value = "";
  if (moves.length === 1) return playMove(moves[0]);
  const choices = moves.map((move) => create("button", { type: "button", onclick: () => playMove(move) }, move.san));
  byId("typed-choices").replaceChildren("Which do you mean?", ...choices);
}

async function savePgn() {
  if (!view) return;
  const players = { [game.person]: "Human", [otherSide(game.person)]: `Lojfer: ${opponentName()}` };
  const request = {
    game: gameText(view),
    ...players,
    date: game.date,
    time_control: game.timeControl,
    ending: ending(),
  };
  const blob = new Blob([await call("pgn", request)], { type: "application/x-chess-pgn" });
  create("a", { href: URL.createObjectURL(blob), download: "lojfer.pgn" }).click();
}

/** @param {() => Promise<void>} action */
function reportingErrors(action) {
  return () => action().catch((error) => showError(problems, error));
}

/** @param {Listing} listing */
function open(listing) {
  storageKey = `game in ${listing.directory}`;
  isBuiltInMeasured = listing.is_built_in_measured;
  eloSlider.min = String(listing.elo_range[0]);
  eloSlider.max = String(listing.elo_range[1] + Number(eloSlider.step));
  eloSlider.value = eloSlider.max;
  restore();
  resume();
}

/** @param {Listing} listing */
export function update(listing) {
  if (!storageKey) open(listing);
  const personHasMoved = pliesAfterTakeBack() >= 0;
  picker.update(listing.runs, !personHasMoved);
}

/** @param {boolean} isOnline */
export function setOnline(isOnline) {
  if (!isOnline) stall(new Offline());
  else if (isStalled && storageKey) resume();
}

byId("play-board").append(board.element);
byId("opponent-picker").append(picker.element);
eloSlider.oninput = drawOpponent;
eloSlider.onchange = changeOpponent;
byId("new-game").onclick = reportingErrors(beginAsSet);
byId("retry").onclick = resume;
byId("take-back").onclick = takeBack;
byId("offer-draw").onclick = offerDraw;
byId("resign").onclick = () => end({ winner: otherSide(game.person), reason: "resignation" });
byId("save-pgn").onclick = reportingErrors(savePgn);
byId("inspect-game").onclick = () => {
  if (view) document.dispatchEvent(new CustomEvent("inspect-game", { detail: { game: view, ply: view.plies.length } }));
};
byId("typed-form").onsubmit = (event) => {
  event.preventDefault();
  reportingErrors(playTyped)();
};
document.addEventListener("play-position", ({ detail: { rules, fen } }) => {
  begin(rules, fen, fen.split(" ")[1] === "w" ? "white" : "black");
  location.hash = "play";
});
window.addEventListener("pagehide", () => {
  if (clocks.running) save();
});
