// The genes of a QTL study, which its study page lists.

import { loadQtlGenes, loadSharedQtls } from "report/data.js";
import { joinNodes, renderSection } from "report/dom.js";
import { formatInteger } from "report/format.js";
import { renderSignalLink } from "report/links.js";
import { getTrait, signals } from "report/overview.js";
import {
  GENE_COLUMN,
  createNumericColumn,
  createPValueColumn,
  renderWrappedCell,
} from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

const COLUMNS = [
  GENE_COLUMN,
  createNumericColumn("Signals", "signal_count", formatInteger),
  { title: "Strongest lead", value: (gene) => gene.lead },
  createPValueColumn(),
  {
    title: "Colocalises with",
    value: (gene) => gene.partners.map(getTrait).join("; ") || null,
    render: (gene) =>
      renderWrappedCell(
        joinNodes(
          gene.partners.map((signal) => renderSignalLink(signal, getTrait(signal))),
          "; ",
        ),
      ),
  },
];

/** Lists the colocalised genes first, then the others by p. */
export async function renderQtlGenesSection(study) {
  const [genes, sharedQtls] = await Promise.all([loadQtlGenes(study), loadSharedQtls()]);
  const pairsByGene = Map.groupBy(
    sharedQtls.filter((pair) => pair.other_study_id === study.study_id),
    (pair) => pair.gene_id,
  );
  const rows = genes.map((gene) => {
    const partners = (pairsByGene.get(gene.gene_id) ?? []).map((pair) =>
      signals.get(pair.signal_id),
    );
    return {
      ...gene,
      partners: [...Map.groupBy(partners, getTrait).values()].map(([first]) => first),
    };
  });
  rows.sort((a, b) => b.partners.length - a.partners.length || b.neg_log10_p - a.neg_log10_p);
  return renderSection(
    "Genes",
    renderTable("genes", rows, COLUMNS, {
      getSearchText: (gene) => gene.gene_id,
      emptyMessage: "No gene has a fine-mapped signal in this study.",
    }),
  );
}
