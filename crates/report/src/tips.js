// Shows the value of the chart's point that is nearest to the pointer.

const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));

/** @param {MouseEvent} event */
function showTip(event) {
  const svg = event.target instanceof Element ? event.target.closest(".chart svg") : null;
  tip.hidden = true;
  if (!(svg instanceof SVGSVGElement)) return;

  /** @type {[number, number, string][]} */
  const points = JSON.parse(svg.parentElement?.dataset.tips ?? "[]");
  const box = svg.getBoundingClientRect();
  const scale = box.width / svg.viewBox.baseVal.width;
  let leastDistance = Infinity;
  for (const [x, y, text] of points) {
    const left = box.left + x * scale;
    const top = box.top + y * scale;
    const distance = Math.hypot(left - event.clientX, top - event.clientY);
    if (distance < leastDistance) {
      leastDistance = distance;
      tip.style.left = `${left}px`;
      tip.style.top = `${top}px`;
      tip.textContent = text;
      tip.hidden = false;
    }
  }
  const half = tip.offsetWidth / 2;
  tip.style.left = `${Math.max(half, Math.min(parseFloat(tip.style.left), innerWidth - half))}px`;
}

document.addEventListener("pointermove", showTip);
// A tap moves no pointer.
document.addEventListener("pointerdown", showTip);
document.addEventListener("scroll", () => (tip.hidden = true));
