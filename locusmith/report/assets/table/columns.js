// Factories for the columns of renderTable.

import { createElement } from "report/dom.js";
import { formatPValue, formatPlainPValue } from "report/format.js";
import { renderGeneLink, renderProbabilityBar } from "report/links.js";

/** Returns the column for the numeric `field` of a row. */
export const createNumericColumn = (title, field, format, tooltip) => ({
  title,
  tooltip,
  numeric: true,
  value: (row) => row[field],
  render: (row) => format(row[field]),
});

/** `field` is -log10 p. The column is saved and filtered as p. */
export const createPValueColumn = (title = "p", field = "neg_log10_p", tooltip = undefined) => ({
  ...createNumericColumn(title, field, formatPValue, tooltip),
  exportValue: (row) => formatPlainPValue(row[field]),
});

export const createProbabilityColumn = (title, field, tooltip) =>
  createNumericColumn(title, field, renderProbabilityBar, tooltip);

/** A column that wraps at any character, so that long names leave space for the others. */
export const createWrappedColumn = (title, value, tooltip) => ({
  title,
  tooltip,
  value,
  render: (row) => renderWrappedCell(value(row)),
});

export const renderWrappedCell = (...parts) => createElement("div", { class: "wrapped" }, parts);

/** A gene that is missing from the annotation has no symbol and no page. */
export const GENE_COLUMN = {
  title: "Gene",
  value: (row) => row.symbol ?? row.gene_id,
  render: (row) => (row.symbol ? renderGeneLink(row) : row.gene_id),
};
