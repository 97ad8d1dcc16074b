// One search of the position: its network and variant, and what it thinks of each move.

import { reports } from "./api.js";
import { create, percent, setOptions, showError, showProblems } from "./dom.js";
import { Picker } from "./picker.js";
import { Offline } from "./server.js";
import { recall, remember } from "./storage.js";
import { MoveTable } from "./table.js";

const MOST_ARROWS = 4;
/** A move with less than this share of the leader's visits gets no arrow. */
const LEAST_WEIGHT = 0.03;

export class SearchPanel {
  picker = new Picker((isByUser) => {
    if (isByUser) this.#remember();
    this.#restart();
    this.#owner.onNetwork();
  });
  #variant = create("select", { ariaLabel: "Search" });
  #problems = create("div");
  #bar = create("div", { className: "wdl" }, create("i"), create("i"), create("i"));
  #chances = create("div", { className: "chances" });
  #bestLine = create("div", { className: "note best-line" });
  #work = create("div", { className: "note work" });
  #table = new MoveTable((move) => this.#owner.onMove(move));
  element = create("figure", { className: "search" });

  /** @type {import("./board.js").Arrow[]} */
  arrows = [];
  /** @type {{game: GameText, turn: Side, nodes: number} | null} */
  #task = null;
  #abort = new AbortController();
  #waitsForServer = false;
  #owner;
  #isSecond;

  /**
   * @param {boolean} isSecond
   * @param {{onArrows: () => void, onMove: (move: Move) => void, onNetwork: () => void}} owner
   */
  constructor(isSecond, owner) {
    this.#isSecond = isSecond;
    this.#owner = owner;
    this.#variant.onchange = () => {
      this.#remember();
      this.#restart();
    };
    this.element.classList.toggle("second", isSecond);
    this.element.append(
      this.picker.element,
      create("div", { className: "row" }, this.#variant, this.#work),
      this.#problems,
      this.#bar,
      this.#chances,
      this.#bestLine,
      this.#table.element,
    );
  }

  get #settingName() {
    return this.#isSecond ? "second search" : "first search";
  }

  #remember() {
    remember(this.#settingName, { choice: this.picker.choice, search: this.#variant.value });
  }

  /** @param {Choice | null} choice */
  async choose(choice) {
    await this.picker.choose(choice);
    this.#remember();
  }

  /**
   * Takes another panel's settings unless it has its own, so that the user's first change is the only difference.
   * @param {SearchPanel} other
   */
  async startAs(other) {
    if (recall(this.#settingName)) return;
    this.#variant.value = other.#variant.value;
    await this.picker.choose(other.picker.choice, false, other.picker.network);
    this.#remember();
  }

  /** @param {Listing} listing */
  async update(listing) {
    if (this.#variant.length === 0) {
      const stored = recall(this.#settingName);
      setOptions(
        this.#variant,
        listing.searches.map((name) => [name, name]),
      );
      this.#variant.value = listing.searches.includes(stored?.search) ? stored.search : "puct";
      this.picker.choice = stored?.choice ?? null;
    }
    // A search that is being read is not begun again for a newer checkpoint.
    await this.picker.update(listing, this.#task === null);
    if (this.#waitsForServer) this.#restart();
  }

  /**
   * Ends any search under way, and begins this one.
   * @param {{game: GameText, turn: Side, nodes: number} | null} task
   */
  search(task) {
    this.#task = task;
    this.#restart();
  }

  async #restart() {
    this.#abort.abort();
    this.#abort = new AbortController();
    const { signal } = this.#abort;
    this.#waitsForServer = false;
    this.#clear();
    if (!this.#task) return;
    const { game, turn, nodes } = this.#task;
    this.element.ariaBusy = "true";
    try {
      const request = { game, network: this.picker.network, search: this.#variant.value, nodes };
      for await (const report of reports("analyse", request, signal)) {
        if (!signal.aborted) this.#show(report, turn);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#waitsForServer = error instanceof Offline;
      showError(this.#problems, error);
    }
    if (!signal.aborted) this.element.ariaBusy = "false";
  }

  #clear() {
    showProblems(this.#problems, []);
    this.#table.show([]);
    for (const part of [this.#chances, this.#bestLine, this.#work]) part.replaceChildren();
    for (const part of this.#bar.querySelectorAll("i")) part.style.flex = "0";
    this.element.ariaBusy = "false";
    this.arrows = [];
    this.#owner.onArrows();
  }

  /**
   * @param {SearchReport} report
   * @param {Side} turn
   */
  #show({ lines, nodes, depth, seconds, is_done }, turn) {
    if (lines.length === 0) return;
    const [white, draw, black] = turn === "white" ? lines[0].wdl : [...lines[0].wdl].reverse();
    this.#bar
      .querySelectorAll("i")
      .forEach((part, index) => (part.style.flex = [white, draw, black][index].toFixed(4)));
    this.#chances.textContent = `White ${percent(white)} · draw ${percent(draw)} · Black ${percent(black)}`;
    this.#bestLine.textContent = lines[0].line;
    const work = `${nodes.toLocaleString("en")} nodes, depth ${depth}, ${seconds.toFixed(1)} s`;
    this.#work.textContent = is_done ? work : `${work}…`;

    this.#table.show(lines);
    const mostVisits = Math.max(1, ...lines.map((line) => line.visits));
    const arrows = lines.slice(0, MOST_ARROWS).map(({ move, visits }, rank) => {
      const weight = rank === 0 ? 1 : (0.8 * visits) / mostVisits;
      return { move, weight, isSecond: this.#isSecond };
    });
    this.arrows = arrows.filter((arrow) => arrow.weight >= LEAST_WEIGHT);
    this.#owner.onArrows();
  }
}
