// A text that is open under Look inside, with the lines that the user has added to its games.

import { call } from "./api.js";
import { Shelf } from "./storage.js";
import { addMove, lineTo, newRoot, wordsOf } from "./tree.js";

/** @import { TreeNode } from "./tree.js" */

/**
 * @typedef {object} Kept
 * @property {Source} source
 * @property {string} name
 * @property {number} time
 * @property {Record<number, NamedMove[][]>} added The lines of each game, from its start.
 */

const LINE_WIDTH = 79;

/** @type {Shelf<Kept>} */
const shelf = new Shelf("study");

/**
 * A text that is pasted again finds its lines again. The hash is FNV-1a.
 * @param {Source} source
 */
export function idOf({ rules, text }) {
  const hash = [...(rules + text)].reduce((sum, letter) => Math.imul(sum ^ letter.charCodeAt(0), 16777619), 2166136261);
  return `${text.length}-${(hash >>> 0).toString(36)}`;
}

/** The newest first. */
export function keptStudies() {
  return shelf.all().sort((a, b) => b.time - a.time);
}

export class Study {
  /**
   * @param {Source} source
   * @param {number} [index] By default, the first game that can be read.
   */
  static async open(source, index) {
    return new Study(source, await call("read", { ...source, index }));
  }

  /**
   * @param {Source} source
   * @param {Answers["read"]} game
   */
  constructor(source, game) {
    this.source = source;
    this.id = idOf(source);
    this.game = game;
    this.root = newRoot(game.comment);
    /** @type {TreeNode[]} */
    const nodes = [];
    for (const move of game.nodes) nodes.push(addMove(move.parent === null ? this.root : nodes[move.parent], move));
    /** The end of the text's own main line. */
    this.end = this.root;
    while (this.end.children.length > 0) this.end = this.end.children[0];
    for (const line of shelf.read(this.id)?.added[game.index] ?? []) line.reduce(addMove, this.root);
  }

  get name() {
    const { names } = this.game;
    return names.length > 1 ? `${names[0]}, and ${names.length - 1} more` : names[0];
  }

  /**
   * Puts it on the shelf, with a further line. The lines that other tabs have added stay.
   * @param {NamedMove[]} line
   */
  keep(line = []) {
    const kept = shelf.read(this.id) ?? { source: this.source, name: this.name, time: Date.now(), added: {} };
    const isContinued = (/** @type {NamedMove[]} */ old) => old.every((move, ply) => move.uci === line[ply]?.uci);
    const lines = kept.added[this.game.index] ?? [];
    // A line takes the place of the one that it continues, so that the variations keep their order.
    const place = lines.findIndex(isContinued);
    lines[place < 0 ? lines.length : place] = line.map(({ uci, san }) => ({ uci, san }));
    if (line.length > 0) kept.added[this.game.index] = lines;
    shelf.write(this.id, kept);
  }

  /**
   * @param {TreeNode} parent
   * @param {NamedMove[]} moves
   */
  play(parent, moves) {
    let node = parent;
    let isNew = false;
    for (const move of moves) {
      isNew ||= !node.children.some((child) => child.uci === move.uci);
      node = addMove(node, move);
    }
    if (isNew) this.keep(lineTo(node));
    return node;
  }

  forget() {
    shelf.remove(this.id);
  }

  pgn() {
    const lines = [""];
    for (const word of [...wordsOf(this.root, this.game.start).map(({ text }) => text), this.game.result]) {
      const last = lines.pop() ?? "";
      if (last === "" || last.endsWith("(") || word === ")") lines.push(last + word);
      else if (last.length + 1 + word.length <= LINE_WIDTH) lines.push(`${last} ${word}`);
      else lines.push(last, word);
    }
    return `${this.game.tags}\n\n${lines.join("\n")}\n`;
  }
}
