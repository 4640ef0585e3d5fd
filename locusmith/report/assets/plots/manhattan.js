// The Manhattan plot, with the strongest signals labelled by their top genes.

import { createSvgElement } from "report/dom.js";
import { formatFixed, formatPValue, formatProbability } from "report/format.js";
import { buildUrl } from "report/links.js";
import { getLeadName, isConfident } from "report/overview.js";
import {
  GENOME_WIDE_NEG_LOG10_P,
  P_LABEL,
  createCompressedScale,
  createLinearScale,
  drawLeftAxis,
  drawPositionAxis,
  drawSignificanceLine,
} from "report/plots/axes.js";
import { attachTooltip } from "report/plots/hover.js";
import { THRESHOLD_ENTRY, createLegendEntry, drawLegend } from "report/plots/legend.js";
import {
  GREY,
  ITALIC,
  LIGHT_GREY,
  TEXT_COLOUR,
  VERMILION,
  createSvgRoot,
  drawCentredText,
  drawCircle,
  drawDots,
  drawLine,
  drawText,
  drawTitle,
  findMaximum,
  getPlotWidth,
  truncateText,
} from "report/plots/marks.js";

const [LEFT, RIGHT_MARGIN, TOP, BOTTOM, AXIS_SPACE] = [62, 18, 150, 435, 52];
const CHROMOSOME_COLOURS = ["#35577d", "#9db7d1"];
const MAX_LABELS = 40;
const LABEL_GAP = 17;

const drawLead = (x, y, hasConfidentGene) =>
  drawCircle(x, y, 3.6, hasConfidentGene ? VERMILION : "white", {
    stroke: VERMILION,
    "stroke-width": 1.3,
  });

const LEGEND_ENTRIES = [
  createLegendEntry("lead with a confident gene", (x, y) => drawLead(x, y, true)),
  createLegendEntry("lead without one", (x, y) => drawLead(x, y, false)),
  THRESHOLD_ENTRY,
];

export function drawManhattanPlot(title, chromosomes, signals, build) {
  const width = getPlotWidth();
  const right = width - RIGHT_MARGIN;
  const legend = drawLegend(LEGEND_ENTRIES, LEFT, right, BOTTOM + AXIS_SPACE);
  const chromosomeScales = createChromosomeScales(chromosomes, right - LEFT);
  const maxNegLog10P = findMaximum(
    chromosomes.map(({ negLog10P }) => findMaximum(negLog10P)),
    GENOME_WIDE_NEG_LOG10_P,
  );
  const y = createCompressedScale(1.03 * maxNegLog10P, BOTTOM - 3, TOP);
  const leads = signals
    .filter((signal) => signal.neg_log10_p !== null && chromosomeScales.has(signal.chrom))
    .map((signal) => ({
      signal,
      x: chromosomeScales.get(signal.chrom)(signal.pos),
      y: y(signal.neg_log10_p),
      href: buildUrl("signal", signal.signal_id),
    }));
  const plot = createSvgRoot(
    width,
    legend.bottom,
    drawTitle(title, LEFT, right),
    legend.marks,
    drawGeneLabels(leads, right),
    chromosomes.map(({ chrom, pos, negLog10P }, index) => {
      const x = chromosomeScales.get(chrom);
      return drawDots(
        Array.from(pos, (variantPos, pointIndex) => ({
          x: x(variantPos),
          y: y(negLog10P[pointIndex]),
        })),
        2,
        CHROMOSOME_COLOURS[index % 2],
      );
    }),
    drawSignificanceLine(y, LEFT, right),
    leads.map(({ x, y, signal }) => drawLead(x, y, isConfident(signal))),
    drawLeftAxis(y, LEFT, P_LABEL),
    chromosomeScales.size === 1
      ? drawPositionAxis([...chromosomeScales.values()][0], BOTTOM, chromosomes[0].chrom, build)
      : drawChromosomeAxis(chromosomeScales, right),
  );
  return attachTooltip(plot, leads, ({ signal }) => [
    getLeadName(signal),
    `p = ${formatPValue(signal.neg_log10_p)}`,
    signal.symbol && `Top gene: ${signal.symbol} (${formatProbability(signal.probability)})`,
  ]);
}

