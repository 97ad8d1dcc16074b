"use strict";

const tip = document.getElementById("tip");
for (const chart of document.querySelectorAll(".chart")) {
  const svg = chart.querySelector("svg");
  const points = JSON.parse(chart.dataset.tips);
  svg.onpointermove = (event) => {
    const box = svg.getBoundingClientRect();
    const scale = box.width / svg.viewBox.baseVal.width;
    const place = ([x, y]) => [box.left + x * scale, box.top + y * scale];
    const distance = (point) => Math.hypot(place(point)[0] - event.clientX, place(point)[1] - event.clientY);
    const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    [tip.style.left, tip.style.top] = place(nearest).map((pixels) => `${pixels}px`);
    tip.textContent = nearest[2];
    tip.hidden = false;
  };
  svg.onpointerleave = () => (tip.hidden = true);
}

for (const button of document.querySelectorAll("[data-csv]")) {
  button.onclick = () => {
    const href = URL.createObjectURL(new Blob([button.dataset.csv], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `${button.dataset.name}.csv` }).click();
  };
}

function shape(name, attributes) {
  const element = document.createElementNS(document.getElementById("board").namespaceURI, name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  return element;
}

function drawBoard(fen, marked) {
  const letters = [...fen.split(" ")[0].replaceAll("/", "").replace(/\d/g, (count) => ".".repeat(count))];
  const shapes = letters.flatMap((letter, index) => {
    const [file, row] = [index % 8, index >> 3];
    const at = { x: 40 * file, y: 40 * row };
    const fills = marked.includes(index ^ 56) ? ["#cdd26a", "#aaa23a"] : ["#f0d9b5", "#b58863"];
    const square = shape("rect", { ...at, width: 40, height: 40, fill: fills[(file + row) % 2] });
    const role = letter.toUpperCase();
    const ink = { fill: letter === role ? "#fff" : "#3a3a3a", stroke: "#111" };
    return letter === "." ? [square] : [square, shape("use", { ...at, ...ink, href: `#piece-${role}` })];
  });
  document.querySelector("#board > g").replaceChildren(...shapes);
  document.getElementById("board").setAttribute("aria-label", fen);
}

function showGames(panel) {
  const games = JSON.parse(panel.dataset.games);
  const [menu, moves] = [panel.querySelector("select"), document.getElementById("moves")];
  let ply = 0;
  const goTo = (wanted) => {
    const game = games[menu.selectedIndex];
    ply = Math.max(0, Math.min(game.plies.length, wanted));
    drawBoard(game.boards[ply], game.plies[ply - 1]?.slice(1) ?? []);
    [...moves.children].forEach((span, index) => span.classList.toggle("now", index === ply - 1));
    moves.scrollTop = (moves.children[ply - 1]?.offsetTop ?? 0) - moves.clientHeight / 2;
  };
  menu.append(...games.map((game) => new Option(game.title)));
  menu.onchange = () => {
    const game = games[menu.selectedIndex];
    const span = ([san], index) => {
      const [, turn, , , , number] = game.boards[index].split(" ");
      const textContent = turn === "w" ? `${number}. ${san}` : san;
      return Object.assign(document.createElement("span"), { textContent, onclick: () => goTo(index + 1) });
    };
    moves.replaceChildren(...game.plies.map(span));
    goTo(0);
  };
  menu.onchange();
  panel.querySelectorAll("[data-step]").forEach((button) => (button.onclick = () => goTo(ply + Number(button.dataset.step))));
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target !== menu) goTo(ply + step);
  };
}

document.querySelectorAll("#games").forEach(showGames);
