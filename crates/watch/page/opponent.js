// The opponent that is chosen under Play: its network and its strength.

import { byId, find } from "./dom.js";
import { Picker } from "./picker.js";

/** @typedef {{choice: Choice | null, network: Network, elo: number | null, name: string}} Opponent */

const FULL_SKILL = 20;

const slider = find("elo", HTMLInputElement);
export const picker = new Picker(changed);
let onChange = () => {};

/** The slider's last step is full strength. */
function elo() {
  return slider.value === slider.max ? null : slider.valueAsNumber;
}

/** The ratings hold for the built-in network alone. For any other, the slider's steps are skill levels. */
function weakening() {
  const rating = elo();
  if (rating === null || picker.isMeasured) return { elo: rating, skill: null };
  const level = (rating - Number(slider.min)) / Number(slider.step);
  return { elo: null, skill: level < FULL_SKILL ? level : null };
}

function drawStrength() {
  const { elo, skill } = weakening();
  const level = skill === null ? "Full strength" : `Weakened to skill level ${skill} of ${FULL_SKILL}`;
  byId("elo-label").textContent = elo === null ? level : `Weakened to about ${elo} Elo`;
}

function changed() {
  drawStrength();
  onChange();
}

/** @returns {Opponent} */
export function current() {
  const weakened = weakening();
  const level = weakened.skill === null ? "" : ` (skill ${weakened.skill})`;
  const name = picker.name + (weakened.elo === null ? level : ` (Elo ${weakened.elo})`);
  return { choice: picker.choice, network: picker.network, elo: elo(), name };
}

/** Its keys in a request for a move. */
export function request() {
  return { network: picker.network, ...weakening() };
}

/** @param {Opponent | null} opponent */
export async function restore(opponent) {
  if (!opponent) return;
  slider.value = String(opponent.elo ?? slider.max);
  await picker.choose(opponent.choice ?? { run: null, generation: null }, false, opponent.network);
  drawStrength();
}

/**
 * @param {Listing} listing
 * @param {() => void} listener Called when the opponent has changed.
 */
export function open({ elo_range }, listener) {
  onChange = listener;
  slider.min = String(elo_range[0]);
  slider.max = String(elo_range[1] + Number(slider.step));
  slider.value = slider.max;
  drawStrength();
}

byId("opponent-picker").append(picker.element);
slider.oninput = drawStrength;
slider.onchange = changed;
