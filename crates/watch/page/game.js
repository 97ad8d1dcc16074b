// A game against a network as the browser stores it, and its PGN.

import { call } from "./api.js";
import { Shelf, remember, unlessBlocked } from "./storage.js";

/** @import { Opponent } from "./opponent.js" */

/**
 * @typedef {object} Game
 * @property {string} id
 * @property {string} stamp New at each save, so that a tab notices another's.
 * @property {number} began
 * @property {string} rules
 * @property {string | null} start
 * @property {string[]} moves
 * @property {NamedMove[][]} takenBack Earlier lines of the game, from its start.
 * @property {Side} person
 * @property {boolean} hasPersonMoved
 * @property {string} timeControl Seconds and increment, as in PGN, or "-".
 * @property {Record<Side, number>[]} times The clocks before each ply.
 * @property {Record<Side, number>} left The clocks when it was saved.
 * @property {Ending | null} ending One that the position does not show, such as a resignation.
 * @property {boolean} acceptsDraw The opponent's mind at its last move.
 * @property {(string | null)[]} movers The opponent that made each ply, or null for the person.
 * @property {Opponent | null} opponent The one that is chosen.
 * @property {Opponent | null} lastOpponent The same, until the game has ended.
 * @property {string} summary
 */

/** @type {Shelf<Game>} */
export const games = new Shelf("game");

export function randomId() {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

/** @param {Side} side */
export function otherSide(side) {
  return side === "white" ? "black" : "white";
}

/**
 * @param {{rules: string, start: string | null, person: Side, timeControl: string}} terms
 * @returns {Game}
 */
export function newGame(terms) {
  const time = 1000 * (parseInt(terms.timeControl) || 0);
  const left = { white: time, black: time };
  const unplayed = { moves: [], takenBack: [], movers: [], hasPersonMoved: false, ending: null, acceptsDraw: false };
  return {
    ...terms,
    ...unplayed,
    id: randomId(),
    stamp: "",
    began: Date.now(),
    times: [left],
    left,
    opponent: null,
    lastOpponent: null,
    summary: "",
  };
}

/**
 * Moves a game of version 1 of the storage, which had one for each spelling of a directory, onto the shelf.
 * @param {string | null} directory
 */
export function migrate(directory) {
  const key = `game in ${directory}`;
  const old = unlessBlocked(() => JSON.parse(localStorage.getItem(key) ?? "null"));
  if (old?.version !== 1) return;
  const { date, ...kept } = old.game;
  const choice = { run: old.network?.run ?? null, generation: old.followsNewest ? null : old.network?.generation };
  const opponent = { choice, network: old.network, elo: old.elo };
  const began = new Date(`${date.replaceAll(".", "-")}T12:00`).getTime();
  const game = { ...newGame({ rules: "chess", ...kept }), ...kept, began, left: old.left, opponent };
  games.write(game.id, { ...game, movers: game.moves.map(() => null), hasPersonMoved: game.moves.length > 0 });
  remember("game", game.id);
  if (localStorage.getItem(games.key(game.id))) localStorage.removeItem(key);
}

/**
 * Those who made the opponent's moves, or else the one that was to.
 * @param {Game} game
 */
export function opponentsOf({ movers, lastOpponent }) {
  const names = movers.filter((name) => name !== null);
  return names.filter((name, ply) => name !== names[ply - 1]).join(", then ") || (lastOpponent?.name ?? "");
}

/**
 * @param {Game} game
 * @returns {GameText}
 */
export function textOf({ rules, start, moves }) {
  return { rules, start, moves };
}

/**
 * @param {Game} game
 * @param {Ending | null} ending
 */
export function pgnOf(game, ending) {
  return call("pgn", {
    game: textOf(game),
    [game.person]: "Human",
    [otherSide(game.person)]: `Lojfer: ${opponentsOf(game)}`,
    date: new Date(game.began).toLocaleDateString("sv").replaceAll("-", "."),
    time_control: game.timeControl,
    ending,
  });
}
