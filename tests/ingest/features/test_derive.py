"""`features build`, on simulated cells of three types."""

import gzip
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.io import mmwrite

from locusmith.errors import InputError
from locusmith.formats.genes.expression import read_expression
from locusmith.ingest.features.sources import SourceReader
from locusmith.settings.genes import ExpressionSettings
from tests.support.cli import run_cli
from tests.support.genes import simulate_annotation, write_gtf

if not find_spec("scanpy"):
    pytest.skip("the single-cell extra is not installed", allow_module_level=True)

from anndata import AnnData

from locusmith.ingest.features.derive import build_features

GENES = simulate_annotation(2, 100)
RNG = np.random.default_rng(0)
TYPES = pd.Series(np.repeat(["B", "NK", "T"], 50), [f"cell{k}" for k in range(150)], name="type")
# Each type has 15 markers; the annotation's last 20 genes were not measured.
MARKERS = pd.Series(np.repeat(["B", "NK", "T", ""], [15, 15, 15, 135]), GENES["gene_id"][:180])
RATES = np.where(TYPES.to_numpy()[:, None] == MARKERS.to_numpy(), 12, RNG.uniform(0.1, 0.6, 180))
COUNTS = pd.DataFrame(RNG.poisson(RATES), TYPES.index, GENES["symbol"][:180].array)


def build_test_features(path, clusters=None):
    settings = ExpressionSettings(variable_genes=100, components=6)
    table, description = build_features(path, "d", GENES, None, clusters, settings)
    return table.set_index("ENSGID"), description


@pytest.fixture(scope="module")
def labelled_features(tmp_path_factory):
    path = tmp_path_factory.mktemp("cells") / "cells.csv"
    COUNTS.assign(type=TYPES).to_csv(path)
    return build_test_features(path, "type")[0]


def test_build_features_matches_definitions(labelled_features):
    totals = COUNTS.sum(axis=1)
    retained_counts = COUNTS[totals.between(*totals.quantile([0.05, 0.95], "nearest"))]
    logs = np.log1p(1e6 * retained_counts.div(retained_counts.sum(axis=1), axis=0)).to_numpy()
    scaled, subset, actual = (
        stats.zscore(logs),
        TYPES[retained_counts.index] == "NK",
        labelled_features[:180],
    )
    welch = stats.ttest_ind(logs[subset], logs[~subset], equal_var=False)
    change = np.log2(np.expm1(logs[subset].mean(axis=0)) / np.expm1(logs[~subset].mean(axis=0)))
    significant = stats.false_discovery_control(welch.pvalue) < 0.05
    np.testing.assert_allclose(actual["d.NK.t"], welch.statistic, atol=1e-3)
    np.testing.assert_allclose(actual["d.NK.mean"], scaled[subset].mean(axis=0), atol=1e-4)
    np.testing.assert_array_equal(actual["d.NK.up"], significant & (change > 2))
    np.testing.assert_array_equal(actual["d.NK.down"], significant & (change < -2))
    assert actual["d.NK.up"][MARKERS == "NK"].all()


def test_build_features_returns_singular_vectors_as_loadings(tmp_path):
    logs = np.log1p(COUNTS)
    logs.assign(type=TYPES).to_csv(tmp_path / "logs.csv")
    table, description = build_features(
        tmp_path / "logs.csv", "d", GENES, None, "type", ExpressionSettings(components=2)
    )
    assert "150 of 150 samples and 180 genes, read as logarithms" in description
    scaled, table = stats.zscore(logs.to_numpy()), table[:180]
    subset = scaled[TYPES == "T"] - scaled[TYPES == "T"].mean(axis=0)
    for name, values in {"d.pc1": scaled, "d.T.pc1": subset}.items():
        assert abs(np.corrcoef(table[name], np.linalg.svd(values).Vh[0])[0, 1]) > 0.99
    # Independent components span the same space as the principal ones.
    loadings = table[["d.pc1", "d.pc2", "d.ic1", "d.ic2"]]
    assert np.linalg.matrix_rank(loadings, rtol=1e-4) == 2
    assert np.linalg.matrix_rank(loadings.iloc[:, 2:], rtol=1e-4) == 2


def test_build_features_clusters_cell_types(tmp_path):
    COUNTS.to_csv(tmp_path / "cells.csv")
    table, description = build_test_features(tmp_path / "cells.csv")
    up = table[:180].filter(like=".up")
    fractions = up.groupby(MARKERS).mean().drop("")
    assert (fractions.max() > 0.9).all()
    assert set(fractions.idxmax()) == {"B", "NK", "T"}
    assert "clusters inferred" in description


def write_h5ad(path):
    """Write a processed data set: scaled values in X and raw counts in a layer."""
    counts = sparse.csr_matrix(COUNTS.to_numpy(np.float32))
    data = AnnData(-counts.toarray(), layers={"counts": counts})
    # anndata 0.12 cannot write pandas 3's strings.
    data.obs_names = TYPES.index.astype(object)
    data.var_names = pd.Index(map(str, range(180)), dtype=object)
    data.var["symbol"] = pd.Series(list(COUNTS), data.var_names, object)
    data.write_h5ad(path)


