// A search's moves as a table, which can be clicked while the search changes it.

import { create, percent, setText } from "./dom.js";

const COLUMNS = ["move", "prior", "visits", "score", "line"];

export class MoveTable {
  #body = create("tbody");
  element = create("div", { className: "lines" });

  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();
  /** @type {SearchLine[]} */
  #lines = [];
  /** A row that moved between a press and its release would lose the click. */
  #isPressed = false;
  #onMove;

  /** @param {(move: Move) => void} onMove */
  constructor(onMove) {
    this.#onMove = onMove;
    const headings = COLUMNS.map((name) => create("th", { className: name }, name));
    this.element.append(create("table", {}, create("thead", {}, create("tr", {}, ...headings)), this.#body));
    this.#body.onpointerdown = () => (this.#isPressed = true);
    for (const type of ["pointerup", "pointercancel"]) {
      // The click comes after the release.
      document.addEventListener(type, () => this.#isPressed && setTimeout(() => this.#release()));
    }
  }

  #release() {
    this.#isPressed = false;
    this.show(this.#lines);
  }

  /** @param {Move} move */
  #rowOf(move) {
    const known = this.#rows.get(move.uci);
    if (known) return known;
    const row = create(
      "tr",
      { onclick: () => this.#onMove(move) },
      ...COLUMNS.map((className) => create("td", { className })),
    );
    row.cells[0].append(create("button", {}, move.san));
    this.#rows.set(move.uci, row);
    return row;
  }

  /** @param {SearchLine[]} lines The best first. No lines clear the table for another position. */
  show(lines) {
    this.#lines = lines;
    if (lines.length === 0) {
      this.#rows.clear();
      this.#body.replaceChildren();
    }
    const allVisits = lines.reduce((sum, line) => sum + line.visits, 0) || 1;
    lines.forEach(({ move, prior, visits, score, line }, rank) => {
      const row = this.#rowOf(move);
      const [, priorCell, visitsCell, scoreCell, lineCell] = row.cells;
      if (this.#isPressed) return;
      setText(priorCell, percent(prior, 1));
      priorCell.style.setProperty("--share", percent(prior, 1));
      setText(visitsCell, visits.toLocaleString("en"));
      visitsCell.style.setProperty("--share", percent(visits / allVisits, 1));
      setText(scoreCell, score ?? "–");
      setText(lineCell, line ?? "");
      lineCell.title = line ?? "";
      if (this.#body.rows[rank] !== row) this.#body.insertBefore(row, this.#body.rows[rank] ?? null);
    });
  }
}
