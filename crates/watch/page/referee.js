// The game under way: its moves, its clocks and its ending. The browser keeps it, so it outlives a reload.
//
// Of several tabs that show one game, the one that saved it last runs it. The others follow.

import { call } from "./api.js";
import { Clocks } from "./clock.js";
import { games, newGame, opponentsOf, otherSide, randomId, textOf } from "./game.js";
import * as opponent from "./opponent.js";
import { Offline } from "./server.js";
import { Shelf, remember } from "./storage.js";

/** @import { Game } from "./game.js" */

/** @type {Shelf<{stamp: string, left: Record<Side, number>}>} The running clock, which changes between saves. */
const runningClock = new Shelf("clock");

export const clocks = new Clocks(tick);
export let game = newGame({ rules: "chess", start: null, person: "white", timeControl: "-" });
/** @type {GameView | null} */
export let view = null;
/** @type {"offline" | "error" | "elsewhere" | null} Why the game does not go on. */
export let pause = null;
/** @type {unknown} */
export let problem = null;
export const listeners = { onChange() {}, onTick() {} };

/** Counts the game's changes, so that an answer to an earlier state is dropped. */
let revision = 0;
/** Whether a change waits for its description, so that `game` and `view` are about to be replaced. */
let isChanging = false;
/** @type {(() => void) | null} A change that could not be described. It is tried again, so that no move is lost. */
let pending = null;
let savedSecond = 0;

export function ending() {
  return game.ending ?? view?.ending ?? null;
}

export function isPersonsTurn() {
  return view?.turn === game.person && !ending();
}

function incrementSeconds() {
  return Number(game.timeControl.split("+")[1] ?? 0);
}

/** The number of plies that a take-back leaves; negative if the person has not moved. */
export function pliesAfterTakeBack() {
  return game.moves.length - (view?.turn === game.person ? 2 : 1);
}

function summary() {
  const { winner } = ending() ?? {};
  const result =
    winner === undefined ? "unfinished" : winner === null ? "drawn" : winner === game.person ? "won" : "lost";
  return `move ${Math.ceil(game.moves.length / 2)}, ${result}, against ${opponentsOf(game)}`;
}

/** Whether another tab has saved the game since this one read it. */
function isOutdated() {
  return (games.read(game.id)?.stamp ?? game.stamp) !== game.stamp;
}

/** Runs the mover's clock, stores the game and shows it. */
function settle() {
  const isTimed = game.timeControl !== "-" && game.moves.length > 0;
  clocks.run(view && isTimed && !ending() && !pause ? view.turn : null);
  if (view && pause !== "elsewhere") {
    if (isOutdated()) return follow();
    game.opponent = opponent.current();
    if (!ending() || !game.lastOpponent) game.lastOpponent = game.opponent;
    game = { ...game, stamp: randomId(), left: { ...clocks.left }, summary: summary() };
    games.write(game.id, game);
    remember("game", game.id);
  }
  listeners.onChange();
}

/** @param {number} own */
async function askOpponent(own) {
  const side = otherSide(game.person);
  const before = clocks.left[side];
  const clock = game.timeControl === "-" ? null : `${Math.max(0.001, before / 1000).toFixed(3)}+${incrementSeconds()}`;
  const { name } = opponent.current();
  const reply = await call("reply", { game: textOf(game), ...opponent.request(), clock }).finally(() => {
    if (own !== revision) return;
    clocks.run(null);
    clocks.left[side] = before;
  });
  if (own !== revision) return;
  // It pays for its thinking, and not for a slow link or a download.
  if (game.moves.length > 0) clocks.left[side] -= 1000 * reply.seconds;
  playMove(reply.move, { name, acceptsDraw: reply.accepts_draw });
}

/**
 * Makes `next` the game once it has been described, and lets the opponent move if it is to.
 * @param {Game} next
 * @param {{isStored?: boolean, isRunHere?: boolean}} options A stored game brings its opponent and its stamp.
 */
