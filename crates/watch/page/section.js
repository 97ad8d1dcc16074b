// A part of the live view that is fetched again when its files have changed.

import { showError, showProblems } from "./dom.js";
import { Offline } from "./server.js";

/** A section rests for this many times as long as the server worked on it, so that it takes little from the training. */
const REST = 50;
const LONGEST_REST_MS = 10_000;

/**
 * @template T
 * @typedef {object} Wanted
 * @property {string} subject What it is of. Nothing of another subject stays on show.
 * @property {string} state A change of it is shown at once.
 * @property {string} stamp A change of it waits for the rest to end.
 * @property {() => Promise<T>} ask
 */

/** @template {{problems?: string[], cost_ms?: number}} T */
export class Section {
  /** @type {Wanted<T> | null} */
  #wanted = null;
  /** @type {Wanted<T> | null} */
  #shown = null;
  #isBusy = false;
  #restsUntil = 0;
  #problems;
  #draw;

  /**
   * @param {HTMLElement} problems
   * @param {(answer: T | null) => void} draw Null clears it.
   */
  constructor(problems, draw) {
    this.#problems = problems;
    this.#draw = draw;
  }

  /** @param {Wanted<T>} wanted */
  update(wanted) {
    if (wanted.subject !== this.#wanted?.subject) {
      this.#draw(null);
      showProblems(this.#problems, []);
      this.expire();
    }
    this.#wanted = wanted;
    this.#renew();
  }

  /** Makes the next update fetch it. */
  expire() {
    this.#shown = null;
  }

  /** One request at a time, so that a dragged slider skips what it has already passed. */
  async #renew() {
    const wanted = this.#wanted;
    const isStale = wanted?.stamp !== this.#shown?.stamp && Date.now() >= this.#restsUntil;
    if (!wanted || this.#isBusy || (wanted.state === this.#shown?.state && !isStale)) return;
    this.#isBusy = true;
    const answer = await wanted.ask().catch((/** @type {Error} */ error) => error);
    this.#isBusy = false;
    if (answer instanceof Offline) return this.expire();
    if (wanted.subject === this.#wanted?.subject) {
      this.#shown = wanted;
      this.#show(answer);
    }
    this.#renew();
  }

  /** @param {T | Error} answer */
  #show(answer) {
    if (answer instanceof Error) {
      this.#draw(null);
      showError(this.#problems, answer);
      return;
    }
    this.#restsUntil = Date.now() + Math.min(REST * (answer.cost_ms ?? 0), LONGEST_REST_MS);
    this.#draw(answer);
    showProblems(this.#problems, answer.problems ?? []);
  }
}
