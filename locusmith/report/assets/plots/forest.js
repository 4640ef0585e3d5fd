// A forest plot of Mendelian randomisation estimates.

import { formatSignificant } from "report/format.js";
import { createLinearScale, drawBottomAxis } from "report/plots/axes.js";
import { attachTooltip } from "report/plots/hover.js";
import { createLegendEntry, drawLegend } from "report/plots/legend.js";
import {
  BLUE,
  DASHED,
  HALO,
  SMALL,
  createSvgRoot,
  drawCircle,
  drawLine,
  drawText,
  drawTitle,
  fitText,
  getPlotWidth,
} from "report/plots/marks.js";

const [MAX_WIDTH, MARGIN, ROW_HEIGHT] = [720, 20, 38];

const drawEstimate = (x, y, isFlagged) =>
  drawCircle(x, y, 4.5, isFlagged ? "white" : BLUE, { stroke: BLUE, "stroke-width": 1.5 });

/** `estimates` have a `label`, `estimate`, `ci_low`, `ci_high` and `flag_codes`. */
export function drawForestPlot(title, estimates, axisTitle) {
  const width = getPlotWidth(MAX_WIDTH);
  const legend = drawLegend(
    [
      createLegendEntry("estimate and 95% interval", (x, y) => drawEstimate(x, y, false)),
      estimates.some((row) => row.flag_codes) &&
        createLegendEntry("with a caveat", (x, y) => drawEstimate(x, y, true)),
    ],
    MARGIN,
    width - MARGIN,
    30,
  );
  const low = Math.min(0, ...estimates.map((row) => row.ci_low));
  const high = Math.max(0, ...estimates.map((row) => row.ci_high));
  const padding = 0.06 * (high - low);
  const x = createLinearScale(low - padding, high + padding, MARGIN, width - MARGIN, width / 90);
  const points = estimates.map((row, index) => ({
    row,
    x: x(row.estimate),
    y: legend.bottom + ROW_HEIGHT * (index + 0.8),
  }));
  const bottom = points.at(-1).y + 18;
  const plot = createSvgRoot(
    width,
    bottom + 52,
    drawTitle(title, MARGIN, width),
    legend.marks,
    drawLine(x(0), legend.bottom, x(0), bottom, DASHED),
    points.map(({ row, y }) => [
      drawText(MARGIN, y - 10, fitText(row.label, width - 2 * MARGIN, 12), { ...SMALL, ...HALO }),
      drawLine(x(row.ci_low), y, x(row.ci_high), y, { stroke: BLUE, "stroke-width": 2 }),
      drawEstimate(x(row.estimate), y, Boolean(row.flag_codes)),
    ]),
    drawBottomAxis(x, bottom, axisTitle),
  );
  return attachTooltip(plot, points, ({ row }) => [
    row.label,
    `${formatSignificant(row.estimate)} (${formatSignificant(row.ci_low)} to ${formatSignificant(row.ci_high)})`,
  ]);
}