/** Returns adjacent scales by chromosome, each over the range that the study covers. */
function createChromosomeScales(chromosomes, width) {
  const gap = width / 180;
  const lengths = chromosomes.map(({ pos }) => Math.max(pos.at(-1) - pos[0], 1000));
  const pixelsPerBp = (width - gap * lengths.length) / lengths.reduce((a, b) => a + b);
  let right = LEFT;
  return new Map(
    chromosomes.map(({ chrom, pos }, index) => {
      const left = right + gap;
      right = left + lengths[index] * pixelsPerBp;
      return [
        chrom,
        createLinearScale(pos[0], pos[0] + lengths[index], left, right, Math.max(width / 130, 3)),
      ];
    }),
  );
}

function drawChromosomeAxis(chromosomeScales, right) {
  let previousLabelX = -Infinity;
  const marks = [...chromosomeScales].map(([chrom, x]) => {
    const middle = (x.from + x.to) / 2;
    const hasSpace = middle - previousLabelX >= LABEL_GAP;
    if (hasSpace) previousLabelX = middle;
    return [
      drawLine(x.from, BOTTOM + 3, x.to, BOTTOM + 3),
      hasSpace && drawCentredText(middle, BOTTOM + 20, chrom, { "font-size": 12 }),
    ];
  });
  return [marks, drawCentredText((LEFT + right) / 2, BOTTOM + 44, "Chromosome")];
}

/** Labels each gene once, at its strongest signal, in a row above the plot. */
function drawGeneLabels(leads, right) {
  const getLabel = ({ signal }) => signal.symbol ?? getLeadName(signal);
  const sortedLeads = leads.toSorted((a, b) => a.y - b.y);
  const labelledLeads = [...Map.groupBy(sortedLeads, getLabel).values()]
    .slice(0, Math.min(MAX_LABELS, Math.floor((right - LEFT) / LABEL_GAP) - 1))
    .map((group) => group.find(({ signal }) => isConfident(signal)) ?? group[0])
    .sort((a, b) => a.x - b.x);
  const labelPositions = resolveLabelOverlaps(
    labelledLeads.map(({ x }) => x),
    right - LABEL_GAP,
  );
  return labelledLeads.map((lead, index) => {
    const { symbol } = lead.signal;
    const isUncertain = symbol && !isConfident(lead.signal);
    return [
      createSvgElement("path", {
        d: `M${lead.x} ${lead.y}V${TOP - 6}L${labelPositions[index]} ${TOP - 24}`,
        fill: "none",
        stroke: LIGHT_GREY,
      }),
      drawText(0, 0, truncateText(getLabel(lead), 10) + (isUncertain ? "?" : ""), {
        ...(symbol && ITALIC),
        fill: isUncertain ? GREY : TEXT_COLOUR,
        "font-size": 13,
        transform: `translate(${formatFixed(labelPositions[index] + 3, 1)} ${TOP - 27}) rotate(-65)`,
      }),
    ];
  });
}

/** Returns non-overlapping label positions nearest to the sorted `requestedPositions`. */
function resolveLabelOverlaps(requestedPositions, right) {
  const clusters = [];
  const getClusterStart = ({ total, size }) =>
    Math.max(LEFT, Math.min(total / size - (LABEL_GAP * (size - 1)) / 2, right - LABEL_GAP * size));
  for (const total of requestedPositions) {
    let cluster = { total, size: 1 };
    while (
      clusters.length &&
      getClusterStart(clusters.at(-1)) + LABEL_GAP * clusters.at(-1).size > getClusterStart(cluster)
    ) {
      const previousCluster = clusters.pop();
      cluster = {
        total: previousCluster.total + cluster.total,
        size: previousCluster.size + cluster.size,
      };
    }
    clusters.push(cluster);
  }
  return clusters.flatMap((cluster) =>
    Array.from({ length: cluster.size }, (_, i) => getClusterStart(cluster) + LABEL_GAP * i),
  );
}
