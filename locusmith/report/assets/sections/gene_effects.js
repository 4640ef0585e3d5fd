// A gene's effect on each trait: the evidence for its direction, and Mendelian randomisation.

import { createElement, renderNote, renderSection } from "report/dom.js";
import { formatInteger, formatProbability, formatSignificant } from "report/format.js";
import { KIND_LABELS, formatTargetFlags } from "report/labels.js";
import { renderSignalLink } from "report/links.js";
import { getStudy, signals } from "report/overview.js";
import { renderFigure } from "report/plots/figure.js";
import { drawForestPlot } from "report/plots/forest.js";
import { getTissueLabel } from "report/sections/colocalisations.js";
import { DIRECTION_COLUMN, TARGET_TRAIT_COLUMN } from "report/sections/targets.js";
import {
  createNumericColumn,
  createPValueColumn,
  createWrappedColumn,
} from "report/table/columns.js";
import { renderTable } from "report/table/table.js";
import { renderViewSelect } from "report/view.js";

const MAX_PLOTTED_ESTIMATES = 30;

const describeExposure = (kind, row) => `${KIND_LABELS[kind]}, ${getTissueLabel(row)}`;

/** Lists the row's flags, and the studies whose effect allele could not be checked. */
function listCaveats(row) {
  const unverifiedIds = ["", "other_"]
    .filter((prefix) => row[`${prefix}direction_check`] === "not verified")
    .map((prefix) => row[`${prefix}study_id`]);
  return [
    row.used === false && "not used",
    formatTargetFlags(row.flag_codes),
    row.null_qtl_count > 0 && `strong QTLs without an effect on the trait: ${row.null_qtls}`,
    unverifiedIds.length > 0 && `effect allele not verified in ${unverifiedIds.join(" and ")}`,
  ]
    .filter(Boolean)
    .join("; ");
}

const CAVEATS_COLUMN = {
  title: "Caveats",
  value: listCaveats,
  render: (row) =>
    createElement("div", { class: "wrapped wide" }, createElement("small", {}, listCaveats(row))),
};

const DIRECTION_COLUMNS = [
  TARGET_TRAIT_COLUMN,
  {
    ...DIRECTION_COLUMN,
    render: (row) => DIRECTION_COLUMN.render({ ...row, direction_check: null }),
  },
  createWrappedColumn("Evidence", (row) =>
    row.source in KIND_LABELS
      ? describeExposure(row.source, row)
      : `loss of function (${row.consequence})`,
  ),
  {
    title: "Variant",
    value: (row) => row.variant_id,
    render: (row) => renderSignalLink(signals.get(row.signal_id), row.variant_id),
  },
  {
    title: "Allele",
    tooltip: "Raises the QTL, or causes the loss",
    value: (row) => row.effect_allele,
  },
  createNumericColumn("On the gene", "other_beta", formatSignificant, "The allele's effect"),
  createNumericColumn("On the trait", "beta", formatSignificant, "The allele's effect"),
  createNumericColumn("Support", "support", formatProbability, "H4, or the variant's posterior"),
  CAVEATS_COLUMN,
];

const ESTIMATE_COLUMNS = [
  TARGET_TRAIT_COLUMN,
  createWrappedColumn("Exposure", (row) => describeExposure(row.other_kind, row)),
  createNumericColumn("Instruments", "instrument_count", formatInteger),
  createNumericColumn("Estimate", "estimate", formatSignificant),
  createNumericColumn("Low", "ci_low", formatSignificant, "Of the 95% interval"),
  createNumericColumn("High", "ci_high", formatSignificant, "Of the 95% interval"),
  createPValueColumn(),
  createPValueColumn("Heterogeneity p", "q_neg_log10_p", "Cochran's Q"),
  CAVEATS_COLUMN,
];

export const renderDirectionSection = (directions) =>
  renderSection(
    "Direction of effect",
    renderTable("directions", directions, DIRECTION_COLUMNS, {
      rowLimit: 10,
      emptyMessage:
        "No colocalised eQTL or pQTL, and no loss-of-function variant, gives a direction.",
    }),
  );

/** Each plot has one trait of one study, since their effects have different units. */
export function renderMrSection(gene, estimates) {
  if (!estimates.length) return null;
  const groups = Map.groupBy(
    estimates.filter((row) => Number.isFinite(row.ci_low) && Number.isFinite(row.ci_high)),
    (row) => (row.trait === row.study_id ? row.trait : `${row.trait} (${row.study_id})`),
  );
  return renderSection(
    "Mendelian randomisation",
    groups.size > 0 && renderForestFigure(gene, [...groups]),
    renderTable("mr", estimates, ESTIMATE_COLUMNS, { rowLimit: 10 }),
    renderNote(
      "Only colocalised signals are instruments. These estimates do not enter the ranking.",
    ),
  );
}

function renderForestFigure(gene, options) {
  const traitSelect = renderViewSelect("Outcome", options, () => figure.setPlot(drawPlot()));
  const drawPlot = () => {
    const rows = traitSelect
      .getValue()
      .toSorted((a, b) => b.neg_log10_p - a.neg_log10_p)
      .slice(0, MAX_PLOTTED_ESTIMATES)
      .map((row) => ({ ...row, label: describeExposure(row.other_kind, row) }));
    const axisTitle = `${getStudy(rows[0]).cases ? "Log odds" : "Effect"} per unit of the QTL's trait`;
    return drawForestPlot(`${gene.symbol} on ${rows[0].trait}`, rows, axisTitle);
  };
  const figure = renderFigure(
    `${gene.symbol}-mr`,
    drawPlot(),
    `Right of the dashed line, more of the gene raises the trait. Up to ${MAX_PLOTTED_ESTIMATES} estimates are plotted, by p.`,
    options.length > 1 && traitSelect,
  );
  return figure;
}
