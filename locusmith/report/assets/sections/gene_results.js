// A study's gene-level results: PoPS, its feature clusters, gene tests and TWAS.

import { createElement, renderNote, renderSection } from "report/dom.js";
import { formatFixed, formatInteger, formatSignificant } from "report/format.js";
import { formatFeatureName } from "report/labels.js";
import { getStudyName, getStudyRows } from "report/overview.js";
import { GENE_COLUMN, createNumericColumn, createPValueColumn } from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

/** Returns the columns for which `rows` have at least one value. */
export function listGeneResultColumns(rows) {
  const hasValues = (field) => rows.some((row) => row[field] != null);
  return [
    hasValues("neg_log10_p") && createPValueColumn("Gene test p"),
    hasValues("pops") && createNumericColumn("PoPS", "pops", formatSignificant),
    hasValues("twas_z") &&
      createNumericColumn(
        "TWAS z",
        "twas_z",
        (z) => formatFixed(z, 1),
        "In the gene's best tissue",
      ),
    hasValues("twas_z") && { title: "TWAS tissue", value: (row) => row.twas_tissue },
  ];
}

export function renderGeneResultsSection(genes) {
  const ranked = genes.toSorted((a, b) => b.neg_log10_p - a.neg_log10_p);
  const columns = [GENE_COLUMN, ...listGeneResultColumns(genes)];
  return (
    genes.length > 0 &&
    renderSection(
      "Genes across the genome",
      createElement(
        "div",
        { class: "narrow" },
        renderTable("genes", ranked, columns, {
          rowLimit: 10,
          getSearchText: (gene) => gene.gene_id,
        }),
      ),
    )
  );
}

const listNoteTexts = (study, code) =>
  getStudyRows(study, "notes").flatMap((note) => (note.code === code ? [note.text] : []));

/** Warns if the PoPS of `study` is no better than chance. This accompanies every PoPS score. */
export const renderPopsWarnings = (study) =>
  listNoteTexts(study, "pops_uninformative").map((text) =>
    createElement("p", { class: "warning" }, `${getStudyName(study)}: ${text}`),
  );

export const renderPopsAccuracyNotes = (study) => [
  listNoteTexts(study, "pops_accuracy").map((text) => renderNote(text)),
  renderPopsWarnings(study),
];

export function renderClustersSection(study, genes) {
  const columns = [
    { title: "Cluster", value: (cluster) => cluster.cluster },
    { title: "Leading features", value: (cluster) => formatFeatureName(cluster.top_features) },
    createNumericColumn("Features", "n_features", formatInteger),
    createNumericColumn(
      "Contribution",
      "contribution",
      formatFixed,
      "Summed over the genes that PoPS prioritises",
    ),
  ];
  const clusters = getStudyRows(study, "clusters");
  const emptyMessage = genes.some((gene) => gene.pops !== null)
    ? "This study's PoPS scores come with no features."
    : [
        "There is no PoPS for this study. It needs gene tests and ",
        createElement("code", {}, "--features"),
        ".",
      ];
  return renderSection(
    "PoPS feature clusters",
    renderPopsAccuracyNotes(study),
    clusters.length > 0 &&
      renderNote(
        "Groups of correlated gene features, by how much they add to the scores of the prioritised genes.",
      ),
    renderTable("clusters", clusters, columns, { rowLimit: 8, emptyMessage }),
  );
}
