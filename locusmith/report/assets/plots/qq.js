// The QQ plot: observed p-values against those expected under the null hypothesis.

import { formatFixed } from "report/format.js";
import {
  P_LABEL,
  createCompressedScale,
  createLinearScale,
  drawBottomAxis,
  drawLeftAxis,
} from "report/plots/axes.js";
import {
  DASHED,
  createSvgRoot,
  drawDots,
  drawLine,
  drawText,
  getPlotWidth,
} from "report/plots/marks.js";

const [MAX_WIDTH, HEIGHT, LEFT, RIGHT_MARGIN, TOP, BOTTOM] = [400, 380, 66, 15, 15, 325];

/** `expected` and `observed` are -log10 p, in decreasing order. */
export function drawQqPlot({ expected, observed }, lambdaGc) {
  const width = getPlotWidth(MAX_WIDTH);
  const x = createLinearScale(0, 1.05 * expected[0], LEFT, width - RIGHT_MARGIN);
  const y = createCompressedScale(1.05 * Math.max(observed[0], expected[0]), BOTTOM, TOP);
  return createSvgRoot(
    width,
    HEIGHT,
    drawLine(x(0), y(0), x(expected[0]), y(expected[0]), DASHED),
    drawDots(
      Array.from(expected, (value, index) => ({ x: x(value), y: y(observed[index]) })),
      2.3,
      "#35577d",
    ),
    drawLeftAxis(y, LEFT, `Observed ${P_LABEL}`),
    drawBottomAxis(x, BOTTOM, `Expected ${P_LABEL}`),
    lambdaGc !== null && drawText(LEFT + 16, TOP + 16, `λ = ${formatFixed(lambdaGc)}`),
  );
}
