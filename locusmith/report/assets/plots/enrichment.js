// The most enriched features of one source: each one's own p, and its p given the best.

import { formatPValue } from "report/format.js";
import { formatFeatureName } from "report/labels.js";
import { P_LABEL, createLinearScale, drawBottomAxis } from "report/plots/axes.js";
import { attachTooltip } from "report/plots/hover.js";
import { createLegendEntry, drawLegend } from "report/plots/legend.js";
import {
  BLUE,
  LIGHT_GREY,
  TEXT_COLOUR,
  createSvgRoot,
  drawDiamond,
  drawRect,
  drawRightAlignedText,
  drawTitle,
  findMaximum,
  fitText,
  getPlotWidth,
  measureTextWidth,
} from "report/plots/marks.js";

const [MAX_WIDTH, MARGIN, ROW_HEIGHT, LABEL_SIZE] = [900, 14, 21, 12];
const MAX_FDR = 0.05;

const createBarEntry = (label, colour) =>
  createLegendEntry(label, (x, y) => drawRect(x - 7, y - 5, 14, 10, colour));

/** `features` are one source's rows of the enrichments table, by rank. */
export function drawEnrichmentPlot(title, features) {
  const width = getPlotWidth(MAX_WIDTH);
  const names = features.map(({ feature }) => formatFeatureName(feature));
  const labelWidth = Math.min(
    findMaximum(names.map((name) => measureTextWidth(name, LABEL_SIZE))),
    0.52 * width,
  );
  const left = labelWidth + MARGIN;
  const legend = drawLegend(
    [
      createBarEntry(`FDR under ${MAX_FDR}`, BLUE),
      createBarEntry("not significant", LIGHT_GREY),
      createLegendEntry("given the first", (x, y) => drawDiamond(x, y, 6, TEXT_COLOUR)),
    ],
    MARGIN,
    width - MARGIN,
    30,
  );
  const values = features.flatMap((row) => [row.neg_log10_p, row.conditional_neg_log10_p]);
  const x = createLinearScale(0, 1.05 * findMaximum(values, 3), left, width - MARGIN, width / 110);
  const points = features.map((row, index) => ({
    row,
    name: names[index],
    x: x(row.neg_log10_p),
    y: legend.bottom + ROW_HEIGHT * (index + 0.7),
  }));
  const bottom = points.at(-1).y + 14;
  const plot = createSvgRoot(
    width,
    bottom + 52,
    drawTitle(title, MARGIN, width),
    legend.marks,
    points.map(({ row, name, x: barEnd, y }) => [
      drawRightAlignedText(left - 8, y + 4, fitText(name, labelWidth, LABEL_SIZE), {
        "font-size": LABEL_SIZE,
      }),
      drawRect(left, y - 7, barEnd - left, 14, row.fdr < MAX_FDR ? BLUE : LIGHT_GREY),
      row.conditional_neg_log10_p !== null &&
        drawDiamond(x(row.conditional_neg_log10_p), y, 6, TEXT_COLOUR),
    ]),
    drawBottomAxis(x, bottom, P_LABEL),
  );
  return attachTooltip(plot, points, ({ row, name }) => [
    name,
    `p = ${formatPValue(row.neg_log10_p)}`,
  ]);
}
