// Choosing a network: the built-in one, or a run and one of its checkpoints.

import { call } from "./api.js";
import { create, setOptions } from "./dom.js";

/** No run has this name. */
const BUILT_IN = "/";

/** @param {Network} network */
export function nameOf(network) {
  return network ? `${network.run}, generation ${network.generation}` : "The built-in network";
}

/**
 * The run that is shown until the user chooses another.
 * @param {RunEntry[]} runs
 */
export function mainRun(runs) {
  return runs.find((run) => run.is_training) ?? runs.at(0);
}

export class Picker {
  #menu = create("select", { ariaLabel: "Network" });
  #slider = create("input", { type: "range", min: "0", ariaLabel: "Checkpoint" });
  /** @type {HTMLElement} */
  #label = create("output");
  /** @type {HTMLElement} */
  #sliderRow = create("label", { className: "slider", hidden: true }, this.#label, this.#slider);
  element = create("div", {}, this.#menu, this.#sliderRow);

  /** @type {Network} */
  network = null;
  /** Until the user picks an older checkpoint or the built-in network, a run's newest is wanted. */
  followsNewest = true;
  /** @type {RunEntry[]} */
  #runs = [];
  /** @type {Answers["checkpoints"]} */
  #checkpoints = [];
  /** What `#checkpoints` was fetched for. */
  #listed = "";
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#menu.onchange = () => {
      const run = this.#menu.value;
      this.followsNewest = run !== BUILT_IN;
      this.#chooseRun(run === BUILT_IN ? null : run);
    };
    this.#slider.oninput = () => this.#describe();
    this.#slider.onchange = () => {
      this.followsNewest = this.#slider.value === this.#slider.max;
      this.network = { run: this.#menu.value, generation: this.#checkpoints[this.#slider.valueAsNumber].generation };
      onChange();
    };
  }

  /** @param {string | null} run */
  async #chooseRun(run) {
    this.#checkpoints = run === null ? [] : await call("checkpoints", { run }).catch(() => []);
    this.network = run === null ? null : { run, generation: this.#checkpoints.at(-1)?.generation ?? 0 };
    this.#draw();
    this.#onChange();
  }

  /**
   * @param {RunEntry[]} runs
   * @param {boolean} mayAdvance Whether a newer checkpoint may take the present one's place now.
   */
  async update(runs, mayAdvance) {
    this.#runs = runs;
    const { network } = this;
    const advances = mayAdvance && this.followsNewest;
    const run = network?.run ?? (advances ? mainRun(runs)?.name : undefined);
    const listed = JSON.stringify([runs.map((own) => own.name), runs.find((own) => own.name === run), advances]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const checkpoints = run === undefined ? [] : await call("checkpoints", { run }).catch(() => []);
    if (this.network !== network) return;

    this.#checkpoints = checkpoints;
    const generation = checkpoints.at(-1)?.generation ?? network?.generation ?? 0;
    const isNewer = run !== undefined && advances && generation !== network?.generation;
    if (isNewer) this.network = { run, generation };
    this.#draw();
    if (isNewer) this.#onChange();
  }

  #draw() {
    const { network } = this;
    // A run that has gone stays in the menu while it is chosen, and the server says what is wrong.
    const names = new Set([...this.#runs.map((run) => run.name), ...(network ? [network.run] : [])]);
    setOptions(this.#menu, [
      [nameOf(null), BUILT_IN],
      ...[...names].map((name) => /** @type {[string, string]} */ ([name, name])),
    ]);
    this.#menu.value = network?.run ?? BUILT_IN;
    this.#sliderRow.hidden = this.#checkpoints.length === 0;
    this.#slider.max = String(this.#checkpoints.length - 1);
    this.#slider.value = String(this.#checkpoints.findLastIndex((own) => own.generation <= (network?.generation ?? 0)));
    this.#describe();
  }

  #describe() {
    const checkpoint = this.#checkpoints[this.#slider.valueAsNumber];
    if (!checkpoint) return;
    const rating = checkpoint.elo === null ? "" : `: ${Math.round(checkpoint.elo)} ${checkpoint.unit}`;
    this.#label.textContent = `Generation ${checkpoint.generation}${checkpoint.generation === 0 ? ", before training" : rating}`;
  }
}
