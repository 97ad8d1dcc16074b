// The page's requests. A server answers them, or on a static site the engine in a worker.

import { askServer } from "./server.js";
import { askSite, isSite } from "./site.js";

const ask = isSite ? askSite : askServer;

/**
 * The reports of a request as they come. The last is its answer. Aborting the signal ends a search.
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Answers[Name]>}
 */
export async function* reports(name, request, signal) {
  for await (const report of ask(name, request, signal)) {
    if (report?.error) throw new Error(report.error);
    yield report;
  }
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 */
export async function call(name, request = {}) {
  let answer;
  for await (const report of reports(name, request)) answer = report;
  return /** @type {Answers[Name]} */ (answer);
}
