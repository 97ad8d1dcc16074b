// The page's address: `#view`, and under Look inside `#inspect?rules=…&fen=…&moves=…`.

import { unlessBlocked } from "./storage.js";

const CHESS_START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

export function addressedView() {
  return location.hash.slice(1).split("?")[0];
}

/** @returns {GameText | null} */
export function addressedGame() {
  // A plus joins rule sets and counts checks, so it is no space.
  const keys = new URLSearchParams(location.hash.split("?")[1]?.replaceAll("+", "%2B"));
  if (addressedView() !== "inspect" || keys.size === 0) return null;
  const rules = keys.get("rules") ?? "chess";
  const start = keys.get("fen")?.replaceAll("_", " ") ?? (rules === "chess" ? CHESS_START : null);
  return { rules, start, moves: keys.get("moves")?.split(",").filter(Boolean) ?? [] };
}

/** @param {GameText} game */
export function addressOf({ rules, start, moves }) {
  const keys = [
    rules !== "chess" && `rules=${rules}`,
    start && (start !== CHESS_START || moves.length === 0) && `fen=${start.replaceAll(" ", "_")}`,
    moves.length > 0 && `moves=${moves.join(",")}`,
  ];
  return new URL(`#inspect?${keys.filter(Boolean).join("&")}`, location.href).href;
}

/** @param {GameText} game */
export function setAddress(game) {
  // Safari refuses more than a few changes a second.
  unlessBlocked(() => history.replaceState(null, "", addressOf(game)));
}
