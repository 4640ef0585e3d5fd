// The colocalisation plot: a scatter plot of two signals, and each by position.

import { getTrait } from "report/overview.js";
import {
  P_LABEL,
  createLinearScale,
  drawBottomAxis,
  drawLeftAxis,
  drawPositionAxis,
} from "report/plots/axes.js";
import { attachTooltip } from "report/plots/hover.js";
import { drawLdPoints, listLdLegendEntries } from "report/plots/ld.js";
import { drawLegend } from "report/plots/legend.js";
import {
  LIGHT_GREY,
  createSvgRoot,
  drawLine,
  drawText,
  drawTitle,
  findMaximum,
  fitText,
  getPlotWidth,
  truncateText,
} from "report/plots/marks.js";
import { describeVariant } from "report/plots/regional.js";

const [LEFT, RIGHT_MARGIN, PANEL_HEIGHT, AXIS_SPACE] = [62, 18, 350, 56];
const MIN_SIDE_BY_SIDE_WIDTH = 800; // a narrower plot has the tracks below the scatter plot
const MEASURE_LABELS = {
  neg_log10_p: P_LABEL,
  log10_bf: "log₁₀ Bayes factor",
  posterior: "posterior",
};

/** `otherTrack` has a `name`, a `measure`, and `values` aligned with `region.variants`. */
export function drawComparisonPlot(region, [start, end], values, otherTrack, title) {
  const { signal, study, variants } = region;
  const width = getPlotWidth();
  const right = width - RIGHT_MARGIN;
  const legend = drawLegend(listLdLegendEntries(region), LEFT, right, 30);
  const isStacked = width < MIN_SIDE_BY_SIDE_WIDTH;
  const scatterXRange = [LEFT, isStacked ? right : 0.4 * width];
  const trackXRange = [isStacked ? LEFT : 0.4 * width + 90, right];
  const scatterBottom = legend.bottom + PANEL_HEIGHT;
  const tracksTop = isStacked ? scatterBottom + AXIS_SPACE + 10 : legend.bottom;
  const tracksBottom = tracksTop + PANEL_HEIGHT;
  const gwasTrack = { name: getTrait(signal), measure: "neg_log10_p", values };
  const hasValueIn =
    (series) =>
    ({ index }) =>
      !Number.isNaN(series.values[index]);
  const createScale = (series, from, to, tickCount) => {
    const minValue = -findMaximum(
      series.values.map((value) => -value),
      0,
    );
    return createLinearScale(minValue, 1.14 * findMaximum(series.values, 1), from, to, tickCount);
  };
  const formatAxisTitle = (series) =>
    `${truncateText(series.name, 26)}, ${MEASURE_LABELS[series.measure]}`;

  const [x, y] = [
    createScale(gwasTrack, ...scatterXRange, 7),
    createScale(otherTrack, scatterBottom, legend.bottom, 7),
  ];
  const scatter = variants
    .filter(hasValueIn(gwasTrack))
    .filter(hasValueIn(otherTrack))
    .map((variant) => ({
      variant,
      x: x(values[variant.index]),
      y: y(otherTrack.values[variant.index]),
    }));

  const positionScale = createLinearScale(start, end, ...trackXRange, isStacked ? 4 : 6);
  const middle = (tracksTop + tracksBottom) / 2;
  const tracks = [
    [gwasTrack, middle - 12, tracksTop + 8],
    [otherTrack, tracksBottom, middle + 12],
  ].map(([series, bottom, top]) => {
    const valueScale = createScale(series, bottom - 3, top + 18, 4);
    const points = variants
      .filter(hasValueIn(series))
      .filter(({ pos }) => pos >= start && pos <= end)
      .map((variant) => ({
        variant,
        x: positionScale(variant.pos),
        y: valueScale(series.values[variant.index]),
      }));
    const marks = [
      drawLine(trackXRange[0], bottom, trackXRange[1], bottom, { stroke: LIGHT_GREY }),
      drawLdPoints(points, { radius: 3.2, xRange: trackXRange }),
      drawLeftAxis(valueScale, trackXRange[0], MEASURE_LABELS[series.measure], 42),
      drawText(trackXRange[0], top + 4, fitText(series.name, right - trackXRange[0], 13), {
        "font-size": 13,
      }),
    ];
    return { points, marks };
  });

  const plot = createSvgRoot(
    width,
    tracksBottom + AXIS_SPACE,
    drawTitle(title, LEFT, right),
    legend.marks,
    drawLdPoints(scatter, { xRange: scatterXRange }),
    drawLeftAxis(y, scatterXRange[0], formatAxisTitle(otherTrack)),
    drawBottomAxis(x, scatterBottom, formatAxisTitle(gwasTrack)),
    tracks.map(({ marks }) => marks),
    drawPositionAxis(positionScale, tracksBottom, signal.chrom, study.build),
  );
  const points = [scatter, ...tracks.map((track) => track.points)].flat();
  return attachTooltip(plot, points, ({ variant }) => describeVariant(variant, signal.chrom));
}
