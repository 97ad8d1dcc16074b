// A chessboard. With `onMove` it takes moves by dragging, clicking, touch and the keyboard.

import { create, shape } from "./dom.js";
import { SQUARES, pieceName, pieceShape, piecesOf, promotionButtons } from "./pieces.js";

/** @typedef {{move: Move, weight: number, isSecond: boolean}} Arrow */

const SIDE = 40;
/** @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Board {
  #squares = shape("g");
  #marks = shape("g");
  #pieceLayer = shape("g");
  #arrows = shape("g");
  #cursorShape = shape("rect", { class: "cursor", width: SIDE, height: SIDE });
  #layers = [this.#squares, this.#marks, this.#pieceLayer, this.#arrows, this.#cursorShape];
  #svg = shape("svg", { viewBox: `0 0 ${8 * SIDE} ${8 * SIDE}`, role: "img" }, ...this.#layers);
  #promotion = create("div", { className: "promotion", role: "group", ariaLabel: "Promote to", hidden: true });
  element = create("div", { className: "board" }, this.#svg, this.#promotion);

  /** @type {Side} */
  #bottom = "white";
  /** @type {Map<string, {letter: string, element: SVGElement}>} */
  #pieces = new Map();
  /** @type {Move[]} */
  #legal = [];
  /** @type {[square: string, kind: string][]} */
  #highlights = [];
  /** @type {string | null} */
  #selected = null;
  /** @type {{from: string, wasSelected: boolean} | null} */
  #drag = null;
  #cursor = "e2";
  #onMove;

  /** @param {(move: Move) => void} [onMove] */
  constructor(onMove) {
    this.#onMove = onMove;
    this.#drawSquares();
    if (!onMove) return;
    this.#svg.setAttribute("role", "application");
    this.#svg.tabIndex = 0;
    this.#svg.onpointerdown = (event) => this.#press(event);
    this.#svg.onpointermove = (event) => this.#follow(event);
    this.#svg.onpointerup = (event) => this.#release(this.#squareUnder(event));
    this.#svg.onpointercancel = () => this.#release(null);
    this.#svg.onkeydown = (event) => this.#key(event);
    this.#promotion.onpointerdown = (event) => {
      if (event.target === this.#promotion) this.#closePromotion();
    };
    this.#promotion.onkeydown = (event) => {
      if (event.key === "Escape") this.#closePromotion();
    };
  }

  /**
   * @param {{fen: string, bottom?: Side, last?: Move, check?: string | null, legal?: Move[]}} position
   */
  show({ fen, bottom = "white", last, check, legal = [] }) {
    if (bottom !== this.#bottom) {
      this.#bottom = bottom;
      this.#pieceLayer.replaceChildren();
      this.#pieces.clear();
      this.#drawSquares();
    }
    this.#release(null);
    this.#placePieces(piecesOf(fen));
    this.#legal = legal;
    this.#highlights = [];
    if (last) this.#highlights.push([last.from, "last"], [last.to, "last"]);
    if (check) this.#highlights.push([check, "check"]);
    this.#promotion.hidden = true;
    this.element.dataset.fen = fen;
    this.#svg.ariaLabel = this.#onMove ? "Chessboard. The arrow keys choose a square, and Enter takes it." : fen;
    this.#select(null);
  }

  /** @param {Arrow[]} arrows */
  showArrows(arrows) {
    const isComparing = arrows.some((arrow) => arrow.isSecond);
    const shapes = arrows.map(({ move, weight, isSecond }) => {
      const from = this.#corner(move.from);
      const to = this.#corner(move.to);
      const length = Math.hypot(to.x - from.x, to.y - from.y);
      const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
      const half = 1 + 2.5 * weight;
      const neck = length - 5 - 2.5 * half;
      const wing = 2 + 1.8 * half;
      // Two searches often agree, so their arrows run beside each other.
      const shift = isComparing ? (isSecond ? 5 : -5) : 0;
      return shape("polygon", {
        class: isSecond ? "arrow second" : "arrow",
        points: `8,${-half} ${neck},${-half} ${neck},${-wing} ${length},0 ${neck},${wing} ${neck},${half} 8,${half}`,
        transform: `translate(${from.x + SIDE / 2} ${from.y + SIDE / 2}) rotate(${degrees}) translate(0 ${shift})`,
        opacity: 0.35 + 0.5 * weight,
      });
    });
    this.#arrows.replaceChildren(...shapes);
  }

  /** @param {string} square */
  #corner(square) {
    const index = this.#bottom === "white" ? SQUARES.indexOf(square) : 63 - SQUARES.indexOf(square);
    return { x: SIDE * (index % 8), y: SIDE * (index >> 3) };
  }

  /**
   * @param {number} column
   * @param {number} row
   */
  #squareAt(column, row) {
    if (Math.min(column, row) < 0 || Math.max(column, row) > 7) return null;
    return SQUARES[this.#bottom === "white" ? 8 * row + column : 63 - 8 * row - column];
  }

  /** @param {PointerEvent} event */
  #pointOf(event) {
    const box = this.#svg.getBoundingClientRect();
    const scale = (8 * SIDE) / box.width;
    return { x: (event.clientX - box.left) * scale, y: (event.clientY - box.top) * scale };
  }

  /** @param {PointerEvent} event */
  #squareUnder(event) {
    const { x, y } = this.#pointOf(event);
    return this.#squareAt(Math.floor(x / SIDE), Math.floor(y / SIDE));
  }

  #drawSquares() {
    const shapes = SQUARES.flatMap((square) => {
      const { x, y } = this.#corner(square);
      const isLight = (x + y) % (2 * SIDE) === 0;
      const ink = isLight ? "dark" : "light";
      const parts = [
        shape("rect", { x, y, width: SIDE, height: SIDE, class: isLight ? "light" : "dark", "data-square": square }),
      ];
      if (this.#onMove && y === 7 * SIDE) parts.push(shape("text", { x: x + 34.5, y: y + 38, class: ink }, square[0]));
      if (this.#onMove && x === 0) parts.push(shape("text", { x: 1.5, y: y + 7, class: ink }, square[1]));
      return parts;
    });
    this.#squares.replaceChildren(...shapes);
    this.#placeAt(this.#cursorShape, this.#corner(this.#cursor));
  }

  /**
   * Touches only the squares that change, since four boards replay games beside a training run.
   * @param {Map<string, string>} letters
   */
  #placePieces(letters) {
    for (const [square, piece] of this.#pieces) {
      if (letters.get(square) === piece.letter) continue;
      piece.element.remove();
      this.#pieces.delete(square);
    }
    for (const [square, letter] of letters) {
      if (this.#pieces.has(square)) continue;
      const element = this.#pieceLayer.appendChild(pieceShape(letter, this.#corner(square)));
      this.#pieces.set(square, { letter, element });
    }
  }

  /**
   * @param {SVGElement | undefined} element
   * @param {{x: number, y: number}} place
   */
  #placeAt(element, { x, y }) {
    element?.setAttribute("x", String(x));
    element?.setAttribute("y", String(y));
  }

  /** @param {string | null} square */
  #select(square) {
    this.#selected = square;
    const highlights = square ? [...this.#highlights, [square, "selected"]] : this.#highlights;
    const marks = highlights.map(([at, kind]) =>
      shape("rect", { ...this.#corner(at), width: SIDE, height: SIDE, class: kind }),
    );
    for (const target of new Set(this.#legal.filter((move) => move.from === square).map((move) => move.to))) {
      const { x, y } = this.#corner(target);
      const look = this.#pieces.has(target) ? { r: 18, class: "target occupied" } : { r: 6, class: "target" };
      marks.push(shape("circle", { cx: x + SIDE / 2, cy: y + SIDE / 2, ...look }));
    }
    this.#marks.replaceChildren(...marks);
  }

  /**
   * Moves the selected piece to the square if that is legal, and returns whether it is.
   * @param {string | null} square
   */
  #moveTo(square) {
    const moves = this.#legal.filter(
      (move) => square !== null && move.from === this.#selected && [move.to, move.rook].includes(square),
    );
    if (moves.length === 0) return false;
    this.#select(null);
    if (moves[0].promotion) this.#askForPromotion(moves);
    // A king that could also capture the rook castles. The capture is typed.
    else this.#play(moves.find((move) => move.rook) ?? moves[0]);
    return true;
  }

  /**
   * Moves the piece at once, as the new position may take a round trip to come.
   * @param {Move} move
   */
  #play(move) {
    const letters = new Map([...this.#pieces].map(([square, { letter }]) => [square, letter]));
    const letter = letters.get(move.from) ?? "";
    letters.delete(move.from);
    this.#placePieces(letters.set(move.to, letter));
    this.#legal = [];
    this.#onMove?.(move);
  }

  /** @param {Move[]} moves */
  #askForPromotion(moves) {
    const buttons = promotionButtons(moves, (move) => {
      this.#closePromotion();
      this.#play(move);
    });
    this.#promotion.replaceChildren(...buttons);
    this.#promotion.hidden = false;
    buttons[0].focus();
  }

  #closePromotion() {
    this.#promotion.hidden = true;
    if (this.element.classList.contains("keyboard")) this.#svg.focus({ preventScroll: true });
  }

  /** @param {string | null} square */
  #canMoveFrom(square) {
    return this.#legal.some((move) => move.from === square);
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    event.preventDefault();
    this.element.classList.remove("keyboard");
    // After a click on the board, the arrow keys step through the game.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.#svg.blur();
    this.#svg.setPointerCapture(event.pointerId);
    const square = this.#squareUnder(event);
    if (this.#moveTo(square)) return;
    const piece = square && this.#canMoveFrom(square) ? this.#pieces.get(square) : undefined;
    if (!square || !piece) return this.#select(null);
    this.#drag = { from: square, wasSelected: square === this.#selected };
    this.#select(square);
  }

  /** @param {PointerEvent} event */
  #follow(event) {
    const piece = this.#drag && this.#pieces.get(this.#drag.from);
    if (!piece) return;
    const { x, y } = this.#pointOf(event);
    this.#placeAt(piece.element, { x: x - SIDE / 2, y: y - SIDE / 2 });
    if (piece.element !== this.#pieceLayer.lastChild) this.#pieceLayer.append(piece.element);
  }

  /** @param {string | null} square */
  #release(square) {
    if (!this.#drag) return;
    const { from, wasSelected } = this.#drag;
    this.#drag = null;
    this.#placeAt(this.#pieces.get(from)?.element, this.#corner(from));
    const staysSelected = square === from && !wasSelected;
    if (!staysSelected && !this.#moveTo(square)) this.#select(null);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const step = STEPS[event.key];
    if (step) {
      const { x, y } = this.#corner(this.#cursor);
      this.#cursor = this.#squareAt(x / SIDE + step[0], y / SIDE + step[1]) ?? this.#cursor;
      this.#placeAt(this.#cursorShape, this.#corner(this.#cursor));
      const letter = this.#pieces.get(this.#cursor)?.letter;
      this.#svg.ariaLabel = `${this.#cursor}, ${letter ? pieceName(letter) : "empty"}`;
    } else if (event.key === "Enter" || event.key === " ") {
      if (!this.#moveTo(this.#cursor)) this.#select(this.#canMoveFrom(this.#cursor) ? this.#cursor : null);
    } else if (event.key === "Escape") {
      this.#select(null);
    } else {
      return;
    }
    this.element.classList.add("keyboard");
    event.preventDefault();
    event.stopPropagation();
  }
}
