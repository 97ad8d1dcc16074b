// The live view: one run's figures and charts.

import { call } from "./api.js";
import { formatTime } from "./clock.js";
import { byId, create, find, setOptions, setText } from "./dom.js";
import * as openings from "./openings.js";
import * as overlay from "./overlay.js";
import { mainRun } from "./picker.js";
import * as replays from "./replays.js";
import { Section } from "./section.js";
import { recall, remember } from "./storage.js";

const runMenu = find("run-menu", HTMLSelectElement);
const section = new Section(byId("run-problems"), draw);

/** @type {RunEntry | undefined} */
let run;
/** @type {Progress | null} */
let shown = null;
let shownAt = 0;

function note() {
  if (shown?.state === "stopped") return "The same command resumes it.";
  if (shown?.state === "untrained") return "It ended before its first training step, so it has learned nothing.";
  if (shown?.state !== "training") return "";
  if (shown.seconds_left !== null) return `${formatTime(shownAt + 1000 * shown.seconds_left - Date.now())} left`;
  return shown.generation === 0 ? "The first generation is being played." : "";
}

/** @param {string} state */
function drawState(state) {
  Object.assign(byId("state"), {
    textContent: state,
    className: `state ${state}`,
    hidden: ["", "shared"].includes(state),
  });
  setText(byId("time-left"), note());
}

/** @param {Progress | null} progress */
function draw(progress) {
  shown = progress;
  shownAt = Date.now();
  drawState(progress?.state ?? "");
  const figures = progress?.figures.map(([figure, meaning]) =>
    create("div", {}, create("dt", {}, figure), create("dd", {}, meaning)),
  );
  byId("figures").replaceChildren(...(figures ?? []));
  byId("charts").innerHTML = progress?.charts ?? "";
  replays.offer(run?.name ?? "", progress?.games ?? []);
  // A site has no shards.
  openings.update(run, progress && progress.state !== "shared" ? progress.generation : 0);
}

/** @param {Listing} listing */
export function update(listing) {
  const { runs } = listing;
  byId("no-runs").hidden = runs.length > 0;
  byId("run").hidden = runs.length === 0;
  runMenu.hidden = runs.length < 2;
  // Until the user chooses, it follows the training, and then stays with the run that trained last.
  const named = (/** @type {string | undefined} */ name) => runs.find((own) => own.name === name);
  run = named(recall("run")) ?? runs.find((own) => own.is_training) ?? named(run?.name) ?? mainRun(runs);
  setOptions(
    runMenu,
    runs.map((own) => [own.label + (own.is_training ? " (training)" : ""), own.name]),
  );
  runMenu.onchange = () => {
    remember("run", runMenu.value);
    update(listing);
  };
  if (run) {
    const { name, identity, is_training, stamp } = run;
    runMenu.value = name;
    const ask = () => call("progress", { run: name });
    section.update({ subject: name + identity, state: String(is_training), stamp, ask });
  }
  overlay.update(listing);
  openings.renew();
  setText(byId("time-left"), note());
}

/** A run that was training may have ended. */
export function showOffline() {
  if (shown?.state === "training") {
    shown = null;
    drawState("not known");
  }
  for (const option of runMenu.options) option.text = option.text.replace(/ \(training\)$/, "");
  section.expire();
  overlay.showOffline();
}
