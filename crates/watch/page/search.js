// One search of the position: its network and variant, and what it thinks of each move.

import { analyse } from "./api.js";
import { create, percent, setOptions, showError, showProblems } from "./dom.js";
import { Picker } from "./picker.js";

const MOST_ARROWS = 4;
/** A move with less than this share of the leader's visits gets no arrow. */
const LEAST_WEIGHT = 0.03;

/**
 * @param {string} text
 * @param {number} share
 */
function shareCell(text, share) {
  const cell = create("td", { className: "number share" }, text);
  cell.style.setProperty("--share", percent(share, 1));
  return cell;
}

export class SearchPanel {
  #picker = new Picker(() => {
    this.#restart();
    this.#owner.onNetwork();
  });
  #variant = create("select", { ariaLabel: "Search", onchange: () => this.#restart() });
  #problems = create("div");
  #bar = create("div", { className: "wdl" }, create("i"), create("i"), create("i"));
  #chances = create("div", { className: "chances" });
  #bestLine = create("div", { className: "note best-line" });
  #work = create("div", { className: "note work" });
  #rows = create("tbody");
  element = create("figure", { className: "search" });

  /** @type {import("./board.js").Arrow[]} */
  arrows = [];
  /** @type {{game: GameText, turn: Side, nodes: number} | null} */
  #task = null;
  #abort = new AbortController();
  #owner;
  #isSecond;

  /**
   * @param {boolean} isSecond
   * @param {{onArrows: () => void, onMove: (move: Move) => void, onNetwork: () => void}} owner
   */
  constructor(isSecond, owner) {
    this.#isSecond = isSecond;
    this.#owner = owner;
    const heading = (/** @type {string} */ text) =>
      create("th", { className: ["move", "line"].includes(text) ? "" : "number" }, text);
    const head = create("thead", {}, create("tr", {}, ...["move", "prior", "visits", "score", "line"].map(heading)));
    this.element.classList.toggle("second", isSecond);
    this.element.append(
      this.#picker.element,
      create("div", { className: "row" }, this.#variant, this.#work),
      this.#problems,
      this.#bar,
      this.#chances,
      this.#bestLine,
      create("div", { className: "lines" }, create("table", {}, head, this.#rows)),
    );
  }

  get network() {
    return this.#picker.network;
  }

  /** @param {Listing} listing */
  update(listing) {
    const isFirstList = this.#variant.length === 0;
    setOptions(
      this.#variant,
      listing.searches.map((name) => [name, name]),
    );
    if (isFirstList) this.#variant.value = this.#isSecond ? "alphabeta" : "puct";
    // A search that is being read is not begun again for a newer checkpoint.
    this.#picker.update(listing.runs, this.#task === null);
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
    this.#clear();
    if (!this.#task) return;
    const { game, turn, nodes } = this.#task;
    this.element.ariaBusy = "true";
    try {
      const request = { game, network: this.#picker.network, search: this.#variant.value, nodes };
      for await (const report of analyse(request, signal)) {
        if (!signal.aborted) this.#show(report, turn);
      }
    } catch (error) {
      if (!signal.aborted) showError(this.#problems, error);
    }
    if (!signal.aborted) this.element.ariaBusy = "false";
  }

  #clear() {
    showProblems(this.#problems, []);
    for (const part of [this.#rows, this.#chances, this.#bestLine, this.#work]) part.replaceChildren();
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

    const allVisits = Math.max(
      1,
      lines.reduce((sum, line) => sum + line.visits, 0),
    );
    this.#rows.replaceChildren(...lines.map((line) => this.#row(line, allVisits)));
    const mostVisits = Math.max(1, ...lines.map((line) => line.visits));
    const arrows = lines.slice(0, MOST_ARROWS).map(({ move, visits }, rank) => {
      const weight = rank === 0 ? 1 : (0.8 * visits) / mostVisits;
      return { move, weight, isSecond: this.#isSecond };
    });
    this.arrows = arrows.filter((arrow) => arrow.weight >= LEAST_WEIGHT);
    this.#owner.onArrows();
  }

  /**
   * @param {SearchLine} line
   * @param {number} allVisits
   */
  #row({ move, prior, visits, score, line }, allVisits) {
    return create(
      "tr",
      {},
      create("td", {}, create("button", { onclick: () => this.#owner.onMove(move) }, move.san)),
      shareCell(percent(prior, 1), prior),
      shareCell(visits.toLocaleString("en"), visits / allVisits),
      create("td", { className: "number" }, score ?? "–"),
      create("td", { title: line ?? "" }, line ?? ""),
    );
  }
}
