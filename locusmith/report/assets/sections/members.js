// The variants of a signal's 95% credible set.

import { renderNote, renderSection } from "report/dom.js";
import { formatFixed, formatInteger, formatProbability, formatSignificant } from "report/format.js";
import { renderVariantLink } from "report/links.js";
import {
  createNumericColumn,
  createPValueColumn,
  createProbabilityColumn,
} from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

export const POSTERIOR_COLUMN = createProbabilityColumn(
  "Posterior",
  "posterior",
  "The probability that this variant is the signal's causal one",
);

export const EFFECT_COLUMNS = [
  { title: "Effect allele", value: (member) => member.effect_allele },
  createNumericColumn("Beta", "beta", formatSignificant),
  createPValueColumn(),
];

export function renderMembersSection({ signal, members, ldReference }) {
  const columns = [
    { title: "Variant", value: (member) => member.name, render: renderVariantLink },
    {
      title: "Id",
      tooltip: "Chromosome, position, other allele, effect allele",
      value: (member) => member.variant_id,
    },
    POSTERIOR_COLUMN,
    createNumericColumn(
      "PIP",
      "pip",
      formatProbability,
      "The probability that it is causal for any of the locus's signals",
    ),
    ...EFFECT_COLUMNS,
    ldReference && {
      title: "r²",
      tooltip: `With ${ldReference}`,
      numeric: true,
      value: ({ r2 }) => (r2 >= 0 ? r2 : null),
      render: ({ r2, in_panel }) => (in_panel ? formatFixed(r2) : "not in panel"),
    },
  ];
  const setMembers = members.filter((member) => member.in_95);
  return renderSection(
    signal.tags_only ? "Tag variants" : "95% credible set",
    signal.tags_only &&
      renderNote(
        `These ${formatInteger(setMembers.length)} mark the signal. The causal variant may be one that the panel lacks.`,
      ),
    renderTable("members", setMembers, columns, { rowLimit: 10 }),
  );
}
