// Boards that replay a run's newest self-play games.

import { Board } from "./board.js";
import { byId, create } from "./dom.js";

const PLY_MS = 1000;
/** A game's last position stays for this many plies' time. */
const PAUSE_PLIES = 4;
/** A game is given this many plies before a newer one takes its board. */
const FAIR_PLIES = 40;

const place = byId("replays");
const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)").matches;

class Replay {
  #board = new Board();
  #caption = create("button", { title: "Look inside this game" });
  element = create("figure", {}, this.#board.element, this.#caption);
  #game;
  #ply = 0;

  /** @param {ReplayedGame} game */
  constructor(game) {
    this.#game = game;
    this.newest = game;
    this.#caption.onclick = () => {
      const { rules, pgn, generation } = this.#game;
      const detail = { source: { rules, text: pgn }, ply: this.#ply, choice: { run: shownRun, generation } };
      document.dispatchEvent(new CustomEvent("inspect-game", { detail }));
    };
    this.#restart();
  }

  #restart() {
    this.#game = this.newest;
    this.#ply = prefersStillness ? this.#game.plies.length : 0;
    this.#caption.textContent = this.#game.title || "A game";
    this.#draw();
  }

  #draw() {
    this.#board.show({ fen: this.#game.fens[this.#ply], last: this.#game.plies[this.#ply - 1] });
  }

  step() {
    this.#ply += 1;
    const isOutdated = this.newest !== this.#game;
    const isOver = this.#ply > this.#game.plies.length + PAUSE_PLIES;
    if (isOver || (isOutdated && this.#ply > FAIR_PLIES)) this.#restart();
    else if (this.#ply <= this.#game.plies.length) this.#draw();
  }
}

/** @type {Replay[]} */
let replays = [];
let shownRun = "";
let isInSight = false;

/**
 * @param {string} run
 * @param {ReplayedGame[]} games
 */
export function offer(run, games) {
  if (run === shownRun && games.length === replays.length) {
    replays.forEach((replay, index) => (replay.newest = games[index]));
    return;
  }
  shownRun = run;
  replays = games.map((game) => new Replay(game));
  place.replaceChildren(...replays.map((replay) => replay.element));
}

new IntersectionObserver((entries) => (isInSight = entries[entries.length - 1].isIntersecting)).observe(place);
setInterval(() => {
  if (!isInSight || document.hidden) return;
  for (const replay of replays) replay.step();
}, PLY_MS);
