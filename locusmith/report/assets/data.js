// Loads each data file with a script tag on first use. data/serialise.py writes them.

const fileIndex = JSON.parse(document.getElementById("file-index").textContent);
const promisesByName = new Map();
const resolversByName = new Map();

const decodeBase64 = (text) => {
  const binary = atob(text);
  const array = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) array[index] = binary.charCodeAt(index);
  return array.buffer;
};

/** Converts {name: values} to an array of row objects. NaN becomes null. */
function convertColumnsToRows(columns) {
  const entries = Object.entries(columns);
  return Array.from(entries[0]?.[1] ?? [], (_, index) => {
    const row = {};
    for (const [name, values] of entries)
      row[name] = Number.isNaN(values[index]) ? null : values[index];
    return row;
  });
}

const decoders = {
  table: convertColumnsToRows,
  int32: (text) => new Int32Array(decodeBase64(text)),
  float32: (text) => new Float32Array(decodeBase64(text)),
};

window.receiveData = (name, decode) => resolversByName.get(name)(decode(decoders));

function loadDataFile(name) {
  if (!promisesByName.has(name)) promisesByName.set(name, requestDataFile(name));
  return promisesByName.get(name);
}

const requestDataFile = (name) =>
  new Promise((resolve, reject) => {
    resolversByName.set(name, resolve);
    const script = document.createElement("script");
    script.src = `data/${name}.js`;
    // A complete file calls receiveData before either event, which makes this rejection a no-op.
    script.onload = script.onerror = () =>
      reject(
        new Error(
          "Part of this report is missing. If a run has just ended, reload the page. " +
            "If the report was copied, copy its entire directory, including data/.",
        ),
      );
    document.head.append(script);
  });

export const loadOverview = () => loadDataFile(fileIndex.overview);
export const loadSearchIndex = () => loadDataFile(fileIndex.search);
export const loadAssociation = (study) =>
  loadDataFile(fileIndex.studies[study.file_index].association);
export const loadGeneResults = (study) => loadDataFile(fileIndex.studies[study.file_index].genes);
export const loadTargets = (study) => loadDataFile(fileIndex.studies[study.file_index].targets);
export const loadHits = (study) => loadDataFile(fileIndex.studies[study.file_index].hits);
export const loadQtlGenes = (study) => loadDataFile(fileIndex.qtlGenes[study.qtl_file_index]);
export const loadSharedQtls = () => loadDataFile(fileIndex.sharedQtls);
export const loadGeneEvidence = async (chrom) =>
  chrom in fileIndex.geneEvidence ? loadDataFile(fileIndex.geneEvidence[chrom]) : {};
export const loadChromosome = (study, chrom) =>
  loadDataFile(fileIndex.studies[study.file_index].chromosomes[chrom]);
