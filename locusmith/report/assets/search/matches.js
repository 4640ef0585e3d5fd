// Finds studies, traits, tissues and genes by name, variants by id, and signals by position.

import { loadHits, loadSearchIndex } from "report/data.js";
import { formatCount, formatPosition } from "report/format.js";
import { KIND_LABELS } from "report/labels.js";
import { buildStudyUrl, buildUrl } from "report/links.js";
import {
  getLeadName,
  getStudyName,
  getTrait,
  gwas,
  isSameVariant,
  listTraits,
  overview,
  thresholds,
} from "report/overview.js";

const RSID_PATTERN = /^rs\d+$/;
const SITE = String.raw`^(?:chr)?\s*(\d{1,2}|x)[\s:_-]+(\d+)`;
const VARIANT_PATTERN = new RegExp(
  String.raw`${SITE}[\s:_-]+([acgt]+)[\s:_/>-]+([acgt]+)(?:_b3[78])?$`,
);
const REGION_PATTERN = new RegExp(String.raw`${SITE}(?:(?:\s*(?:[-‐–—−_:]|\.\.)\s*|\s+)(\d+))?$`);
// As in 22 100 000. A range's end cannot be confused with a group, which has exactly three digits.
const DIGIT_GROUP_PATTERN = /(?<=\d)[,\s](?=\d{3}(?!\d))/g;
const VERSION_PATTERN = /^([a-z]+\d{6,})\.\d+(_\d+)?$/; // as in ENSG00000134243.12
const MAX_VARIANT_MATCHES = 100;

let entriesPromise;

/**
 * Returns the `matches` {name, description, url} of `text`, best first. With a `message`, none of
 * them is what was asked for.
 */
export async function findMatches(text) {
  const query = text.toLowerCase();
  if (!query) return { matches: [] };
  if (RSID_PATTERN.test(query)) {
    const matches = await findVariants(({ rsid }) => rsid?.startsWith(query), query);
    // RS1 is a gene.
    matches.unshift(...(await findByName(query)).filter(({ keys }) => keys.includes(query)));
    const isExact = matches[0]?.name.toLowerCase() === query;
    return { matches, message: !isExact && describeMissingVariant(text) };
  }
  const coordinates = query.replace(DIGIT_GROUP_PATTERN, "");
  const [, chrom, pos, ...alleles] = VARIANT_PATTERN.exec(coordinates) ?? [];
  if (chrom) {
    const id = [chrom, pos, ...alleles].join("_").toUpperCase();
    const matches = await findVariants(({ variant_id }) => isSameVariant(variant_id, id));
    if (matches.length) return { matches };
    return { matches: await findByPosition(chrom, pos), message: describeMissingVariant(text) };
  }
  const region = REGION_PATTERN.exec(coordinates);
  const matches = [
    ...(region ? await findByPosition(...region.slice(1)) : []),
    ...(await findByName(query.replace(VERSION_PATTERN, "$1"))),
  ];
  return { matches, message: !matches.length && "No gene, study, tissue or signal matches." };
}

const describeMissingVariant = (text) =>
  `${text} is neither significant nor in a credible set in this report.`;

/** Searches the 95% sets and the significant variants. A variant named `exactRsid` is first. */
async function findVariants(predicate, exactRsid) {
  const [{ members }, ...hits] = await Promise.all([loadSearchIndex(), ...gwas.map(loadHits)]);
  const rows = [members, ...hits].flatMap((variants) => variants.filter(predicate));
  const exactRows = rows.filter(({ rsid }) => rsid === exactRsid);
  const distinctRows = [];
  for (const row of [...exactRows, ...rows.slice(0, MAX_VARIANT_MATCHES)])
    if (!distinctRows.some((other) => isSameVariant(other.variant_id, row.variant_id)))
      distinctRows.push(row);
  return distinctRows.map(({ variant_id, rsid }) => ({
    name: rsid ?? variant_id,
    description: `variant ${variant_id}`,
    url: buildUrl("variant", variant_id),
  }));
}

/** Returns the signals in a range, or the variants at a position and then the signals near it. */
async function findByPosition(chromName, startText, endText) {
  const chrom = chromName.toUpperCase();
  const [start, end] = [startText, endText ?? startText].map(Number).sort((a, b) => a - b);
  const computeDistance = ({ pos }) => Math.max(start - pos, pos - end, 0);
  const maxDistanceBp = endText ? 0 : thresholds.candidateWindowBp;
  const signalMatches = overview.signals
    .filter((signal) => signal.chrom === chrom && computeDistance(signal) <= maxDistanceBp)
    .sort((a, b) => computeDistance(a) - computeDistance(b))
    .map((signal) => ({
      name: getLeadName(signal),
      description: `signal, ${getTrait(signal)}, ${formatPosition(signal.chrom, signal.pos)}`,
      url: buildUrl("signal", signal.signal_id),
    }));
  if (endText) return signalMatches;
  const isAtPosition = ({ variant_id }) => `${variant_id}_`.startsWith(`${chrom}_${start}_`);
  return [...(await findVariants(isAtPosition)), ...signalMatches];
}

const normaliseName = (name) => name.toLowerCase().replace(/[\s_-]+/g, " ");

/** Orders exact names first, then exact aliases, then prefix matches, then substring matches. */
async function findByName(text) {
  const query = normaliseName(text);
  const entries = await (entriesPromise ??= loadSearchIndex().then(listEntries));
  const matches = entries.filter(({ keys }) => keys.some((key) => key.includes(query)));
  const scoreMatch = ({ keys }) =>
    (keys[0] === query) + keys.includes(query) + keys.some((key) => key.startsWith(query));
  const matchesByScore = Map.groupBy(matches, scoreMatch);
  return [3, 2, 1, 0].flatMap((score) => matchesByScore.get(score) ?? []);
}

function listEntries({ genes, candidates, tissues }) {
  const createEntry = (url, name, description, ...aliases) => ({
    url,
    name,
    description,
    keys: [name, ...aliases].filter(Boolean).map(normaliseName),
  });
  const candidatesByGene = Map.groupBy(candidates, (row) => row.gene_id);
  const countNearbySignals = (gene) => candidatesByGene.get(gene.gene_id)?.length ?? 0;
  return [
    overview.studies.map((study) =>
      createEntry(
        buildStudyUrl(study),
        getStudyName(study),
        [KIND_LABELS[study.kind], study.tissue].filter(Boolean).join(", "),
        study.study_id,
        study.tissue,
      ),
    ),
    gwas.flatMap((study) =>
      listTraits(study)
        .filter((trait) => trait !== getStudyName(study))
        .map((trait) => createEntry(buildStudyUrl(study, trait), trait, `in ${study.study_id}`)),
    ),
    tissues.map((row) => createEntry(buildStudyUrl(row), row.tissue, `in ${row.study_id}`)),
    genes
      .toSorted((a, b) => countNearbySignals(b) - countNearbySignals(a))
      .map((gene) =>
        createEntry(
          buildUrl("gene", gene.gene_id),
          gene.symbol,
          `gene, near ${formatCount(countNearbySignals(gene), "signal")}`,
          gene.gene_id,
        ),
      ),
  ].flat();
}
