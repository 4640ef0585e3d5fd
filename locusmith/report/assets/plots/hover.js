// The tooltip for the plot point nearest to the pointer.

import { createElement } from "report/dom.js";

const HOVER_RADIUS_PX = 9;
const tooltip = createElement("div", { class: "tooltip", hidden: "" });
document.body.append(tooltip);
addEventListener("hashchange", () => (tooltip.hidden = true));

/** `describePoint` returns the text lines for one of `points` {x, y}. A click opens its `href`. */
export function attachTooltip(plot, points, describePoint) {
  let nearestPoint;
  plot.onpointermove = (event) => {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      plot.getScreenCTM().inverse(),
    );
    let minSquaredDistance = HOVER_RADIUS_PX ** 2;
    nearestPoint = null;
    for (const point of points) {
      const squaredDistance = (point.x - pointer.x) ** 2 + (point.y - pointer.y) ** 2;
      if (squaredDistance <= minSquaredDistance)
        [nearestPoint, minSquaredDistance] = [point, squaredDistance];
    }
    tooltip.hidden = !nearestPoint;
    plot.classList.toggle("linked", Boolean(nearestPoint?.href));
    if (!nearestPoint) return;
    tooltip.textContent = describePoint(nearestPoint).filter(Boolean).join("\n");
    tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${event.clientY + 14}px`;
  };
  plot.onpointerleave = () => (tooltip.hidden = true);
  plot.onclick = () => nearestPoint?.href && location.assign(nearestPoint.href);
  return plot;
}
