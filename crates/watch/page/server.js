// Requests to the server of `lojfer watch`.

/** The server did not answer at all. The page has one banner for that. */
export class Offline extends Error {}

/** Longer than any search. */
const TIMEOUT_MS = 90_000;
/** The poll is what notices a server that has stopped answering. */
const POLL_TIMEOUT_MS = 6000;

let allRequests = new AbortController();

/** @param {string} name */
function giveUp(name) {
  if (name === "runs") {
    allRequests.abort();
    allRequests = new AbortController();
  }
  return Promise.reject(new Offline());
}

/** @type {Ask} */
export async function* askServer(name, request, abandoned) {
  const timeout = AbortSignal.timeout(name === "runs" ? POLL_TIMEOUT_MS : TIMEOUT_MS);
  const signal = AbortSignal.any([timeout, allRequests.signal, ...(abandoned ? [abandoned] : [])]);
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
  const response = await fetch(`api/${name}`, { ...options, signal }).catch(() => giveUp(name));
  if (response.status === 413) throw new Error("That is too long. The page reads 256 KB, or about 200 games.");
  if (!response.ok) throw new Error(await response.text().catch(() => giveUp(name)));

  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { done, value } = await reader.read().catch(() => giveUp(name));
    if (done) break;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
  if (unfinished) yield JSON.parse(unfinished);
}
