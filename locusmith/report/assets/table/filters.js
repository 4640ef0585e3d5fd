// Matches table rows against the text of a filter box.

import { createElement } from "report/dom.js";
import { getExportValue } from "report/table/tsv.js";

const COMPARISON_PATTERN = /^(<=|>=|<|>|=)\s*(\S+)$/;
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};

/** Returns row => the lower-case text of its cell in `column`, with its underlying value. */
export function createTextReader(column) {
  const texts = new Map();
  const readText = (row) => {
    const value = column.value(row);
    const cell = createElement("td", {}, (column.render ?? column.value)(row));
    return `${cell.textContent}\n${typeof value === "string" ? value : ""}`.toLowerCase();
  };
  return (row) => texts.get(row) ?? texts.set(row, readText(row)).get(row);
}

/**
 * Returns the predicate of a column's filter. `query` is a comma-separated list of comparisons,
 * which must all hold, and of texts, one of which the cell must contain.
 */
export function parseColumnFilter(query, column, readText) {
  const terms = query
    .toLowerCase()
    .replace(/(\d),(?=\d{3}\b)/g, "$1\0") // a thousands separator
    .split(",")
    .map((term) => term.trim().replaceAll("\0", ","))
    .filter(Boolean);
  const texts = [];
  const predicates = [];
  for (const term of terms) {
    const isCount = column.numeric && /^[\d,]+$/.test(term);
    const [, operator, operand] = COMPARISON_PATTERN.exec(isCount ? `=${term}` : term) ?? [];
    const limit = Number(operand?.replaceAll(",", "").replace("−", "-"));
    if (Number.isNaN(limit)) texts.push(term);
    else
      predicates.push((row) => {
        const value = getExportValue(column, row);
        return value != null && COMPARISONS[operator](Number(value), limit);
      });
  }
  if (texts.length) predicates.push((row) => texts.some((text) => readText(row).includes(text)));
  return (row) => predicates.every((predicate) => predicate(row));
}
