// The table of signals, and the columns that other tables of signals reuse.

import { createElement } from "report/dom.js";
import { formatInteger, formatPosition } from "report/format.js";
import { formatNominations } from "report/labels.js";
import {
  renderGeneLink,
  renderGradeBadge,
  renderSignalLink,
  renderStudyLink,
} from "report/links.js";
import {
  getLeadName,
  getStudy,
  getTrait,
  isConfident,
  toGenomeCoordinate,
} from "report/overview.js";
import {
  createNumericColumn,
  createPValueColumn,
  createProbabilityColumn,
} from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

export const TRAIT_COLUMN = {
  title: "Trait",
  value: getTrait,
  render: (signal) => renderStudyLink(getStudy(signal), getTrait(signal), signal.trait),
};
export const LEAD_COLUMN = {
  title: "Signal",
  value: getLeadName,
  render: (signal) => renderSignalLink(signal),
};
export const GRADE_COLUMN = {
  title: "Grade",
  tooltip: "A (no QC flag) to D",
  filterHint: "A, B",
  value: (signal) => signal.grade,
  render: renderGradeBadge,
};
export const TOP_GENE_COLUMN = {
  title: "Gene",
  value: (signal) => signal.symbol,
  render: renderTopGene,
};

function renderTopGene(signal) {
  if (!signal.symbol)
    return createElement("small", {}, getStudy(signal).scored ? "no gene near" : "not scored");
  if (isConfident(signal)) return createElement("b", {}, renderGeneLink(signal));
  return createElement(
    "small",
    { class: "unbroken" },
    "no confident gene (best: ",
    renderGeneLink(signal),
    ")",
  );
}

/** Adapts a column for signals to rows that have a `signal` field. */
export const adaptSignalColumn = ({ value, render = value, exportValue = value, ...column }) => ({
  ...column,
  exportValue: (row) => exportValue(row.signal),
  value: (row) => value(row.signal),
  render: (row) => render(row.signal),
});

export function renderSignalTable(signals, emptyMessage) {
  const columns = [
    new Set(signals.map(getTrait)).size > 1 && TRAIT_COLUMN,
    LEAD_COLUMN,
    TOP_GENE_COLUMN,
    createProbabilityColumn("Probability", "probability"),
    {
      title: "Position",
      value: (signal) => toGenomeCoordinate(signal.chrom, signal.pos),
      exportValue: (signal) => `chr${signal.chrom}:${signal.pos}`, // a spreadsheet reads 1:234 as a time
      render: (signal) => formatPosition(signal.chrom, signal.pos),
    },
    createPValueColumn("p", "neg_log10_p", "Of the lead variant alone"),
    createNumericColumn("Set", "set_size", formatInteger, "Variants in the 95% credible set"),
    GRADE_COLUMN,
    {
      title: "Nearest gene",
      value: (signal) => signal.nearest,
      render: ({ nearest, symbol }) =>
        nearest && nearest === symbol
          ? createElement("small", {}, "the same")
          : createElement("i", {}, nearest),
    },
    {
      title: "Nominated by",
      tooltip: "The methods that choose the top gene on their own",
      value: (signal) => signal.nominated_by,
      render: (signal) => formatNominations(signal.nominated_by),
    },
  ];
  const getSearchText = (signal) => signal.lead_variant_id;
  const sortedSignals = signals.toSorted((a, b) => b.neg_log10_p - a.neg_log10_p);
  return renderTable("signals", sortedSignals, columns, {
    rowLimit: 25,
    getSearchText,
    emptyMessage,
  });
}
