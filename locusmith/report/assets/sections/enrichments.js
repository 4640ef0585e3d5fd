// The tissues, cell types and gene sets that are enriched for a trait's genes.

import { renderNote, renderSection } from "report/dom.js";
import { formatInteger, formatSignificant } from "report/format.js";
import { formatFeatureName } from "report/labels.js";
import { drawEnrichmentPlot } from "report/plots/enrichment.js";
import { renderFigure } from "report/plots/figure.js";
import {
  createNumericColumn,
  createPValueColumn,
  createWrappedColumn,
} from "report/table/columns.js";
import { renderTable } from "report/table/table.js";
import { renderViewSelect } from "report/view.js";

const MAX_PLOTTED_FEATURES = 12;
const FEATURE_KINDS = ["expression", "gene_set", "other"]; // in the order of the list of sources
const OUTCOME_LABELS = { gene_z: "gene z-scores", gene_probability: "gene probabilities" };
const COLUMNS = [
  createWrappedColumn("Feature", (row) => formatFeatureName(row.feature)),
  createWrappedColumn("Source", (row) => row.source),
  createNumericColumn("Genes", "gene_count", formatInteger, "The tested members of a gene set"),
  createNumericColumn("Beta", "beta", formatSignificant, "Per standard deviation of the feature"),
  createPValueColumn("p", "neg_log10_p", "One-sided"),
  createNumericColumn("FDR", "fdr", formatSignificant, "Within the source"),
  createPValueColumn("p given the best", "conditional_neg_log10_p", "The source's best feature"),
];

/** `enrichments` are one trait's leading rows of each source, by rank. */
export function renderEnrichmentSection(trait, enrichments) {
  if (!enrichments.length) return null;
  const sources = [...Map.groupBy(enrichments, (row) => row.source)];
  const rankKind = ({ feature_kind }) => FEATURE_KINDS.indexOf(feature_kind);
  sources.sort(([, [a]], [, [b]]) => rankKind(a) - rankKind(b) || a.fdr - b.fdr);
  const sourceSelect = renderViewSelect("Source", sources, () => figure.setPlot(drawPlot()));
  const drawPlot = () => {
    const features = sourceSelect.getValue().slice(0, MAX_PLOTTED_FEATURES);
    return drawEnrichmentPlot(`${trait}: ${features[0].source}`, features);
  };
  const figure = renderFigure(
    `${trait}-enrichment`,
    drawPlot(),
    `Each feature is tested against the trait's ${OUTCOME_LABELS[enrichments[0].outcome]}. ` +
      "A diamond near zero means that the first feature explains this one.",
    sources.length > 1 && sourceSelect,
  );
  const rows = enrichments.toSorted((a, b) => b.neg_log10_p - a.neg_log10_p);
  return renderSection(
    "Enriched tissues and gene sets",
    figure,
    renderTable("enrichments", rows, COLUMNS, { rowLimit: 5 }),
    renderNote("These are each source's leading features. The enrichments table has them all."),
  );
}
