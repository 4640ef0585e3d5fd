// The gene track: exons, strands, and the probability of each likely gene.

import { createSvgElement } from "report/dom.js";
import { formatProbability } from "report/format.js";
import { buildUrl } from "report/links.js";
import { isLikely } from "report/overview.js";
import {
  BOLD,
  HALO,
  ITALIC,
  VERMILION,
  drawCentredText,
  drawLine,
  drawRect,
  measureTextWidth,
  truncateText,
} from "report/plots/marks.js";

const ROW_HEIGHT = 36;
const DEFAULT_COLOUR = "#4a5866";

/** `genes` have `exons` and an optional `score`. Returns the track's `marks` and `height`. */
export function drawGeneTrack(genes, x, top) {
  const toClampedX = (pos) => Math.min(Math.max(x(pos), x.from), x.to);
  const rows = [];
  const marks = genes
    .filter(({ start, end }) => end >= x.low && start <= x.high)
    .sort((a, b) => (b.score?.probability ?? 0) - (a.score?.probability ?? 0))
    .map((gene) => {
      const [left, right] = [toClampedX(gene.start), toClampedX(gene.end)];
      const isTop = gene.score?.rank === 1;
      const probabilityText =
        gene.score && isLikely(gene.score) && formatProbability(gene.score.probability);
      const symbol = truncateText(gene.symbol, 24);
      const name = gene.strand === "-" ? `← ${symbol}` : `${symbol} →`;
      const halfLabelWidth =
        0.54 * measureTextWidth(probabilityText ? `${name} (${probabilityText})` : name, 13);
      const middle = Math.min(
        Math.max((left + right) / 2, x.from + halfLabelWidth),
        x.to - halfLabelWidth,
      );
      const y =
        top +
        ROW_HEIGHT *
          allocateRow(
            rows,
            Math.min(left, middle - halfLabelWidth),
            Math.max(right, middle + halfLabelWidth),
          ) +
        26;
      const colour = isTop ? VERMILION : DEFAULT_COLOUR;
      return createSvgElement(
        "a",
        { href: buildUrl("gene", gene.gene_id) },
        drawLine(left, y, Math.max(right, left + 1), y, { stroke: colour, "stroke-width": 1.4 }),
        (gene.exons ?? listBoundaryMarks(gene))
          .filter(({ start, end }) => end >= x.low && start <= x.high)
          .map(({ start, end, feature }) => {
            const height = feature === "CDS" ? 12 : 7;
            return drawRect(
              toClampedX(start),
              y - height / 2,
              Math.max(toClampedX(end) - toClampedX(start), 1),
              height,
              colour,
            );
          }),
        drawCentredText(
          middle,
          y - 11,
          [createSvgElement("tspan", ITALIC, name), probabilityText && ` (${probabilityText})`],
          { "font-size": 13, fill: colour, ...HALO, ...(isTop && BOLD) },
        ),
      );
    });
  return { marks, height: ROW_HEIGHT * Math.max(rows.length, 1) + 8 };
}

/** Returns marks for the start and end of a gene that has no exons in the annotation. */
const listBoundaryMarks = ({ start, end }) => [start, end].map((pos) => ({ start: pos, end: pos }));

/** Adds [left, right] to the first of `rows` that it does not overlap, and returns its index. */
function allocateRow(rows, left, right) {
  const isFree = (row) => row.every(([from, to]) => to + 8 < left || right + 8 < from);
  if (!rows.some(isFree)) rows.push([]);
  const index = rows.findIndex(isFree);
  rows[index].push([left, right]);
  return index;
}
