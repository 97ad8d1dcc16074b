// Stepping through a game and its variations while one search, or two, work on each position.

import { addressOf, addressedGame, setAddress } from "./address.js";
import { call } from "./api.js";
import { Board } from "./board.js";
import { byId, describeRules, find, setOptions, showError, showProblems } from "./dom.js";
import { listMoves, stepByKeys } from "./moves.js";
import { SearchPanel } from "./search.js";
import { Offline } from "./server.js";
import { keepValue, recall, remember } from "./storage.js";
import { Study, idOf, keptStudies } from "./study.js";
import { findLine, lineTo, newRoot, stepFrom } from "./tree.js";

/** @import { TreeNode } from "./tree.js" */

const problems = byId("inspect-problems");
const compare = find("compare", HTMLInputElement);
const nodes = find("nodes", HTMLSelectElement);
const pasted = find("pasted", HTMLTextAreaElement);
const gameMenu = find("game-menu", HTMLSelectElement);
const studyMenu = find("study-menu", HTMLSelectElement);
const board = new Board(playMove);
const owner = { onArrows: drawArrows, onMove: playMove, onNetwork: followRules };
const panels = [false, true].map((isSecond) => new SearchPanel(isSecond, owner));

/** @type {Study | null} */
let study = null;
let node = newRoot();
/** @type {GameView | null} The game up to `node`, once it has been described. */
let view = null;
/** Until a game is loaded or a move is made, the board shows the start of the first network's rules. */
let isBlank = true;
/** @type {Side} */
let bottom = "white";
let isVisible = false;
let isOpen = false;
/** Counts the actions, so that an answer to an earlier one is dropped. */
let revision = 0;
/** @type {(() => void) | null} What waits for the server to answer again. */
let retry = null;
/** @type {Handover | null} A game that another view has sent. */
let handedOver = null;

function drawArrows() {
  board.showArrows(panels.flatMap((panel) => panel.arrows));
}

/** @param {GameView} position */
function describe({ ending, turn }) {
  const name = (/** @type {Side} */ side) => (side === "white" ? "White" : "Black");
  if (!ending) return `${name(turn)} to move`;
  return `${ending.winner ? `${name(ending.winner)} wins` : "Draw"}: ${ending.reason}`;
}

/** @returns {GameText} */
function gameText() {
  return {
    rules: study?.game.rules ?? "chess",
    start: study?.game.start ?? null,
    moves: lineTo(node).map((own) => own.uci),
  };
}

/**
 * Asks for something and uses it, unless the user has done something else meanwhile.
 * @template T
 * @param {() => Promise<T>} ask
 * @param {(answer: T) => void} use
 */
async function act(ask, use) {
  const own = ++revision;
  retry = null;
  try {
    const answer = await ask();
    if (own === revision) use(answer);
  } catch (error) {
    if (own !== revision) return;
    if (error instanceof Offline) retry = () => act(ask, use);
    else if (!study) showBlank();
    showError(problems, error);
  }
}

function drawBoard() {
  if (!view) return;
  const { fens, plies, check, legal } = view;
  board.show({ fen: fens[plies.length], bottom, last: plies.at(-1), check, legal });
  drawArrows();
}

function drawMenus() {
  if (!study) return;
  const { names, index } = study.game;
  setOptions(
    gameMenu,
    names.map((name, own) => [`${own + 1} of ${names.length}: ${name}`, String(own)]),
  );
  gameMenu.value = String(index);
  gameMenu.hidden = names.length < 2;
  /** @type {[string, string][]} */
  const kept = keptStudies().map(({ name, source }) => [name, idOf(source)]);
  const isKept = kept.some(([, id]) => id === study?.id);
  setOptions(studyMenu, isKept ? kept : [["Earlier studies…", study.id], ...kept]);
  studyMenu.value = study.id;
  byId("studies").hidden = kept.length === 0;
  byId("forget-study").hidden = !isKept;
}

function startSearches() {
  panels[1].element.hidden = !compare.checked;
  const task =
    view?.legal.length && isVisible ? { game: gameText(), turn: view.turn, nodes: Number(nodes.value) } : null;
  for (const panel of panels) panel.search(panel.element.hidden ? null : task);
}

/** @param {TreeNode} wanted */
function goTo(wanted) {
  if (!study) return;
  const { game, root, id } = study;
  node = wanted;
  view = null;
  startSearches();
  listMoves(byId("inspect-moves"), { root, fen: game.start, current: node }, goTo);
  const text = gameText();
  if (!isBlank) remember("place", { id, index: game.index, moves: text.moves });
  if (!isBlank && isVisible) setAddress(text);
  act(
    () => call("game", text),
    (position) => {
      view = position;
      drawBoard();
      const cut = game.has_cut_line && "A line is cut at a null or illegal move";
      byId("inspect-title").textContent = [game.title, cut, describeRules(view), describe(view)]
        .filter(Boolean)
        .join(". ");
      startSearches();
    },
  );
}

/**
 * @param {Study} opened
 * @param {TreeNode} [place]
 */
function show(opened, place = opened.end) {
  study = opened;
  isBlank = false;
  remember("source", opened.source);
  showProblems(problems, []);
  drawMenus();
  goTo(place);
}

