// The signal page: top gene, QC flags and evidence.

import { createElement, joinNodes, renderCards, renderNote } from "report/dom.js";
import {
  formatCount,
  formatFixed,
  formatPValue,
  formatPosition,
  formatProbability,
  formatSentence,
} from "report/format.js";
import { GRADE_DESCRIPTIONS, getMethodLabel, splitFlags } from "report/labels.js";
import {
  renderGeneLink,
  renderGradeBadge,
  renderSignalLink,
  renderStudyLink,
} from "report/links.js";
import { getLeadName, getStudyRows, getTrait, isConfident, signals } from "report/overview.js";
import { loadRegion } from "report/region.js";
import { renderColocalisationSection } from "report/sections/colocalisations.js";
import { renderGenesSection } from "report/sections/genes.js";
import { renderMembersSection } from "report/sections/members.js";
import { renderRegionFigure } from "report/sections/region.js";

export async function renderPage(id) {
  const signal = signals.get(id);
  if (!signal) throw new Error(`This report has no signal ${id}.`);
  const region = await loadRegion(signal);
  const otherSignalLinks = region.neighbours.map((other) => renderSignalLink(other.signal));
  return [
    createElement(
      "h1",
      {},
      getLeadName(signal),
      " in ",
      renderStudyLink(region.study, getTrait(signal), signal.trait),
    ),
    renderNote(
      joinNodes(
        [
          `${formatPosition(signal.chrom, signal.pos)} (${region.study.build})`,
          `fine-mapped by ${getMethodLabel(signal.method)}`,
          otherSignalLinks.length > 0 && [
            "also in this locus: ",
            joinNodes(otherSignalLinks, ", "),
          ],
        ],
        " · ",
      ),
    ),
    renderSummaryCards(region),
    renderWarnings(signal),
    renderRegionFigure(region),
    renderLocusNotes(region),
    renderGenesSection(region),
    renderColocalisationSection(region),
    renderMembersSection(region),
  ];
}

const renderSummaryCards = (region) => {
  const { signal, members } = region;
  const flags = splitFlags(signal.flags);
  return renderCards([
    buildGeneCard(region),
    [
      "Lead variant",
      getLeadName(signal),
      joinNodes(
        [
          `posterior ${formatProbability(members[0].posterior)}`,
          signal.neg_log10_p !== null && `p = ${formatPValue(signal.neg_log10_p)}`,
        ],
        ", ",
      ),
    ],
    signal.tags_only
      ? ["Set", formatCount(signal.set_size, "tag"), "the causal variant may be another"]
      : [
          "95% credible set",
          formatCount(signal.set_size, "variant"),
          `total posterior ${formatProbability(signal.coverage)}`,
        ],
    signal.signal_probability !== null && [
      "Signal probability",
      formatProbability(signal.signal_probability),
      "that it is a real, distinct association",
    ],
    [
      "Grade of the set",
      renderGradeBadge(signal),
      flags.length ? formatCount(flags.length, "warning") : "the checks found nothing wrong",
    ],
  ]);
};

function buildGeneCard({ study, signal, scores: [topGene] }) {
  if (!topGene) return ["Gene", study.scored ? "No gene near" : "Not scored"];
  const probabilityText = `probability ${formatProbability(topGene.probability)}`;
  if (!isConfident(topGene))
    return [
      "Gene",
      "No confident gene",
      ["the best is ", renderGeneLink(topGene), `, ${probabilityText}`],
    ];
  return [
    "Likeliest gene",
    renderGeneLink(topGene),
    [
      probabilityText,
      topGene.nearest
        ? "; the nearest gene"
        : ["; ", createElement("i", {}, signal.nearest), " is nearer"],
    ],
  ];
}

/** Says what the locus's signals may have missed. */
function renderLocusNotes({ study, signal, locus }) {
  const hits = getStudyRows(study, "unexplainedHits").filter(
    (hit) => hit.locus_id === signal.locus_id,
  );
  const describeHit = (hit) => [
    hit.rsid ?? hit.variant_id,
    ` (p = ${formatPValue(hit.neg_log10_p)}): ${hit.reason}`,
  ];
  return [
    locus?.min_detectable_z != null &&
      renderNote(
        `Given the LD panel's error, a further signal beside this locus's strongest would need |z| of ${formatFixed(locus.min_detectable_z, 1)} to be found.`,
      ),
    hits.length > 0 &&
      createElement(
        "div",
        { class: "missing" },
        createElement("b", {}, "The strongest variants of this locus that no signal explains:"),
        createElement(
          "ul",
          {},
          hits.map((hit) => createElement("li", {}, describeHit(hit))),
        ),
      ),
  ];
}

const renderWarnings = ({ grade, flags }) =>
  Boolean(flags) &&
  createElement(
    "div",
    { class: grade > "B" ? "warning" : "missing" },
    createElement("b", {}, `Grade ${grade}. `),
    GRADE_DESCRIPTIONS[grade],
    createElement(
      "ul",
      {},
      splitFlags(flags).map((flag) => createElement("li", {}, formatSentence(flag))),
    ),
  );
