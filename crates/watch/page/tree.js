// A game's moves as a tree of variations.

/**
 * @typedef {object} TreeNode
 * @property {string} uci
 * @property {string} san
 * @property {string} annotation What follows the SAN, such as `!?`.
 * @property {string} comment
 * @property {TreeNode | null} parent
 * @property {TreeNode[]} children The first is the main line.
 * @property {TreeNode} [visited] The child that a step forward goes back to.
 */

/** @typedef {{text: string, node?: TreeNode}} Word A move with its number, or else a comment or a bracket. */

/** @returns {TreeNode} */
export function newRoot(comment = "") {
  return { uci: "", san: "", annotation: "", comment, parent: null, children: [] };
}

/**
 * @param {TreeNode} parent
 * @param {NamedMove & {annotation?: string, comment?: string}} move
 */
export function addMove(parent, { uci, san, annotation = "", comment = "" }) {
  const known = parent.children.find((child) => child.uci === uci);
  if (known) return known;
  /** @type {TreeNode} */
  const node = { uci, san, annotation, comment, parent, children: [] };
  parent.children.push(node);
  return node;
}

/**
 * The moves that lead to a node.
 * @param {TreeNode} node
 */
export function lineTo(node) {
  const line = [];
  for (let own = node; own.parent; own = own.parent) line.push(own);
  return line.reverse();
}

/**
 * @param {TreeNode} root
 * @param {string[]} moves
 */
export function findLine(root, moves) {
  /** @type {TreeNode | undefined} */
  let node = root;
  for (const uci of moves) node = node?.children.find((child) => child.uci === uci);
  return node;
}

/**
 * The node so many plies forward, or back if that is negative.
 * @param {TreeNode} start
 * @param {number} plies
 */
export function stepFrom(start, plies) {
  let node = start;
  for (let left = plies; left > 0 && node.children.length > 0; left--) node = node.visited ?? node.children[0];
  for (let left = plies; left < 0 && node.parent; left++) {
    node.parent.visited = node;
    node = node.parent;
  }
  return node;
}

/**
 * @param {TreeNode} first
 * @param {number} firstPly From 0, which is White's first move.
 * @returns {Generator<Word>}
 */
function* wordsOfLine(first, firstPly) {
  let needsNumber = true;
  for (let node = first, ply = firstPly; node; node = node.children[0], ply++) {
    const number = Math.floor(ply / 2) + 1;
    const prefix = ply % 2 === 0 ? `${number}. ` : needsNumber ? `${number}... ` : "";
    yield { text: prefix + node.san + node.annotation, node };
    if (node.comment) yield { text: `{${node.comment}}` };
    const [main, ...others] = node.parent?.children ?? [];
    const variations = node === main ? others : [];
    for (const variation of variations) yield* [{ text: "(" }, ...wordsOfLine(variation, ply), { text: ")" }];
    needsNumber = node.comment !== "" || variations.length > 0;
  }
}

/**
 * A tree's moves in the order of PGN.
 * @param {TreeNode} root
 * @param {string} fen The root's.
 * @returns {Word[]}
 */
export function wordsOf(root, fen) {
  const fields = fen.split(" ");
  const ply = 2 * (Number(fields.at(-1)) - 1) + (fields[1] === "w" ? 0 : 1);
  return [...(root.comment ? [{ text: `{${root.comment}}` }] : []), ...wordsOfLine(root.children[0], ply)];
}
