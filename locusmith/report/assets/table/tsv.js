// Writes a table's rows as TSV with plain numbers, safe to open in a spreadsheet.

const SIGNIFICANT_DIGITS = 7; // data files store single precision
const FORMULA_PATTERN = /^\s*[=+\-@]/;

/** Returns the value of `column` in `row` as it is saved: a number, a string or null. */
export function getExportValue(column, row) {
  const value = (column.exportValue ?? column.value)(row);
  if (typeof value !== "number" || Number.isInteger(value)) return value ?? null;
  return Number.isNaN(value) ? null : Number(value.toPrecision(SIGNIFICANT_DIGITS));
}

export function formatTsv(rows, columns) {
  const lines = [
    columns.map((column) => column.title),
    ...rows.map((row) => columns.map((column) => getExportValue(column, row))),
  ];
  return lines.map((fields) => `${fields.map(formatField).join("\t")}\n`).join("");
}

function formatField(value) {
  if (value === null || value === "") return "NA";
  if (typeof value !== "string") return String(value);
  const text = FORMULA_PATTERN.test(value) ? `'${value}` : value;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
