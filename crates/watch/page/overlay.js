// Several runs side by side, and what their sweeps have found.

import { call } from "./api.js";
import { byId, create } from "./dom.js";
import { Section } from "./section.js";

const curves = new Section(byId("overlay-problems"), drawCurves);
const sweeps = new Section(byId("sweep-problems"), drawSweeps);
/** @type {Map<string, HTMLInputElement>} */
const boxes = new Map();
/** @type {(string | null)[]} The ticked group that has each colour. */
let lines = [];

/** @param {Answers["overlay"] | null} answer */
function drawCurves(answer) {
  byId("overlay-charts").innerHTML = answer?.charts ?? "";
}

/** @param {SweepEntry} sweep */
function describe({ state, training, verdict }) {
  if (state === "finished") return verdict ?? "";
  if (state === "stopped") return "It has no verdict. The same sweep command resumes it.";
  const work = training.length > 0 ? `Training now: ${training.join("; ")}.` : "No run is training just now.";
  return `${work} There is no verdict until all runs have trained and played.`;
}

/** @param {Answers["sweeps"] | null} answer */
function drawSweeps(answer) {
  const sections = answer?.sweeps.map((sweep) => {
    const state = create("span", { className: `state ${sweep.state}` }, sweep.state);
    const charts = create("div", { className: "grid", innerHTML: sweep.charts ?? "" });
    return create(
      "section",
      {},
      create("h2", {}, `Sweep ${sweep.name} `, state),
      create("p", {}, describe(sweep)),
      charts,
    );
  });
  byId("sweeps").replaceChildren(...(sections ?? []));
}

/** @param {string[]} groups */
function assignColours(groups) {
  lines = lines.map((group) => (group !== null && boxes.get(group)?.checked ? group : null));
  groups.forEach((group, index) => {
    if (!boxes.get(group)?.checked || lines.includes(group)) return;
    lines[lines[index] === null ? index : lines.indexOf(null)] = group;
  });
  for (const box of boxes.values()) box.disabled = !box.checked && !lines.includes(null);
}

/** @param {Listing} listing */
function updateBoxes(listing) {
  if (lines.length === 0) lines = Array(listing.most_lines).fill(null);
  const groups = [...new Set(listing.runs.map((run) => run.group))];
  for (const [group, box] of boxes) {
    if (groups.includes(group)) continue;
    box.parentElement?.remove();
    boxes.delete(group);
  }
  for (const group of groups.filter((own) => !boxes.has(own))) {
    const checked = [...boxes.values()].filter((box) => box.checked).length < listing.most_lines;
    const box = create("input", { type: "checkbox", checked });
    byId("groups").append(create("label", {}, box, ` ${group}`));
    boxes.set(group, box);
  }
  assignColours(groups);
}

/** @param {Listing} listing */
export function update(listing) {
  const training = listing.runs.filter((run) => run.is_training).map((run) => run.name);
  if (listing.sweeps_stamp) {
    const state = listing.sweeps_stamp + training.join();
    sweeps.update({ subject: listing.key, state, stamp: "", ask: () => call("sweeps") });
  } else drawSweeps(null);

  updateBoxes(listing);
  byId("groups").onchange = () => update(listing);
  byId("overlay").hidden = boxes.size < 2;
  if (boxes.size < 2) return;
  const groups = [...lines];
  const stamp = listing.runs
    .filter((run) => groups.includes(run.group))
    .map((run) => run.stamp)
    .join();
  curves.update({ subject: listing.key, state: JSON.stringify(groups), stamp, ask: () => call("overlay", { groups }) });
}

/** What was under way may have ended. */
export function showOffline() {
  for (const state of byId("sweeps").querySelectorAll(".running")) {
    state.closest("section")?.querySelector("p")?.remove();
    Object.assign(state, { className: "state", textContent: "not known" });
  }
  sweeps.expire();
}
