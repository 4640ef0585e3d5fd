// The gene page: one gene across all studies of the report.

import { loadGeneEvidence, loadGeneResults, loadSearchIndex } from "report/data.js";
import { createElement, renderNote, renderSection } from "report/dom.js";
import { formatDistance, formatInteger, formatPosition } from "report/format.js";
import { formatNominations } from "report/labels.js";
import { renderBadge, renderStudyLink } from "report/links.js";
import { getStudyName, gwas, thresholds } from "report/overview.js";
import { renderGeneColocalisationSection } from "report/sections/colocalisations.js";
import { renderDirectionSection, renderMrSection } from "report/sections/gene_effects.js";
import { listGeneResultColumns, renderPopsWarnings } from "report/sections/gene_results.js";
import {
  GRADE_COLUMN,
  LEAD_COLUMN,
  TOP_GENE_COLUMN,
  TRAIT_COLUMN,
  adaptSignalColumn,
} from "report/sections/signals.js";
import { TARGET_TRAIT_COLUMN, attachSignals, listTargetColumns } from "report/sections/targets.js";
import { createProbabilityColumn } from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

const RANK_COLUMN = { title: "Rank", value: (row) => row.rank };
const SIGNAL_COLUMNS = [
  ...[TRAIT_COLUMN, LEAD_COLUMN, GRADE_COLUMN].map(adaptSignalColumn),
  createProbabilityColumn("Probability", "probability"),
  RANK_COLUMN,
  {
    title: "Distance",
    value: (row) => row.dist_body,
    render: (row) => [
      formatDistance(row.dist_body),
      row.nearest && renderBadge("nearest", "plain"),
    ],
  },
  {
    title: "Nominated by",
    value: (row) => row.nominated_by,
    render: (row) => formatNominations(row.nominated_by),
  },
  adaptSignalColumn({ ...TOP_GENE_COLUMN, title: "The signal's top gene" }),
];
const STUDY_COLUMN = {
  title: "Study",
  value: (row) => getStudyName(row.study),
  render: (row) => renderStudyLink(row.study),
};

const sortByProbability = (rows) => rows.toSorted((a, b) => b.probability - a.probability);

export async function renderPage(id) {
  const [{ genes, candidates }, ...results] = await Promise.all([
    loadSearchIndex(),
    ...gwas.map(loadGeneResults),
  ]);
  const filterByGene = (rows = []) => rows.filter((row) => row.gene_id === id);
  const [gene] = filterByGene(genes);
  if (!gene) throw new Error(`This report's annotation has no gene ${id}.`);
  const { targets, otherTraits, directions, estimates, pairs } = await loadGeneEvidence(gene.chrom);
  const geneResults = results.flatMap((rows, index) =>
    filterByGene(rows).map((row) => ({ ...row, study: gwas[index] })),
  );
  const nearbySignals = attachSignals(sortByProbability(filterByGene(candidates)));
  return [
    createElement("h1", {}, createElement("i", {}, gene.symbol)),
    renderNote(
      `${id} · ${formatPosition(gene.chrom, gene.start)}–${formatInteger(gene.end)} · ${gene.strand === "-" ? "reverse" : "forward"} strand`,
    ),
    renderTraitsSection(filterByGene(targets), filterByGene(otherTraits)),
    renderDirectionSection(filterByGene(directions)),
    renderMrSection(gene, filterByGene(estimates)),
    renderGeneColocalisationSection(gene, attachSignals(filterByGene(pairs))),
    renderSection(
      "Signals near it",
      renderTable("signals", nearbySignals, SIGNAL_COLUMNS, {
        emptyMessage: `No scored signal of this report's studies is within ${formatDistance(thresholds.candidateWindowBp)}.`,
      }),
    ),
    renderSection(
      "Gene-level results",
      createElement(
        "div",
        { class: "narrow" },
        renderTable("results", geneResults, [STUDY_COLUMN, ...listGeneResultColumns(geneResults)], {
          emptyMessage: "It has no gene test, PoPS or TWAS result.",
        }),
      ),
      geneResults.filter((row) => row.pops !== null).map((row) => renderPopsWarnings(row.study)),
    ),
  ];
}

/** `otherTraits` are the traits of the store that the gene affects and the report does not show. */
const renderTraitsSection = (targets, otherTraits) =>
  renderSection(
    "Traits",
    renderTable(
      "traits",
      attachSignals(sortByProbability(targets)),
      [TARGET_TRAIT_COLUMN, RANK_COLUMN, ...listTargetColumns(targets)],
      { rowLimit: 10, emptyMessage: "It is not a likely target for any trait of this report." },
    ),
    otherTraits.length > 0 &&
      renderNote(
        "It probably also affects these traits of the store, which the report does not show: ",
        `${otherTraits.map((row) => row.trait).join("; ")}.`,
      ),
  );
