// The variant page: where one variant is significant, and every credible set that contains it.

import { loadHits, loadSearchIndex } from "report/data.js";
import { createElement, renderNote, renderSection } from "report/dom.js";
import { formatDistance, formatInteger } from "report/format.js";
import { renderStudyLink } from "report/links.js";
import { getStudyName, gwas, isSameVariant, overview, thresholds } from "report/overview.js";
import { EFFECT_COLUMNS, POSTERIOR_COLUMN } from "report/sections/members.js";
import {
  GRADE_COLUMN,
  LEAD_COLUMN,
  TOP_GENE_COLUMN,
  TRAIT_COLUMN,
  adaptSignalColumn,
  renderSignalTable,
} from "report/sections/signals.js";
import { attachSignals } from "report/sections/targets.js";
import { createNumericColumn } from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

const SET_COLUMNS = [
  ...[
    TRAIT_COLUMN,
    LEAD_COLUMN,
    GRADE_COLUMN,
    createNumericColumn("Set", "set_size", formatInteger),
  ].map(adaptSignalColumn),
  POSTERIOR_COLUMN,
  ...EFFECT_COLUMNS,
  adaptSignalColumn(TOP_GENE_COLUMN),
];
const HIT_COLUMNS = [
  {
    title: "Trait",
    value: (hit) => getStudyName(hit.study),
    render: (hit) => renderStudyLink(hit.study),
  },
  ...EFFECT_COLUMNS,
];

export async function renderPage(id) {
  const [{ members }, ...hitsByStudy] = await Promise.all([
    loadSearchIndex(),
    ...gwas.map(loadHits),
  ]);
  const filterByVariant = (rows) => rows.filter((row) => isSameVariant(row.variant_id, id));
  const sets = attachSignals(filterByVariant(members)).sort((a, b) => b.posterior - a.posterior);
  const hits = hitsByStudy.flatMap((rows, index) =>
    filterByVariant(rows).map((row) => ({ ...row, study: gwas[index] })),
  );
  if (!sets.length && !hits.length)
    throw new Error(`${id} is neither significant nor in a credible set in this report.`);
  const [chrom, pos] = id.split("_");
  const nearbySignals = overview.signals.filter(
    (signal) =>
      signal.chrom === chrom && Math.abs(signal.pos - pos) <= thresholds.candidateWindowBp,
  );
  return [
    createElement("h1", {}, [...sets, ...hits].find((row) => row.rsid)?.rsid ?? id),
    renderNote(id),
    renderSection(
      "Credible sets that contain it",
      renderTable("sets", sets, SET_COLUMNS, { emptyMessage: "It is in no 95% credible set." }),
    ),
    hits.length > 0 &&
      renderSection(
        "Significant associations",
        createElement("div", { class: "narrow" }, renderTable("associations", hits, HIT_COLUMNS)),
      ),
    !sets.length &&
      renderSection(
        "Signals near it",
        renderSignalTable(
          nearbySignals,
          `No signal is within ${formatDistance(thresholds.candidateWindowBp)}.`,
        ),
      ),
  ];
}
