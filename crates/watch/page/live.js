// The live view: one run's figures and charts, and several runs side by side.

import { call } from "./api.js";
import { formatTime } from "./clock.js";
import { byId, create, find, setOptions, setText, showError, showProblems } from "./dom.js";
import * as openings from "./openings.js";
import { mainRun } from "./picker.js";
import * as replays from "./replays.js";

/** A section rests for this many times as long as it took to renew, so that it takes little from the training. */
const REST = 100;
const LONGEST_REST_MS = 20_000;

const runMenu = find("run-menu", HTMLSelectElement);

/** A part of the view that is fetched again when its files have changed. */
class Section {
  #shown = { subject: "", stamp: "" };
  #isBusy = false;
  #restsUntil = 0;
  #problems;

  /** @param {HTMLElement} problems */
  constructor(problems) {
    this.#problems = problems;
  }

  /**
   * @param {string} subject What it is to show. A change is shown at once.
   * @param {string} stamp The state of the files. A change waits for the rest to end.
   * @param {() => Promise<string[]>} renew Shows it, and returns any problems.
   */
  async update(subject, stamp, renew) {
    const isDue = subject !== this.#shown.subject || (stamp !== this.#shown.stamp && Date.now() >= this.#restsUntil);
    if (this.#isBusy || !isDue) return;
    const began = Date.now();
    this.#isBusy = true;
    try {
      showProblems(this.#problems, await renew());
      this.#shown = { subject, stamp };
    } catch (error) {
      showError(this.#problems, error);
    }
    this.#isBusy = false;
    this.#restsUntil = Date.now() + Math.min(REST * (Date.now() - began), LONGEST_REST_MS);
  }
}

const runSection = new Section(byId("run-problems"));
const overlaySection = new Section(byId("overlay-problems"));
/** @type {Map<string, HTMLInputElement>} */
const groupBoxes = new Map();
/** @type {number | null} */
let endTime = null;
let idleNote = "";

function showTimeLeft() {
  setText(byId("time-left"), endTime === null ? idleNote : `${formatTime(endTime - Date.now())} left`);
}

/** @param {string} run */
async function showRun(run) {
  const progress = await call("progress", { run });
  byId("state").textContent = progress.state;
  byId("state").className = `state ${progress.state}`;
  endTime = progress.seconds_left === null ? null : Date.now() + 1000 * progress.seconds_left;
  idleNote = {
    training: progress.generation === 0 ? "The first generation is being played." : "",
    stopped: "The same train command resumes it.",
    finished: "",
  }[progress.state];
  showTimeLeft();
  const figures = progress.figures.map(([figure, meaning]) =>
    create("div", {}, create("dt", {}, figure), create("dd", {}, meaning)),
  );
  byId("figures").replaceChildren(...figures);
  byId("charts").innerHTML = progress.charts;
  replays.offer(run, progress.games);
  openings.update(run, progress.generation);
  return progress.problems;
}

/** @param {string[]} groups */
async function showOverlay(groups) {
  const { charts, problems } = await call("overlay", { groups });
  byId("overlay-charts").innerHTML = charts;
  return problems;
}

function tickedGroups() {
  return [...groupBoxes].filter(([, box]) => box.checked).map(([group]) => group);
}

/** @param {Listing} listing */
function updateOverlay(listing) {
  const groups = new Set(listing.runs.map((run) => run.group));
  for (const [group, box] of groupBoxes) {
    if (groups.has(group)) continue;
    box.parentElement?.remove();
    groupBoxes.delete(group);
  }
  for (const group of groups) {
    if (groupBoxes.has(group)) continue;
    const box = create("input", { type: "checkbox", checked: tickedGroups().length < listing.most_lines });
    byId("groups").append(create("label", {}, box, ` ${group}`));
    groupBoxes.set(group, box);
  }
  const ticked = tickedGroups();
  for (const box of groupBoxes.values()) box.disabled = !box.checked && ticked.length >= listing.most_lines;
  byId("groups").onchange = () => updateOverlay(listing);

  byId("overlay").hidden = groups.size < 2;
  if (groups.size < 2) return;
  const stamps = listing.runs.filter((run) => ticked.includes(run.group)).map((run) => run.stamp);
  overlaySection.update(JSON.stringify(ticked), stamps.join(), () => showOverlay(ticked));
}

/** @param {Listing} listing */
export function update(listing) {
  byId("no-runs").hidden = listing.runs.length > 0;
  byId("run").hidden = listing.runs.length === 0;
  runMenu.hidden = listing.runs.length < 2;
  const isFirstList = runMenu.length === 0;
  setOptions(
    runMenu,
    listing.runs.map((run) => [run.name, run.name]),
  );
  if (isFirstList) runMenu.value = mainRun(listing.runs)?.name ?? "";
  runMenu.onchange = () => update(listing);

  const run = listing.runs.find((own) => own.name === runMenu.value);
  if (run) runSection.update(`${run.name} ${run.is_training}`, run.stamp, () => showRun(run.name));
  updateOverlay(listing);
  showTimeLeft();
}