async function advance(next, { isStored = false, isRunHere = true } = {}) {
  const own = ++revision;
  clocks.run(null);
  isChanging = true;
  try {
    const [described] = await Promise.all([call("game", textOf(next)), isStored && opponent.restore(next.opponent)]);
    if (own !== revision) return;
    if (next.id !== game.id && !game.hasPersonMoved && !isOutdated()) games.remove(game.id);
    game = isStored ? next : { ...next, stamp: game.stamp };
    view = described;
    clocks.left = { ...next.left };
    isChanging = false;
    pause = isRunHere ? null : "elsewhere";
    problem = pending = null;
    settle();
    if (own === revision && isRunHere && !ending() && !isPersonsTurn()) await askOpponent(own);
  } catch (error) {
    if (own !== revision) return;
    if (isChanging) pending = () => advance(next, { isStored, isRunHere });
    isChanging = false;
    pause = error instanceof Offline ? "offline" : "error";
    problem = error;
    settle();
  }
}

/**
 * A stored game with its newest clocks.
 * @param {string} id
 */
function stored(id) {
  const found = games.read(id);
  const running = runningClock.read("");
  return found && running?.stamp === found.stamp ? { ...found, left: running.left } : found;
}

function follow() {
  advance(stored(game.id) ?? game, { isStored: true, isRunHere: false });
}

/** Goes on with the game in this tab. */
export function resume() {
  clocks.run(null);
  if (pause === "elsewhere" || isOutdated()) advance(stored(game.id) ?? game, { isStored: true });
  else if (pending) pending();
  else advance({ ...game, left: clocks.left });
}

/**
 * Returns whether there is such a game.
 * @param {string} id
 */
export function reopen(id) {
  const found = stored(id);
  if (found) begin(found, true);
  return found !== null;
}

/**
 * The game under way stays on the shelf, with its clocks stopped.
 * @param {Game} next
 */
export function begin(next, isStored = false) {
  if (clocks.running) settle();
  // A tab that opens in the background must not run a clock.
  advance(next, { isStored, isRunHere: !(isStored && document.hidden) });
}

/** The opponent has changed. */
export function reconsider() {
  if (!view || isChanging || pause === "elsewhere") return;
  if (!game.hasPersonMoved && opponent.picker.rules !== game.rules) {
    begin(newGame({ rules: opponent.picker.rules, start: null, person: game.person, timeControl: game.timeControl }));
  } else if (pause) resume();
  else settle();
}

/**
 * @param {Move} move
 * @param {{name: string, acceptsDraw: boolean}} [mover] The opponent, unless the person moves.
 */
export function playMove(move, mover) {
  if (!view || isChanging) return;
  clocks.run(null);
  if (game.timeControl !== "-" && clocks.left[view.turn] <= 0) return loseOnTime(view.turn);
  const left = { ...clocks.left };
  left[view.turn] += 1000 * incrementSeconds();
  advance({
    ...game,
    moves: [...game.moves, move.uci],
    movers: [...game.movers, mover?.name ?? null],
    times: [...game.times, left],
    left,
    hasPersonMoved: game.hasPersonMoved || !mover,
    acceptsDraw: mover?.acceptsDraw ?? game.acceptsDraw,
  });
}

export function takeBack() {
  const plies = pliesAfterTakeBack();
  const line = view?.plies.map(({ uci, san }) => ({ uci, san })) ?? [];
  advance({
    ...game,
    moves: game.moves.slice(0, plies),
    movers: game.movers.slice(0, plies),
    times: game.times.slice(0, plies + 1),
    left: game.times[plies],
    takenBack: [...game.takenBack, line],
    ending: null,
    acceptsDraw: false,
  });
}

/** @param {Ending} result */
export function end(result) {
  revision += 1;
  game = { ...game, ending: result };
  isChanging = false;
  pause = problem = pending = null;
  settle();
}

/** @param {Side} side */
function loseOnTime(side) {
  const winner = otherSide(side);
  if (view?.can_win[winner]) end({ winner, reason: "time" });
  else end({ winner: null, reason: "time, with no material to win" });
}

function saveClock() {
  if (clocks.running === game.person) runningClock.write("", { stamp: game.stamp, left: clocks.left });
}

/** The opponent's clock is only shown here. Its flag falls by the time that it reports. */
function tick() {
  const second = Math.ceil(clocks.left[game.person] / 1000);
  if (second <= 0 && clocks.running === game.person) return loseOnTime(game.person);
  if (second !== savedSecond) saveClock();
  savedSecond = second;
  listeners.onTick();
}

/** Stops the clocks, as the person's move would get no answer. */
export function waitForServer() {
  if (pause || ending() || !view) return;
  pause = "offline";
  settle();
}

window.addEventListener("storage", ({ key }) => {
  if (key === games.key(game.id) && isOutdated()) follow();
});
window.addEventListener("pagehide", saveClock);
