// Labels one point of a plot without covering any other.

import { HALO, drawCentredText, drawLine, measureTextWidth } from "report/plots/marks.js";

const CLEARANCE = 7; // from a label to a point's centre: the largest marker's radius, and a margin
const OFFSET = 13; // from the labelled point's centre
const STEP = 4;

/**
 * Draws `text` at the nearest free position above or beside `anchor`, within [left, right].
 *
 * `anchor` and `points` are {x, y}. The plot needs 22 px of free space above its highest point.
 */
export function drawPointLabel(anchor, text, points, [left, right], style) {
  const fontSize = style["font-size"];
  const [halfWidth, halfHeight] = [0.55 * measureTextWidth(text, fontSize), 0.6 * fontSize];
  const isFree = ({ x, y }) =>
    points.every(
      (point) =>
        Math.abs(point.x - x) >= halfWidth + CLEARANCE ||
        Math.abs(point.y - y) >= halfHeight + CLEARANCE,
    );
  const columns = [0, 1, -1].map((side) =>
    Math.max(left + halfWidth, Math.min(anchor.x + side * (halfWidth + OFFSET), right - halfWidth)),
  );
  // This ends, because every position above the highest point is free.
  for (let rise = 0; ; rise += STEP) {
    const position = columns
      .map((x, index) => ({ x, y: anchor.y - rise - (index ? 0 : halfHeight + CLEARANCE + 1) }))
      .find(isFree);
    if (!position) continue;
    const { x, y } = position;
    const nearestX = Math.max(x - halfWidth, Math.min(anchor.x, x + halfWidth));
    return [
      rise > OFFSET &&
        drawLine(anchor.x, anchor.y, nearestX, y + halfHeight, {
          stroke: style.fill,
          opacity: 0.6,
        }),
      drawCentredText(x, y + 0.35 * fontSize, text, { class: "point-label", ...HALO, ...style }),
    ];
  }
}
