// The two clocks of a game.

const TICK_MS = 100;
const TENTHS_BELOW_MS = 10_000;

/** @param {number} milliseconds */
export function formatTime(milliseconds) {
  const seconds = Math.ceil(Math.max(0, milliseconds) / 1000);
  const pad = (/** @type {number} */ count) => String(count % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}:${pad(seconds)}` : `${Math.floor(minutes / 60)}:${pad(minutes)}:${pad(seconds)}`;
}

/** @param {number} milliseconds */
export function formatClock(milliseconds) {
  return milliseconds < TENTHS_BELOW_MS ? (Math.max(0, milliseconds) / 1000).toFixed(1) : formatTime(milliseconds);
}

export class Clocks {
  /** Milliseconds, as of the last tick. */
  left = { white: 0, black: 0 };
  /** @type {Side | null} */
  running = null;
  #lastTick = 0;
  #timer = 0;
  #onTick;

  /** @param {() => void} onTick */
  constructor(onTick) {
    this.#onTick = onTick;
  }

  /**
   * Charges the side whose clock ran, and starts this side's, or neither.
   * @param {Side | null} side
   */
  run(side) {
    this.#charge();
    this.running = side;
    clearInterval(this.#timer);
    if (!side) return;
    this.#timer = setInterval(() => {
      this.#charge();
      this.#onTick();
    }, TICK_MS);
  }

  #charge() {
    const now = performance.now();
    if (this.running) this.left[this.running] -= now - this.#lastTick;
    this.#lastTick = now;
  }
}