function showBlank() {
  const { rules } = panels[0].picker;
  act(
    async () => Study.open({ rules, text: (await call("start", { rules })).fens[0] }),
    (opened) => {
      study = opened;
      isBlank = true;
      drawMenus();
      goTo(opened.root);
    },
  );
}

function followRules() {
  if (isVisible && isBlank && study && study.game.rules !== panels[0].picker.rules) showBlank();
}

/** The study that this tab had, at its place. */
async function recalled() {
  if (study) return isBlank ? null : { opened: study, place: node };
  const source = recall("source");
  const place = source && recall("place")?.id === idOf(source) ? recall("place") : null;
  const opened = source && (await Study.open(source, place?.index).catch(passOffline));
  return opened ? { opened, place: (place && findLine(opened.root, place.moves)) ?? opened.end } : null;
}

/** @param {unknown} error */
function passOffline(error) {
  if (error instanceof Offline) throw error;
  return null;
}

/** Shows the address's position: within this tab's study if that has it, and otherwise as a game of its own. */
function followAddress() {
  const game = addressedGame();
  const findPlace = async () => {
    const last = await recalled();
    if (!game) return last;
    const isSameStart = last?.opened.game.rules === game.rules && last?.opened.game.start === game.start;
    const place = last && isSameStart && findLine(last.opened.root, game.moves);
    if (place) return { opened: last.opened, place };
    const opened = await Study.open({ rules: game.rules, text: await call("pgn", { game }) });
    return { opened, place: opened.end };
  };
  act(findPlace, (found) => (found ? show(found.opened, found.place) : showBlank()));
}

/** A text that names no rules is read under those of the first network. */
function loadPasted() {
  const source = { rules: panels[0].picker.rules, text: pasted.value };
  act(
    () => Study.open(source),
    (opened) => {
      opened.keep();
      show(opened);
      scrollTo(0, 0);
    },
  );
}

/** @param {Move} move */
function playMove(move) {
  // Until the position is described, the board and the tables are those of another.
  if (study && view) show(study, study.play(node, [move]));
}

/** @param {number} plies */
function step(plies) {
  const next = stepFrom(node, plies);
  if (next !== node) goTo(next);
}

/**
 * @param {string} kind
 * @param {string | undefined} text
 */
async function copy(kind, text = "") {
  const field = find("copied", HTMLTextAreaElement);
  field.value = text;
  // A page that came by plain HTTP has no clipboard.
  field.hidden = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(text))
    .then(() => true)
    .catch(() => false);
  field.select();
  byId("copy-note").textContent = field.hidden ? `The ${kind} is copied.` : `Copy the ${kind} from here:`;
}

/** @param {Handover} game */
function openHandedOver({ source, ply, sideLines = [], choice }) {
  const open = async () => (await Promise.all([Study.open(source), panels[0].choose(choice)]))[0];
  act(open, (opened) => {
    for (const line of sideLines) opened.play(opened.root, line);
    show(opened, [opened.root, ...lineTo(opened.end)][ply] ?? opened.end);
  });
}

/** @param {Listing} listing */
export async function update(listing) {
  if (!isOpen) {
    for (const control of [compare, nodes, pasted]) keepValue(control);
    bottom = recall("bottom") ?? bottom;
    isOpen = true;
  }
  await Promise.all(panels.map((panel) => panel.update(listing)));
  drawMenus();
  retry?.();
}

export function enter() {
  isVisible = true;
  if (handedOver) openHandedOver(handedOver);
  else followAddress();
  handedOver = null;
}

/** Searches run only while the view shows. */
export function leave() {
  isVisible = false;
  startSearches();
}

byId("inspect-board").append(board.element);
byId("searches").append(...panels.map((panel) => panel.element));
compare.onchange = async () => {
  if (compare.checked) await panels[1].startAs(panels[0]);
  startSearches();
};
nodes.onchange = startSearches;
gameMenu.onchange = () => {
  const { source } = /** @type {Study} */ (study);
  const index = Number(gameMenu.value);
  drawMenus();
  act(() => Study.open(source, index), show);
};
studyMenu.onchange = () => {
  const kept = keptStudies().find(({ source }) => idOf(source) === studyMenu.value);
  if (kept) act(() => Study.open(kept.source), show);
};
byId("forget-study").onclick = () => {
  if (!study || !confirm(`Delete "${study.name}" and your variations of it?`)) return;
  study.forget();
  remember("source", null);
  history.replaceState(null, "", "#inspect");
  showBlank();
};
byId("load").onclick = loadPasted;
byId("copy-fen").onclick = () => copy("FEN", view?.fens.at(-1));
byId("copy-pgn").onclick = () => copy("PGN", study?.pgn());
byId("copy-link").onclick = () => copy("link", addressOf(gameText()));
byId("flip").onclick = () => {
  bottom = bottom === "white" ? "black" : "white";
  remember("bottom", bottom);
  drawBoard();
};
byId("play-from-here").onclick = () => {
  if (!view) return;
  const detail = { rules: view.rules, fen: view.fens[view.plies.length], choice: panels[0].picker.choice };
  document.dispatchEvent(new CustomEvent("play-position", { detail }));
};
for (const button of byId("steps").querySelectorAll("button")) {
  if (button.dataset.step) button.onclick = () => step(Number(button.dataset.step));
}
stepByKeys("inspect-view", step);
document.addEventListener("inspect-game", ({ detail }) => {
  handedOver = detail;
  location.hash = "inspect";
});