def write_10x(directory):
    directory.mkdir()
    with gzip.open(directory / "matrix.mtx.gz", "wb") as file:
        mmwrite(file, sparse.coo_array(COUNTS.T))
    genes = GENES[["gene_id", "symbol"]][:180].assign(kind="Gene Expression")
    genes.to_csv(directory / "features.tsv.gz", sep="\t", header=False, index=False)
    TYPES.index.to_series().to_csv(directory / "barcodes.tsv.gz", header=False, index=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("r.txt", lambda path: COUNTS.T.to_csv(path, sep=" ", index_label=False)),
        ("featurecounts.tsv", lambda path: COUNTS.T.assign(Length=900).to_csv(path, sep="\t")),
        ("cells.h5ad", write_h5ad),
        ("10x", write_10x),
    ],
)
def test_build_features_is_independent_of_file_format(labelled_features, tmp_path, name, write):
    write(tmp_path / name)
    TYPES[::-1].to_csv(tmp_path / "types.csv")
    table, _ = build_test_features(tmp_path / name, str(tmp_path / "types.csv"))
    pd.testing.assert_frame_equal(table, labelled_features)


@pytest.mark.parametrize(
    "rows",
    [COUNTS, COUNTS.assign(cell=TYPES.index), COUNTS.T.reset_index().iloc[:, ::-1]],
    ids=["unnamed cells", "cells last", "genes last"],
)
def test_read_expression_keeps_first_count_column(tmp_path, rows):
    rows.to_csv(tmp_path / "cells.csv", index=False)
    matrix = read_expression(tmp_path / "cells.csv", lambda names: names.isin(COUNTS).sum(), None)
    assert matrix.values.shape == COUNTS.shape
    assert matrix.values.sum() == COUNTS.to_numpy().sum()


@pytest.mark.parametrize("genes_as_rows", [False, True])
@pytest.mark.parametrize(
    "summary_rows",
    [
        {"Total": COUNTS.sum()},
        {"Summe": COUNTS.sum(), "MEAN:": COUNTS.mean().round(1), "Max": COUNTS.max()},
        {"Grand Total": COUNTS[:99].sum()},
    ],
    ids=["total", "several", "outdated"],
)
def test_build_features_ignores_spreadsheet_totals(
    labelled_features, tmp_path, summary_rows, genes_as_rows
):
    rows = pd.concat([COUNTS, pd.DataFrame(summary_rows).T])
    (rows.T if genes_as_rows else rows).to_csv(tmp_path / "cells.csv")
    pd.Series(TYPES, rows.index).fillna("T").to_csv(tmp_path / "types.csv")
    table, _ = build_test_features(tmp_path / "cells.csv", str(tmp_path / "types.csv"))
    pd.testing.assert_frame_equal(table, labelled_features)


@pytest.mark.parametrize(
    "rows",
    [
        pd.concat([COUNTS, COUNTS.sum().to_frame().T]),
        COUNTS.assign(cell=TYPES.index, fraction=["total", *["nuclear"] * 149]),
        COUNTS.assign(fraction=["total", "nuclear"] * 75),
    ],
    ids=["an unnamed total", "a named sample", "a kind of sample"],
)
def test_read_expression_distinguishes_totals_from_total_rna_samples(tmp_path, rows):
    rows.to_csv(tmp_path / "cells.csv", index=False)
    matrix = read_expression(tmp_path / "cells.csv", lambda names: names.isin(COUNTS).sum(), None)
    np.testing.assert_array_equal(matrix.values.toarray(), COUNTS)


def test_build_features_skips_t_tests_for_single_sample_clusters(tmp_path):
    levels = COUNTS[::25] + 0.5
    (100 * levels).assign(tissue=range(6)).to_csv(tmp_path / "bulk.csv")
    table, _ = build_test_features(tmp_path / "bulk.csv", "tissue")
    assert [name for name in table if name.startswith("d.0.")] == ["d.0.mean"]


@pytest.mark.parametrize(
    ("rows", "clusters", "message"),
    [
        (COUNTS - 1, None, "negative"),
        (COUNTS.mask(COUNTS == 7), None, "missing"),
        (COUNTS.assign(Gene7="1.5 TPM"), None, "line 2: '1.5 TPM' in column Gene7"),
        (COUNTS[:2], None, "features need 3"),
        (COUNTS * 0, None, "features need 3"),
        (COUNTS.add_prefix("mouse"), None, "--gene-ids"),
        (COUNTS.assign(type=TYPES), "kind", "Metadata columns: type"),
        (COUNTS.assign(type=TYPES[:5]), "type", "labels only 5 of 150"),
    ],
)
def test_build_features_rejects_invalid_matrix(tmp_path, rows, clusters, message):
    rows.to_csv(tmp_path / "cells.csv")
    with pytest.raises(InputError, match=message):
        build_test_features(tmp_path / "cells.csv", clusters)


def test_features_command_writes_readable_feature_table(labelled_features, tmp_path):
    matrix, out, gtf = tmp_path / "cells.csv", tmp_path / "d.tsv.gz", write_gtf(tmp_path, GENES)
    COUNTS.assign(type=TYPES).to_csv(matrix)
    options = {"genes": gtf, "clusters": "type", "components": 6, "variable_genes": 100}
    run_cli("features", "build", matrix, out=out, **options)
    assert pd.read_table(out)["d.control"].tolist() == [1] * 180 + [0] * 20
    source = SourceReader([out], GENES, None).read()
    assert source.covered.tolist() == list(range(180))
    assert sorted(name for names, _ in source.chunks for name in names) == sorted(labelled_features)
