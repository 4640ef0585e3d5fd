// A signal's candidate genes with their evidence, and the selected gene's log-odds terms.

import { createElement, joinNodes, renderNote, renderSection, setChildren } from "report/dom.js";
import { EVIDENCE_GROUPS, listMissingSources } from "report/evidence.js";
import { formatDistance, formatProbability } from "report/format.js";
import { formatNominations } from "report/labels.js";
import { renderBadge, renderGeneLink } from "report/links.js";
import { getLeadName, thresholds } from "report/overview.js";
import { renderFigure } from "report/plots/figure.js";
import { drawLogOddsPlot } from "report/plots/log_odds.js";
import { renderPopsAccuracyNotes } from "report/sections/gene_results.js";
import { createProbabilityColumn } from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

const TITLE = "Which gene, and why";
const MAX_SHADE_LOG_ODDS = 3;
const MIN_VISIBLE_ROWS = 8;

const getLogOddsTerm = (gene, { logOddsGroup }) => gene[`log_odds_${logOddsGroup}`];

export function renderGenesSection(region) {
  const { scores, study } = region;
  if (!study.scored)
    return renderSection(TITLE, renderNote("Genes were not scored. “locusmith run” does that."));
  if (!scores.length) {
    return renderSection(
      TITLE,
      renderNote(
        `No protein-coding gene is within ${formatDistance(thresholds.candidateWindowBp)} of the lead.`,
      ),
    );
  }
  const groups = EVIDENCE_GROUPS.filter((group) =>
    scores.some((gene) => group.value(gene) != null || getLogOddsTerm(gene, group)),
  );
  const getEvidence = createEvidenceLookup(region);
  const explanation = createElement("div", { class: "beside explanation" });
  const showExplanation = (gene) =>
    setChildren(explanation, renderExplanation(region, gene, groups, getEvidence(gene)));
  const columns = [
    {
      title: "Gene",
      value: (gene) => gene.symbol,
      render: (gene) => [renderGeneLink(gene), gene.nearest && renderBadge("nearest", "plain")],
    },
    createProbabilityColumn("Probability", "probability"),
    ...groups.map((group) => createEvidenceColumn(group, getEvidence)),
    {
      title: "Nominated by",
      tooltip: "The methods that choose this gene on their own",
      value: (gene) => gene.nominated_by,
      render: (gene) => createElement("small", {}, formatNominations(gene.nominated_by)),
    },
  ];
  const rowLimit = Math.max(MIN_VISIBLE_ROWS, scores.findLastIndex((gene) => gene.nearest) + 1);
  return renderSection(
    TITLE,
    createElement(
      "div",
      { class: "grid" },
      renderTable("genes", scores, columns, {
        rowLimit,
        onSelect: showExplanation,
        getRowId: (gene) => gene.gene_id,
      }),
    ),
    renderNote(
      createElement("span", { class: "key", style: getShadeStyle(MAX_SHADE_LOG_ODDS / 2) }),
      "counts for the gene ",
      createElement("span", { class: "key", style: getShadeStyle(-MAX_SHADE_LOG_ODDS) }),
      "counts against it. ",
      "A dash means that the provided data contain no such evidence. ",
      `The probability that none of these genes is causal is ${formatProbability(scores[0].probability_none)}. `,
      "Choose a row to explain it.",
    ),
    renderMissingEvidence(scores),
    renderPopsAccuracyNotes(study),
    explanation,
  );
}

const createEvidenceColumn = (group, getEvidence) => ({
  title: group.title,
  tooltip: group.tooltip,
  numeric: true,
  value: group.value,
  exportValue: group.exportValue,
  style: (gene) => getShadeStyle(getLogOddsTerm(gene, group)),
  render: (gene) =>
    group.value(gene) == null
      ? createElement("small", {}, "not testable")
      : group.summarise(gene, getEvidence(gene)) || "–",
});

function getShadeStyle(logOdds) {
  const intensity = Math.min(Math.abs(logOdds) / MAX_SHADE_LOG_ODDS, 1);
  return `background: rgb(${logOdds > 0 ? `0 114 178 / ${0.6 * intensity}` : `213 94 0 / ${0.16 * intensity}`})`;
}

/** Returns gene => column => the gene_evidence row, with its variant's `name`. */
function createEvidenceLookup({ evidence, members }) {
  const names = new Map(members.map(({ variant_id, name }) => [variant_id, name]));
  const byGene = Map.groupBy(evidence, (row) => row.gene_id);
  return (gene) => (column) => {
    const match = byGene.get(gene.gene_id)?.find((row) => row.evidence === column);
    return match && { ...match, name: names.get(match.variant_id) ?? match.variant_id };
  };
}

function renderMissingEvidence(scores) {
  const missing = [...Map.groupBy(listMissingSources(scores), ([, flag]) => flag)].map(
    ([flag, sources]) => [
      sources.map(([label]) => label).join(", "),
      flag && [" (", createElement("code", {}, flag), ")"],
    ],
  );
  return (
    missing.length > 0 &&
    createElement(
      "p",
      { class: "missing" },
      createElement("b", {}, "Scored without "),
      joinNodes(missing, "; "),
      ". These were not provided, or could not be tested here. That counts neither for a gene nor against it.",
    )
  );
}

function renderExplanation({ signal, scores, features }, gene, groups, getEvidence) {
  const contributingGroups = groups.filter((group) =>
    scores.some((other) => getLogOddsTerm(other, group)),
  );
  const terms = contributingGroups.map((group) => [
    group.logOddsTitle ?? group.title,
    getLogOddsTerm(gene, group),
  ]);
  const geneFeatures = features.filter((row) => row.gene_id === gene.gene_id);
  const describeGroup = (group) => {
    if (group.value(gene) == null) return "It could not be tested for this gene.";
    const details = group.describe(gene, getEvidence, geneFeatures).filter(Boolean).join(" ");
    if (!details) return "The provided data contain no such evidence for this gene.";
    return contributingGroups.includes(group)
      ? details
      : `${details} This adds nothing to the probability.`;
  };
  return [
    renderFigure(
      `${getLeadName(signal)}-${gene.symbol}-explanation`,
      drawLogOddsPlot(gene, [...terms, ["Other genes, or none", gene.log_odds_rivals]]),
      "The bars are exact: they add up to the gene's log-odds.",
    ),
    createElement(
      "dl",
      {},
      groups.map((group) => [
        createElement("dt", {}, group.title),
        createElement("dd", {}, describeGroup(group)),
      ]),
      gene.high_confidence && [
        createElement("dt", {}, "Agreement"),
        createElement("dd", {}, "PoPS and a method that looks at the locus both choose it."),
      ],
    ),
  ];
}
