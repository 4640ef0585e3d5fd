// A waterfall plot of the terms of a gene's log-odds.

import { createSvgElement } from "report/dom.js";
import { formatProbability, formatSigned } from "report/format.js";
import { createLinearScale } from "report/plots/axes.js";
import {
  BLUE,
  BOLD,
  DASHED,
  GREY,
  HALO,
  ITALIC,
  LIGHT_GREY,
  SMALL,
  TEXT_COLOUR,
  VERMILION,
  createSvgRoot,
  drawCentredText,
  drawDiamond,
  drawLine,
  drawRect,
  drawRightAlignedText,
  drawText,
  getPlotWidth,
  truncateText,
} from "report/plots/marks.js";

const [MAX_WIDTH, LEFT, RIGHT_MARGIN, TOP, ROW_HEIGHT] = [540, 150, 45, 44, 29];
const MIN_TICK_GAP = 34;
const TICKS = [0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999];

const logit = (p) => Math.log(p / (1 - p));

/** `terms` are [label, log-odds] pairs, which sum to the log-odds of `gene`. */
export function drawLogOddsPlot(gene, terms) {
  const width = getPlotWidth(MAX_WIDTH);
  const right = width - RIGHT_MARGIN;
  let total = 0;
  const steps = terms.map(([label, value]) => ({
    label,
    value,
    from: total,
    to: (total += value),
  }));
  const cumulativeSums = steps.map(({ to }) => to);
  const x = createLinearScale(
    Math.min(-2.4, ...cumulativeSums) - 0.3,
    Math.max(2.4, ...cumulativeSums) + 0.3,
    LEFT,
    right,
  );
  const y = (row) => TOP + ROW_HEIGHT * (row + 0.5);
  const bottom = y(steps.length) + 18;
  const tickStep = x(logit(0.9)) - x(0) < MIN_TICK_GAP ? 2 : 1;
  const ticks = TICKS.filter(
    (p, index) => index % tickStep === 0 && logit(p) >= x.low && logit(p) <= x.high,
  );
  return createSvgRoot(
    width,
    bottom + 48,
    drawText(
      8,
      22,
      [
        "Why ",
        createSvgElement("tspan", ITALIC, truncateText(gene.symbol, 30)),
        ` has probability ${formatProbability(gene.probability)}`,
      ],
      { ...BOLD, "font-size": 16 },
    ),
    drawLine(x(0), TOP, x(0), bottom, DASHED),
    steps.map(({ label, value, from, to }, row) => [
      drawRightAlignedText(LEFT - 12, y(row) + 5, label),
      drawRect(
        x(Math.min(from, to)),
        y(row) - 9,
        Math.max(Math.abs(x(to) - x(from)), 1),
        18,
        value < 0 ? VERMILION : BLUE,
      ),
      drawLine(x(to), y(row) + 9, x(to), y(row + 1) - 9, { stroke: GREY }),
      drawText(x(Math.max(from, to)) + 6, y(row) + 4, formatSigned(value, 1), {
        ...SMALL,
        ...HALO,
      }),
    ]),
    drawRightAlignedText(LEFT - 12, y(steps.length) + 5, "Probability", BOLD),
    drawDiamond(x(total), y(steps.length), 9, TEXT_COLOUR),
    drawText(x(total) + 13, y(steps.length) + 5, formatProbability(gene.probability), {
      ...BOLD,
      ...HALO,
    }),
    drawLine(LEFT, bottom, right, bottom, { stroke: LIGHT_GREY }),
    ticks.map((p) => [
      drawLine(x(logit(p)), bottom, x(logit(p)), bottom + 5),
      drawCentredText(x(logit(p)), bottom + 19, String(p), { "font-size": 12 }),
    ]),
    drawCentredText((LEFT + right) / 2, bottom + 39, "Probability, on the log-odds scale", SMALL),
  );
}
