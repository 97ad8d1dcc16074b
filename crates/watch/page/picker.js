// Choosing a network: the built-in one, or a run and one of its checkpoints.

import { call } from "./api.js";
import { create, setOptions } from "./dom.js";
import { Offline } from "./server.js";

/** No run has this name. */
const BUILT_IN = "/";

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
  /** The network's. */
  rules = "chess";
  /** @type {Choice | null} Until there is one, the main run's newest checkpoint is wanted. */
  choice = null;
  /** @type {Listing | null} */
  #listing = null;
  /** @type {Checkpoint[]} */
  #checkpoints = [];
  /** What `#checkpoints` was fetched for, and of which run by its identity. */
  #listed = "";
  #identity = "";
  /** Counts the requests, so that an answer to an earlier one is dropped. */
  #revision = 0;
  #onChange;

  /** @param {(isByUser: boolean) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#menu.onchange = () => {
      this.choose({ run: this.#menu.value === BUILT_IN ? null : this.#menu.value, generation: null }, true);
    };
    this.#slider.oninput = () => this.#describe();
    this.#slider.onchange = () => {
      const { generation } = this.#checkpoints[this.#slider.valueAsNumber];
      const run = this.#menu.value;
      this.#revision += 1;
      this.choice = { run, generation: this.#slider.value === this.#slider.max ? null : generation };
      this.network = { run, generation };
      onChange(true);
    };
  }

  get name() {
    const { network } = this;
    return network ? `${this.#labelOf(network.run)}, generation ${network.generation}` : this.#labelOf(null);
  }

  /** Whether ratings were measured with the network. */
  get isMeasured() {
    return !this.network && this.#listing?.built_in?.is_measured === true;
  }

  /** @param {string | null} name */
  #labelOf(name) {
    if (name === null) return this.#listing?.built_in?.name ?? "";
    return this.#listing?.runs.find((run) => run.name === name)?.label ?? name;
  }

  /**
   * @param {Choice | null} choice
   * @param {boolean} isByUser
   * @param {Network} held A checkpoint to stay with, although the choice is the newest.
   */
  async choose(choice, isByUser = false, held = null) {
    this.choice = choice;
    this.#listed = "";
    if (held) this.network = held;
    await this.#fetch(!held, isByUser);
  }

  /**
   * @param {Listing} listing
   * @param {boolean} mayAdvance Whether a newer checkpoint may take the present one's place now.
   */
  async update(listing, mayAdvance) {
    this.#listing = listing;
    await this.#fetch(mayAdvance, false);
  }

  /**
   * @param {boolean} mayAdvance
   * @param {boolean} isByUser
   */
  async #fetch(mayAdvance, isByUser) {
    if (!this.#listing) return;
    const { runs, built_in } = this.#listing;
    const main = mainRun(runs);
    // A site of a run plays nothing else.
    const isOffered = this.choice && (built_in || this.choice.run === main?.name);
    if (!isOffered && main && (mayAdvance || !built_in)) this.choice = { run: main.name, generation: null };
    const run = this.choice?.run ?? null;
    const entry = runs.find((own) => own.name === run);
    const listed = JSON.stringify([runs.map((own) => own.label), run, entry, mayAdvance]);
    if (listed === this.#listed) return;

    const own = ++this.#revision;
    const answer = await call("checkpoints", { run }).catch((error) => (error instanceof Offline ? null : undefined));
    if (own !== this.#revision || answer === null) return;
    const before = JSON.stringify([this.network, this.rules, this.#identity]);
    this.#listed = listed;
    this.#identity = entry?.identity ?? "";
    this.#checkpoints = answer?.checkpoints ?? [];
    this.rules = answer?.rules ?? this.rules;
    const held = !mayAdvance && this.network?.run === run ? this.network.generation : null;
    const wanted = this.choice?.generation ?? held;
    // A run thins out its checkpoints, so the wanted one may have gone.
    const found = this.#checkpoints.findLast(({ generation }) => generation <= (wanted ?? Infinity));
    this.network =
      run === null ? null : { run, generation: (found ?? this.#checkpoints[0])?.generation ?? wanted ?? 0 };
    this.#draw();
    if (isByUser || before !== JSON.stringify([this.network, this.rules, this.#identity])) this.#onChange(isByUser);
  }

  #draw() {
    const { network } = this;
    // A run that has gone stays in the menu while it is chosen, and the server says what is wrong.
    const names = new Set([
      ...(this.#listing?.built_in ? [null] : []),
      ...(this.#listing?.runs.map((run) => run.name) ?? []),
      ...(network ? [network.run] : []),
    ]);
    setOptions(
      this.#menu,
      [...names].map((name) => [this.#labelOf(name), name ?? BUILT_IN]),
    );
    this.#menu.value = network?.run ?? BUILT_IN;
    this.#menu.hidden = names.size < 2;
    this.#sliderRow.hidden = this.#checkpoints.length === 0;
    this.#slider.max = String(this.#checkpoints.length - 1);
    this.#slider.value = String(this.#checkpoints.findIndex((own) => own.generation === network?.generation));
    this.#describe();
  }

  #describe() {
    const checkpoint = this.#checkpoints[this.#slider.valueAsNumber];
    if (!checkpoint) return;
    const rating = checkpoint.elo === null ? "" : `: ${Math.round(checkpoint.elo)} ${checkpoint.unit}`;
    this.#label.textContent = `Generation ${checkpoint.generation}${checkpoint.is_trained ? rating : ", before training"}`;
  }
}
