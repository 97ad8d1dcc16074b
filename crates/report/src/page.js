// A report's CSV buttons, and its board for stepping through sample games.

/** @typedef {{title: string, boards: string[], plies: [san: string, from: number, to: number][]}} SampleGame */

for (const button of document.querySelectorAll("button")) {
  const { csv, name } = button.dataset;
  if (csv === undefined) continue;
  button.onclick = () => {
    const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  };
}

/**
 * @param {Element} board
 * @param {string} fen
 * @param {number[]} marked
 */
function drawBoard(board, fen, marked) {
  /** @type {(name: string, attributes: Record<string, string | number>) => Element} */
  const shape = (name, attributes) => {
    const element = document.createElementNS(board.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
    return element;
  };
  const placement = fen.split(" ")[0].replaceAll("/", "");
  const letters = [...placement.replace(/\d/g, (count) => ".".repeat(Number(count)))];
  const shapes = letters.flatMap((letter, index) => {
    const file = index % 8;
    const row = index >> 3;
    const at = { x: 40 * file, y: 40 * row };
    const fills = marked.includes(index ^ 56) ? ["#cdd26a", "#aaa23a"] : ["#f0d9b5", "#b58863"];
    const square = shape("rect", { ...at, width: 40, height: 40, fill: fills[(file + row) % 2] });
    const role = letter.toUpperCase();
    const ink = { fill: letter === role ? "#fff" : "#3a3a3a", stroke: "#111" };
    return letter === "." ? [square] : [square, shape("use", { ...at, ...ink, href: `#piece-${role}` })];
  });
  board.lastElementChild?.replaceChildren(...shapes);
  board.setAttribute("aria-label", fen);
}

/** @param {HTMLElement} panel */
function showGames(panel) {
  /** @type {SampleGame[]} */
  const games = JSON.parse(panel.dataset.games ?? "[]");
  const menu = /** @type {HTMLSelectElement} */ (panel.querySelector("select"));
  const moves = /** @type {HTMLElement} */ (document.getElementById("moves"));
  const board = /** @type {Element} */ (document.getElementById("board"));
  let ply = 0;

  /** @param {number} wanted */
  const goTo = (wanted) => {
    const game = games[menu.selectedIndex];
    ply = Math.max(0, Math.min(game.plies.length, wanted));
    const last = game.plies[ply - 1];
    drawBoard(board, game.boards[ply], last ? [last[1], last[2]] : []);
    const spans = moves.querySelectorAll("span");
    spans.forEach((span, index) => span.classList.toggle("now", index === ply - 1));
    moves.scrollTop = (spans[ply - 1]?.offsetTop ?? 0) - moves.clientHeight / 2;
  };
  const listMoves = () => {
    const game = games[menu.selectedIndex];
    const spans = game.plies.map(([san], index) => {
      const [, turn, , , , number] = game.boards[index].split(" ");
      const textContent = turn === "w" ? `${number}. ${san}` : san;
      return Object.assign(document.createElement("span"), { textContent, onclick: () => goTo(index + 1) });
    });
    moves.replaceChildren(...spans);
    goTo(0);
  };

  menu.append(...games.map((game) => new Option(game.title)));
  menu.onchange = listMoves;
  listMoves();
  for (const button of panel.querySelectorAll("button")) {
    button.onclick = () => goTo(ply + Number(button.dataset.step));
  }
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target !== menu) goTo(ply + step);
  };
}

const panel = document.getElementById("games");
if (panel) showGames(panel);
