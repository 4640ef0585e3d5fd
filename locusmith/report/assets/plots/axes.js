// Scales and axes.

import { createSvgElement } from "report/dom.js";
import { formatFixed } from "report/format.js";
import { DASHED, drawCentredText, drawLine, drawRightAlignedText } from "report/plots/marks.js";

export const GENOME_WIDE_NEG_LOG10_P = -Math.log10(5e-8);
export const P_LABEL = "−log₁₀ p";

const LOG_SCALE_START = 20;
const LOG_TICKS = [50, 100, 200, 500, 1000, 3000, 10_000];

/** Maps [low, high] to pixels [from, to]. The function has these bounds and round `ticks`. */
export function createLinearScale(low, high, from, to, tickCount = 5) {
  const rawStep = (high - low) / tickCount;
  const power = 10 ** Math.floor(Math.log10(rawStep));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rawStep) * power;
  const ticks = [];
  for (let index = Math.ceil(low / step); index * step <= high; index++) ticks.push(index * step);
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  const scale = (value) => from + ((value - low) / (high - low)) * (to - from);
  return Object.assign(scale, { low, high, from, to, ticks, digits });
}

/** A scale for -log10 p that is logarithmic above LOG_SCALE_START if `high` is far above it. */
export function createCompressedScale(high, from, to) {
  if (high <= 3 * LOG_SCALE_START) return createLinearScale(0, high, from, to);
  const compressValue = (value) =>
    value <= LOG_SCALE_START
      ? value
      : LOG_SCALE_START + (LOG_SCALE_START / 2) * Math.log(value / LOG_SCALE_START);
  const linearScale = createLinearScale(0, compressValue(high), from, to);
  const ticks = [0, 5, 10, 15, LOG_SCALE_START, ...LOG_TICKS.filter((tick) => tick <= high)];
  const titleSuffix = ` (log scale above ${LOG_SCALE_START})`;
  return Object.assign((value) => linearScale(compressValue(value)), {
    from,
    to,
    ticks,
    digits: 0,
    titleSuffix,
  });
}

export const drawLeftAxis = (y, left, title, gap = 46) =>
  createSvgElement(
    "g",
    {},
    drawLine(left, y.from, left, y.to),
    y.ticks.map((tick) => [
      drawLine(left - 5, y(tick), left, y(tick)),
      drawRightAlignedText(left - 8, y(tick) + 5, formatFixed(tick, y.digits)),
    ]),
    drawCentredText(0, 0, title + (y.titleSuffix ?? ""), {
      transform: `translate(${left - gap} ${(y.from + y.to) / 2}) rotate(-90)`,
    }),
  );

export const drawBottomAxis = (x, bottom, title, unit = 1) =>
  createSvgElement(
    "g",
    {},
    drawLine(x.from, bottom, x.to, bottom),
    x.ticks.map((tick) => [
      drawLine(x(tick), bottom, x(tick), bottom + 5),
      drawCentredText(x(tick), bottom + 20, formatFixed(tick / unit, countTickDecimals(x, unit))),
    ]),
    drawCentredText((x.from + x.to) / 2, bottom + 42, title),
  );

export const drawPositionAxis = (x, bottom, chrom, build) =>
  drawBottomAxis(x, bottom, `Chromosome ${chrom} (Mb, ${build})`, 1e6);

export const drawSignificanceLine = (y, left, right) =>
  y(GENOME_WIDE_NEG_LOG10_P) >= y.to &&
  drawLine(left, y(GENOME_WIDE_NEG_LOG10_P), right, y(GENOME_WIDE_NEG_LOG10_P), DASHED);

const countTickDecimals = ({ ticks }, unit) =>
  Math.max(0, -Math.floor(Math.log10((ticks[1] - ticks[0]) / unit) + 1e-9));
