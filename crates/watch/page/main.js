// The page's three views, and the poll that keeps them up to date.

import { call } from "./api.js";
import { byId, setText, showProblems } from "./dom.js";
import * as inspect from "./inspect.js";
import * as live from "./live.js";
import * as play from "./play.js";

const POLL_MS = 2000;
const VIEWS = ["live", "play", "inspect"];

/** @type {Listing | null} */
let listing = null;
let isOnline = false;

function currentView() {
  const named = location.hash.slice(1);
  if (VIEWS.includes(named)) return named;
  return listing?.directory === null ? "play" : "live";
}

function showView() {
  const view = currentView();
  for (const name of VIEWS) byId(`${name}-view`).hidden = name !== view;
  for (const link of byId("tabs").querySelectorAll("a")) link.ariaCurrent = String(link.hash === `#${view}`);
  inspect.setVisible(view === "inspect");
  if (listing && view === "live") live.update(listing);
}

/** @param {Listing} answer */
function showListing(answer) {
  const title = answer.directory ?? "The built-in network";
  setText(byId("title"), title);
  if (document.title !== `${title} · Lojfer`) document.title = `${title} · Lojfer`;
  showProblems(byId("folder-problems"), answer.problems);
  play.update(answer);
  inspect.update(answer);
  if (currentView() === "live") live.update(answer);
}

async function poll() {
  if (!document.hidden || !listing) {
    const answer = await call("runs").catch(() => null);
    const wasOnline = isOnline;
    isOnline = answer !== null;
    if (answer) {
      listing = answer;
      showListing(answer);
    }
    if (isOnline !== wasOnline || !listing) {
      byId("offline").hidden = isOnline;
      play.setOnline(isOnline);
      showView();
    }
  }
  setTimeout(poll, POLL_MS);
}

window.addEventListener("hashchange", showView);
poll();
