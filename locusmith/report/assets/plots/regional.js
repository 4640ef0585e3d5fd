// The regional plot: association coloured by LD, posteriors and genes, on one position axis.

import { formatFixed, formatPValue, formatPosition, formatProbability } from "report/format.js";
import { buildUrl } from "report/links.js";
import { getLeadName, getTrait } from "report/overview.js";
import {
  GENOME_WIDE_NEG_LOG10_P,
  P_LABEL,
  createLinearScale,
  drawLeftAxis,
  drawPositionAxis,
  drawSignificanceLine,
} from "report/plots/axes.js";
import { drawGeneTrack } from "report/plots/genes.js";
import { attachTooltip } from "report/plots/hover.js";
import { drawLdPoints, listLdLegendEntries } from "report/plots/ld.js";
import { THRESHOLD_ENTRY, createLegendEntry, drawLegend } from "report/plots/legend.js";
import {
  GREY,
  LIGHT_GREY,
  PURPLE,
  SMALL,
  VERMILION,
  createSvgRoot,
  drawCentredText,
  drawCircle,
  drawLine,
  drawRect,
  drawTitle,
  findMaximum,
  getPlotWidth,
  truncateText,
} from "report/plots/marks.js";
import { drawPointLabel } from "report/plots/point_label.js";

const [LEFT, RIGHT_MARGIN] = [62, 18];
const [ASSOCIATION_HEIGHT, POSTERIOR_HEIGHT] = [290, 105];

/** `region` is from region.js. `values` are the variants' -log10 p, marginal or conditional. */
export function drawRegionalPlot(region, [start, end], values) {
  const { signal, study, variants } = region;
  const width = getPlotWidth();
  const x = createLinearScale(start, end, LEFT, width - RIGHT_MARGIN, Math.max(width / 125, 4));
  const legend = drawLegend(listLegendEntries(region), LEFT, x.to, 30);
  const panels = [];
  let bottom = legend.bottom;
  const addPanel = (height, drawPanel) => panels.push(drawPanel(bottom, (bottom += height)));
  if (variants.length)
    addPanel(ASSOCIATION_HEIGHT, (...bounds) => drawAssociationPanel(region, values, x, ...bounds));
  addPanel(POSTERIOR_HEIGHT, (...bounds) => drawPosteriorPanel(region, x, ...bounds));
  const genes = drawGeneTrack(region.genes, x, bottom + 6);
  const axisY = bottom + 6 + genes.height;
  const plot = createSvgRoot(
    width,
    axisY + 54,
    drawTitle(getTrait(signal), LEFT, x.to),
    legend.marks,
    drawLine(x(signal.pos), bottom, x(signal.pos), axisY, {
      stroke: PURPLE,
      "stroke-dasharray": "2 3",
      opacity: 0.6,
    }),
    panels.map(({ marks }) => marks),
    genes.marks,
    drawPositionAxis(x, axisY, signal.chrom, study.build),
  );
  return attachTooltip(
    plot,
    panels.flatMap(({ points }) => points),
    ({ variant }) => describeVariant(variant, signal.chrom),
  );
}

const listLegendEntries = (region) => [
  ...(region.variants.length ? [...listLdLegendEntries(region), THRESHOLD_ENTRY] : []),
  region.neighbours.length > 0 &&
    createLegendEntry("another signal", (x, y) => drawCircle(x, y, 3.6, GREY)),
  region.scores.length > 0 &&
    createLegendEntry("top gene (probability)", (x, y) => drawRect(x - 8, y - 4, 16, 8, VERMILION)),
];

export const describeVariant = (variant, chrom) => [
  variant.name !== formatPosition(chrom, variant.pos) && variant.name,
  formatPosition(chrom, variant.pos),
  variant.negLog10P != null && `p = ${formatPValue(variant.negLog10P)}`,
  variant.r2 >= 0 && `r² = ${formatFixed(variant.r2)}`,
  variant.posterior != null && `posterior ${formatProbability(variant.posterior)}`,
];

const isInDomain =
  (x) =>
  ({ pos }) =>
    pos >= x.low && pos <= x.high;

function drawAssociationPanel({ variants, locus, conditional }, values, x, top, bottom) {
  const visibleVariants = variants
    .filter(isInDomain(x))
    .filter(({ index }) => !Number.isNaN(values[index]));
  const maxValue = findMaximum(
    visibleVariants.map(({ index }) => values[index]),
    GENOME_WIDE_NEG_LOG10_P,
  );
  const y = createLinearScale(0, 1.12 * maxValue, bottom - 5, top, 7);
  const points = visibleVariants.map((variant) => ({
    variant,
    x: x(variant.pos),
    y: y(values[variant.index]),
  }));
  const shadeOutsideLocus = (from, to) =>
    to - from > 1 && [
      drawRect(from, top, to - from, bottom - top, "#f3f5f7"),
      to - from > 110 && drawCentredText((from + to) / 2, bottom - 12, "outside the locus", SMALL),
    ];
  const marks = [
    shadeOutsideLocus(LEFT, x(locus.start)),
    shadeOutsideLocus(x(locus.end), x.to),
    drawSignificanceLine(y, LEFT, x.to),
    drawLdPoints(points, { xRange: [LEFT, x.to] }),
    drawLeftAxis(y, LEFT, P_LABEL + (values === conditional ? ", given the other signals" : "")),
    drawLine(LEFT, bottom, x.to, bottom, { stroke: LIGHT_GREY }),
  ];
  return { marks, points };
}

/** Draws this signal's variants over the 95% sets of the locus's other signals. */
function drawPosteriorPanel({ members, neighbours }, x, top, bottom) {
  const y = createLinearScale(0, 1, bottom, top + 26, 2);
  const toPoint = (variant) => ({
    variant,
    x: x(variant.pos),
    y: y(variant.posterior),
    href: variant.in_95 && buildUrl("variant", variant.variant_id),
  });
  const drawStems = (points, colour) =>
    points
      .toReversed()
      .map((point) => [
        drawLine(point.x, bottom, point.x, point.y, { stroke: colour }),
        drawCircle(
          point.x,
          point.y,
          point.variant.in_95 ? 3.6 : 2,
          point.variant.in_95 ? colour : "white",
          { stroke: colour },
        ),
      ]);
  const signalPoints = members.filter(isInDomain(x)).map(toPoint);
  const otherSignals = neighbours.map(({ signal, members }) => ({
    signal,
    points: members.filter(isInDomain(x)).map(toPoint),
  }));
  const points = [...otherSignals.flatMap((other) => other.points), ...signalPoints];
  const marks = [
    drawLine(LEFT, bottom, x.to, bottom, { stroke: LIGHT_GREY }),
    otherSignals.map(({ points }) => drawStems(points, GREY)),
    otherSignals.map(
      ({ signal, points: [lead] }) =>
        lead &&
        drawPointLabel(lead, truncateText(getLeadName(signal), 20), points, [LEFT, x.to], SMALL),
    ),
    drawStems(signalPoints, PURPLE),
    drawLeftAxis(y, LEFT, "Posterior"),
  ];
  return { marks, points };
}
