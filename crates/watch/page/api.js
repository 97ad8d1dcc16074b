// Requests to the server.

/** The server did not answer at all. The page has one banner for that. */
export class Offline extends Error {}

/**
 * @param {string} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 */
async function post(name, request, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(request), signal }).catch(
    () => Promise.reject(new Offline()),
  );
  if (response.status === 413) throw new Error("That is too long. Paste one game at a time.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Answers[Name]>}
 */
export async function call(name, request = {}) {
  const response = await post(name, request);
  return response.json().catch(() => Promise.reject(new Offline()));
}

/**
 * The reports of a search as they come. Aborting the signal ends the search.
 * @param {{game: GameText, network: Network, search: string, nodes: number}} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<SearchReport>}
 */
export async function* analyse(request, signal) {
  const response = await post("analyse", request, signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { done, value } = await reader.read().catch(() => Promise.reject(new Offline()));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const report of lines.map((line) => JSON.parse(line))) {
      if (report.error) throw new Error(report.error);
      yield report;
    }
  }
}

/**
 * A game up to a ply, as the server takes it.
 * @param {GameView} game
 * @param {number} plies
 * @returns {GameText}
 */
export function gameText(game, plies = game.plies.length) {
  return { rules: game.rules, start: game.fens[0], moves: game.plies.slice(0, plies).map((move) => move.uci) };
}
