// The page's three views, and the poll that keeps them up to date.

import { addressedView } from "./address.js";
import { call } from "./api.js";
import { byId, setText, showError, showProblems } from "./dom.js";
import * as inspect from "./inspect.js";
import * as live from "./live.js";
import * as play from "./play.js";
import { Offline } from "./server.js";
import { isSite } from "./site.js";
import * as storage from "./storage.js";

/** @typedef {{update: (listing: Listing) => unknown, enter?: () => void, leave?: () => void}} View */

const POLL_MS = 2000;
/** @type {Record<string, View>} */
const VIEWS = { live, play, inspect };

/** @type {Listing | null} */
let listing = null;
let shownView = "";
/** A view that nobody has looked at asks for nothing and stores nothing. */
let hasPlayed = false;

async function showView() {
  if (!listing) return;
  const named = addressedView();
  const view = Object.hasOwn(VIEWS, named) ? named : isSite || listing.directory === null ? "play" : "live";
  VIEWS[shownView]?.leave?.();
  if (view !== shownView) scrollTo(0, 0);
  shownView = view;
  hasPlayed ||= view === "play";
  for (const name of Object.keys(VIEWS)) byId(`${name}-view`).hidden = name !== view;
  for (const link of byId("tabs").querySelectorAll("a")) link.ariaCurrent = String(link.hash === `#${view}`);
  await VIEWS[view].update(listing);
  if (view === shownView) VIEWS[view].enter?.();
}

/** @param {Listing} answer */
async function showListing(answer) {
  // Another directory has other games and settings.
  if (listing && answer.key !== listing.key) return location.reload();
  const isFirst = listing === null;
  listing = answer;
  const title = answer.directory ?? "The built-in network";
  setText(byId("title"), title);
  if (document.title !== `${title} · Lojfer`) document.title = `${title} · Lojfer`;
  showProblems(byId("folder-problems"), answer.problems);
  if (isFirst) {
    storage.open(answer.key);
    byId("live-tab").hidden = isSite && answer.runs.length === 0;
    return showView();
  }
  VIEWS[shownView].update(answer);
  if (hasPlayed && shownView !== "play") play.update(answer);
}

/** @param {unknown} error */
function showFailure(error) {
  showError(byId("folder-problems"), error);
  if (!(error instanceof Offline)) return;
  live.showOffline();
  play.showOffline();
}

async function poll() {
  if (!document.hidden || !listing) {
    const answer = await call("runs").catch((/** @type {Error} */ error) => error);
    byId("offline").hidden = !(answer instanceof Offline);
    if (answer instanceof Error) showFailure(answer);
    else showListing(answer);
  }
  setTimeout(poll, POLL_MS);
}

async function measure() {
  const output = byId("bench-result");
  output.textContent = "Measuring…";
  output.textContent = await call("bench", { network: null }).then(
    ({ nodes, nodes_per_second, signature }) => `${nodes} nodes ${nodes_per_second} nps, signature ${signature}`,
    (error) => error.message,
  );
}

byId("unserved").remove();
byId("site-footer").hidden = !isSite;
byId("bench").onclick = measure;
if (isSite) byId("live-tab").textContent = "Training";
window.addEventListener("hashchange", showView);
poll();
