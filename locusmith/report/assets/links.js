// URLs within the report, and links, badges and probability bars.

import { createElement } from "report/dom.js";
import { formatProbability } from "report/format.js";
import { GRADE_DESCRIPTIONS, splitFlags } from "report/labels.js";
import { getLeadName, getStudyName } from "report/overview.js";

export const buildUrl = (pageName, id) => `#${new URLSearchParams({ [pageName]: id })}`;

const renderLink = (pageName, id, label, className) =>
  createElement("a", { href: buildUrl(pageName, id), class: className }, label);

/** Returns the URL of the page of `study`, or of one of its traits. */
export const buildStudyUrl = ({ study_id }, trait) =>
  `#${new URLSearchParams({ study: study_id, ...(trait && { trait }) })}`;

export const renderStudyLink = (study, label = getStudyName(study), trait = undefined) =>
  createElement("a", { href: buildStudyUrl(study, trait) }, label);
export const renderSignalLink = (signal, label = getLeadName(signal)) =>
  renderLink("signal", signal.signal_id, label);
export const renderGeneLink = (gene) =>
  renderLink("gene", gene.gene_id, gene.symbol ?? gene.gene_id, "gene");
export const renderVariantLink = (variant) =>
  renderLink("variant", variant.variant_id, variant.rsid ?? variant.variant_id);

export const renderBadge = (label, className, title) =>
  createElement("span", { class: `badge ${className}`, title }, label);

export const renderGradeBadge = ({ grade, flags }) =>
  renderBadge(
    grade,
    `grade-${grade}`,
    [GRADE_DESCRIPTIONS[grade], ...splitFlags(flags)].join("\n"),
  );

export const renderProbabilityBar = (value) =>
  value != null &&
  createElement(
    "span",
    { class: "bar" },
    createElement("span", {}, createElement("i", { style: `width: ${100 * value}%` })),
    formatProbability(value),
  );
