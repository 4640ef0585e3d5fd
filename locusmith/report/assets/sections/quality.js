// A study's QC metrics, excluded rows, and loci without a signal.

import { createElement, renderNote, renderSection } from "report/dom.js";
import { formatFixed, formatInteger, formatPosition, replaceUnderscores } from "report/format.js";
import { CONTENT_LABELS, LOCUS_STATUS_LABELS } from "report/labels.js";
import { getStudyRows, toGenomeCoordinate } from "report/overview.js";
import { renderFigure } from "report/plots/figure.js";
import { drawQqPlot } from "report/plots/qq.js";
import { createPValueColumn } from "report/table/columns.js";
import { renderTable } from "report/table/table.js";

export function renderQualitySection(study, quantiles) {
  const notes = getStudyRows(study, "notes");
  return renderSection(
    "Quality control",
    createElement(
      "div",
      { class: "beside" },
      createElement(
        "dl",
        {},
        listQcMetrics(study)
          .filter(([, value]) => value)
          .map(([name, value]) => [createElement("dt", {}, name), createElement("dd", {}, value)]),
      ),
      // A file that is filtered by p has no null distribution to compare with.
      quantiles &&
        study.content === "full" &&
        renderFigure(
          `${study.study_id}-qq`,
          drawQqPlot(quantiles, study.lambda_gc),
          "The dashed line is no association. Polygenic signal lifts λ as confounding does, " +
            "and so does a file or an array that covers only chosen regions.",
        ),
    ),
    notes.length > 0 &&
      createElement(
        "ul",
        { class: "notes" },
        notes.map(({ text }) => createElement("li", {}, text)),
      ),
  );
}

function listQcMetrics(study) {
  const { frequency_check: frequencies, frequency_r: r, direction_check: direction } = study;
  return [
    ["Rows", `${formatInteger(study.rows_used)} of ${formatInteger(study.rows_read)} used`],
    ["Excluded", study.set_aside_reasons || "none"],
    [
      "In the LD panel",
      study.rows_in_panel > 0 &&
        `${formatInteger(study.rows_in_panel)} (${formatFixed((100 * study.rows_in_panel) / study.rows_used, 0)}%)`,
    ],
    ["The file contains", CONTENT_LABELS[study.content]],
    ["Layout", study.layout],
    [
      "Build",
      study.source_build && study.source_build !== study.build
        ? `${study.build}, lifted from ${study.source_build}`
        : study.build,
    ],
    ["Ancestry", study.ancestry],
    ["Sample size", study.n ? `${formatInteger(study.n)} (${study.n_source})` : "not known"],
    [
      "Cases and controls",
      study.cases && `${formatInteger(study.cases)} and ${formatInteger(study.controls)}`,
    ],
    ["z scores from", study.z_sources],
    ["Inflation (λ)", formatFixed(study.lambda_gc)],
    [
      "p against effect",
      study.p_mismatch !== null &&
        `they disagree in ${formatFixed(100 * study.p_mismatch, 1)}% of rows with p < 0.05`,
    ],
    [
      "Frequency against the panel",
      frequencies && frequencies + (r === null ? "" : ` (r = ${formatFixed(r)})`),
    ],
    [
      "Effect direction",
      direction &&
        (direction === "not verified"
          ? "not verified: it rests on the file's column names"
          : `verified by ${direction}`),
    ],
  ];
}

/** Lists the significant associations that have no signal, with the reason for each. */
export function renderUnmappedSection(study) {
  const loci = getStudyRows(study, "loci")
    .filter((locus) => !locus.n_signals)
    .map((locus) => ({
      ...locus,
      pos: locus.start,
      location: `${formatPosition(locus.chrom, locus.start)}–${formatInteger(locus.end)}`,
      state: LOCUS_STATUS_LABELS[locus.status] ?? replaceUnderscores(locus.status),
    }));
  const excludedHits = getStudyRows(study, "excludedHits").map((hit) => ({
    ...hit,
    location: hit.rsid ?? formatPosition(hit.chrom, hit.pos),
    state: "an excluded row",
  }));
  const columns = [
    {
      title: "Where",
      value: (row) => toGenomeCoordinate(row.chrom, row.pos),
      exportValue: (row) => `chr${row.chrom}:${row.pos}${row.end ? `-${row.end}` : ""}`,
      render: (row) => row.location,
    },
    createPValueColumn(),
    { title: "What", value: (row) => row.state },
    { title: "Reason", value: (row) => row.reason },
  ];
  return (
    loci.length + excludedHits.length > 0 &&
    renderSection(
      "Associations without a signal",
      renderTable("unmapped", [...loci, ...excludedHits], columns, { rowLimit: 10 }),
      study.excluded_hit_count > excludedHits.length &&
        renderNote(
          `The lost_hits table has all ${formatInteger(study.excluded_hit_count)} significant rows that were excluded.`,
        ),
    )
  );
}
