// The squares and the pieces of a board, and the choice of a piece to promote to.

import { create, shape } from "./dom.js";

export const SQUARES = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));
/** @type {Record<string, string>} */
const ROLES = { Q: "queen", R: "rook", B: "bishop", N: "knight", P: "pawn", K: "king" };

/**
 * The piece's letter on each occupied square.
 * @param {string} fen
 */
export function piecesOf(fen) {
  const placement = fen.split(" ")[0].replaceAll("/", "");
  const letters = [...placement.replace(/\d/g, (count) => ".".repeat(Number(count)))];
  return new Map(letters.flatMap((letter, index) => (letter === "." ? [] : [[SQUARES[index], letter]])));
}

/** @param {string} letter */
function sideOf(letter) {
  return letter === letter.toUpperCase() ? "white" : "black";
}

/** @param {string} letter */
export function pieceShape(letter, place = { x: 0, y: 0 }) {
  return shape("use", { href: `#piece-${letter.toUpperCase()}`, class: sideOf(letter), ...place });
}

/** @param {string} letter */
export function pieceName(letter) {
  return `${sideOf(letter)} ${ROLES[letter.toUpperCase()]}`;
}

/**
 * A button for each piece that a pawn may become.
 * @param {Move[]} moves
 * @param {(move: Move) => void} onChoose
 */
export function promotionButtons(moves, onChoose) {
  const isWhite = moves[0].to.endsWith("8");
  return [..."QRBN"].map((letter) => {
    const picture = shape("svg", { viewBox: "0 0 40 40" }, pieceShape(isWhite ? letter : letter.toLowerCase()));
    // The tap that chose the square ends in a click, which must not choose the piece that appears under it.
    let isPressed = false;
    const button = create("button", { ariaLabel: ROLES[letter], onpointerdown: () => (isPressed = true) }, picture);
    button.onclick = (event) => {
      if (isPressed || event.detail === 0) onChoose(moves.find((own) => own.promotion === letter) ?? moves[0]);
    };
    return button;
  });
}
