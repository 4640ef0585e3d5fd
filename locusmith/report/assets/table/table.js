// A table that can be sorted, filtered and saved, and that renders only its visible rows.

import {
  createElement,
  downloadBlob,
  renderNote,
  renderScrollBox,
  setChildren,
} from "report/dom.js";
import { formatInteger } from "report/format.js";
import { createTextReader, parseColumnFilter } from "report/table/filters.js";
import { formatTsv } from "report/table/tsv.js";
import { getUrlParameters, setViewValues } from "report/view.js";

const PAGE_SIZE = 200;
const MIN_SEARCHABLE_ROWS = 5;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * `name` prefixes the table's keys in the URL, so it must be unique within a page.
 *
 * A column has a `title` and a sort key `value(row)`. Optional: `render(row)` for its cell,
 * `exportValue(row)` if the sort key is not what should be saved, `tooltip`, `style(row)`, and
 * `numeric`, which right-aligns it and sorts it descending first.
 *
 * Options: the initial `rowLimit`; `getSearchText(row)` for text that the filter matches although
 * no cell shows it; `onSelect(row)` with `getRowId(row)`, which make one row the selected one;
 * and the `emptyMessage` to show if there are no rows.
 */
export function renderTable(name, rows, allColumns, options = {}) {
  const { rowLimit = 25, getSearchText, onSelect, getRowId, emptyMessage } = options;
  if (!rows.length) return renderNote(emptyMessage);
  const columns = allColumns.filter(Boolean);
  const textReaders = columns.map(createTextReader);
  const view = readView(name, columns, rowLimit);
  const body = createElement("tbody", {});
  const footer = createElement("p", { class: "note" });
  let selectedRow = onSelect && (rows.find((row) => getRowId(row) === view.rowId) ?? rows[0]);

  function sortBy(column) {
    const [first] = view.sortKeys;
    const descending = first?.column === column ? !first.descending : Boolean(column.numeric);
    // The earlier keys break ties.
    view.sortKeys = [
      { column, descending },
      ...view.sortKeys.filter((key) => key.column !== column),
    ];
    const encodeKey = (key) => (key.descending ? "-" : "") + key.column.title;
    setViewValues(`${name}.sort`, view.sortKeys.map(encodeKey));
    updateBody();
  }

  function listMatchingRows() {
    const query = searchInput.value.trim().toLowerCase();
    const matchesQuery = (row) =>
      getSearchText?.(row).toLowerCase().includes(query) ||
      textReaders.some((readText) => readText(row).includes(query));
    const predicates = filterInputs.map(({ value }, index) =>
      parseColumnFilter(value, columns[index], textReaders[index]),
    );
    return rows
      .filter((row) => predicates.every((matches) => matches(row)) && (!query || matchesQuery(row)))
      .sort((a, b) => compareRows(a, b, view.sortKeys));
  }

  function renderRow(row) {
    const cells = columns.map(({ value, render = value, numeric, style }) =>
      createElement("td", { class: numeric && "numeric", style: style?.(row) }, render(row)),
    );
    if (!onSelect) return createElement("tr", {}, cells);
    const onclick = (event) => {
      if (event.target.closest("a")) return;
      body.querySelector(".selected")?.classList.remove("selected");
      event.currentTarget.classList.add("selected");
      setViewValues(`${name}.row`, [getRowId(row)]);
      onSelect((selectedRow = row));
    };
    const onkeydown = (event) => event.key === "Enter" && onclick(event);
    return createElement(
      "tr",
      { class: row === selectedRow && "selected", tabindex: 0, onclick, onkeydown },
      cells,
    );
  }

  function showMoreRows() {
    setViewValues(`${name}.rows`, [(view.rowLimit += PAGE_SIZE)]);
    updateBody();
  }

  function updateBody() {
    const matchingRows = listMatchingRows();
    const [first] = view.sortKeys;
    headers.forEach((header, index) => {
      const order = first?.descending ? "descending" : "ascending";
      header.ariaSort = first?.column === columns[index] ? order : null;
    });
    setChildren(body, matchingRows.slice(0, view.rowLimit).map(renderRow));
    setChildren(
      footer,
      !matchingRows.length && "No row matches.",
      matchingRows.length > view.rowLimit && [
        `${formatInteger(view.rowLimit)} of ${formatInteger(matchingRows.length)} rows. `,
        createElement("button", { onclick: showMoreRows }, "Show more"),
      ],
    );
  }

  const renderFilterInput = (key, label, placeholder) =>
    createElement("input", {
      type: "search",
      size: 1,
      placeholder,
      "aria-label": label,
      value: getUrlParameters().get(key),
      oninput: (event) => {
        setViewValues(key, [event.target.value]);
        updateBody();
      },
    });
  const searchInput = renderFilterInput(`${name}.filter`, "Filter", "Filter");
  const filterInputs = columns.map(({ title, numeric, filterHint }) =>
    renderFilterInput(
      `${name}.filter.${title}`,
      `Filter ${title}`,
      filterHint ?? (numeric ? "<, >" : ""),
    ),
  );
  const filterRow = createElement(
    "tr",
    { class: "filters", hidden: filterInputs.every(({ value }) => !value) && "" },
    filterInputs.map((input) => createElement("th", { role: "cell" }, input)),
  );
  const headers = columns.map((column) =>
    createElement(
      "th",
      { class: column.numeric && "numeric", title: column.tooltip, scope: "col" },
      createElement("button", { onclick: () => sortBy(column) }, column.title),
    ),
  );
  // A filter that is in use stays visible.
  const toggleFilters = () =>
    (filterRow.hidden = !filterRow.hidden && filterInputs.every(({ value }) => !value));
  const saveTsv = () => {
    const blob = new Blob([formatTsv(listMatchingRows(), columns)]);
    downloadBlob(blob, `${document.querySelector("h1").textContent}-${name}.tsv`);
  };

  updateBody();
  onSelect?.(selectedRow);
  return createElement(
    "div",
    { class: "table" },
    createElement(
      "div",
      { class: "controls" },
      (rows.length >= MIN_SEARCHABLE_ROWS || Boolean(searchInput.value)) && searchInput,
      rows.length > 1 && createElement("button", { onclick: toggleFilters }, "Filter columns"),
      createElement("button", { onclick: saveTsv }, "Save TSV"),
    ),
    renderScrollBox(
      createElement(
        "table",
        {},
        createElement("thead", {}, createElement("tr", {}, headers), filterRow),
        body,
      ),
    ),
    footer,
  );
}

/** Returns the state of the table `name` in the URL. A key of an unknown column is ignored. */
function readView(name, columns, defaultRowLimit) {
  const parameters = getUrlParameters();
  const sortKeys = parameters
    .getAll(`${name}.sort`)
    .map((key) => ({
      column: columns.find(({ title }) => key === title || key === `-${title}`),
      descending: key.startsWith("-"),
    }));
  return {
    sortKeys: sortKeys.filter(({ column }) => column),
    rowLimit: Math.max(parseInt(parameters.get(`${name}.rows`)) || 0, defaultRowLimit),
    rowId: parameters.get(`${name}.row`),
  };
}

function compareRows(a, b, sortKeys) {
  for (const { column, descending } of sortKeys) {
    const order = compareValues(column.value(a), column.value(b), descending ? -1 : 1);
    if (order) return order;
  }
  return 0;
}

/** Missing values sort last in both directions. */
function compareValues(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}
