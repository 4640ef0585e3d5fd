// A plot's legend, wrapped to the plot's width. It is part of the SVG, so saved figures have it.

import { createSvgElement } from "report/dom.js";
import { DASHED, SMALL, drawLine, drawText, measureTextWidth } from "report/plots/marks.js";

const [ROW_HEIGHT, GAP, SYMBOL_WIDTH] = [22, 16, 22];

/** Returns a legend entry. `drawSymbol(x, y)` draws its symbol centred on that point. */
export const createLegendEntry = (label, drawSymbol) => ({
  width: SYMBOL_WIDTH + measureTextWidth(label, SMALL["font-size"]),
  draw: (x, y) => [drawSymbol(x + 8, y - 4), drawText(x + SYMBOL_WIDTH, y, label, SMALL)],
});

export const THRESHOLD_ENTRY = createLegendEntry("p = 5×10⁻⁸", (x, y) =>
  drawLine(x - 8, y, x + 8, y, DASHED),
);

/** Lays out `entries` {width, draw(x, y)} in rows. Returns the `marks` and their `bottom`. */
export function drawLegend(entries, left, right, top) {
  let [x, y] = [left, top + 14];
  const marks = entries.filter(Boolean).map(({ width, draw }) => {
    if (x > left && x + width > right) [x, y] = [left, y + ROW_HEIGHT];
    const entryMarks = draw(x, y);
    x += width + GAP;
    return entryMarks;
  });
  return { marks: createSvgElement("g", { class: "legend" }, marks), bottom: y + 10 };
}
