"""Gene sets, interactions, tables and munged matrices, in common file layouts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from locusmith.errors import InputError
from locusmith.ingest.features.sources import SourceReader, list_source_files
from locusmith.reference.gene_ids import read_aliases, to_gene_ids
from tests.support.genes import simulate_annotation

GENES = simulate_annotation().assign(entrez_id=lambda genes: (genes.index + 1).astype(str))
SYMBOLS = GENES["symbol"]
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    RNG.standard_normal((300, 3)).round(3), SYMBOLS[:300], ["liver", "lung", "skin"]
).sample(frac=1, random_state=0)


def read_source(path):
    """Return the (genes, features) frame and the FeatureSource."""
    (files,) = list_source_files(path)
    source = SourceReader(files, GENES, None).read()
    parts = [pd.DataFrame(chunk.dense().T, SYMBOLS, names) for names, chunk in source.chunks]
    return pd.concat(parts, axis=1), source


def read_source_text(tmp_path, text, name="source.txt"):
    (tmp_path / name).write_text(text)
    return read_source(tmp_path / name)


def standardise_columns(values):
    return (values - values.mean()) / values.std(ddof=0)


@pytest.mark.parametrize(
    "line",
    [
        lambda name, genes: "\t".join([name, "https://example.org", *genes]),
        lambda name, genes: "\t".join([name, *genes]),
        lambda name, genes: ",".join([name, "", *genes.str.upper(), "", ""]),
        lambda name, genes: "\t".join([name, "", *(genes + ",1.0"), "unknown", genes.iloc[0]]),
    ],
    ids=["described", "bare", "spreadsheet", "weighted"],
)
def test_source_reader_converts_gene_sets_to_standardised_indicators(tmp_path, line):
    sets = {"a b": SYMBOLS[:8], "c": SYMBOLS[5:30], "too small": SYMBOLS[40:44]}
    features, source = read_source_text(
        tmp_path, "\n".join(map(line, sets, sets.values(), strict=True)), "sets.gmt"
    )
    assert list(features) == ["a b", "c", "sets.control"]
    assert source.covered.tolist() == list(range(30))
    np.testing.assert_allclose(
        features["c"], standardise_columns(SYMBOLS.isin(sets["c"])), atol=1e-5
    )


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(sep="\t"),
        TABLE.to_csv(sep=";", decimal=","),
        TABLE.rename_axis(None).to_csv(),
        TABLE.to_csv(sep=" ", index_label=False),
        TABLE.reset_index().set_axis(range(1, 301)).to_csv(),
        "#1.2\n300\t3\n" + TABLE.assign(note="text").to_csv(sep="\t"),
        GENES.merge(TABLE.reset_index()).to_csv(index=False),
        TABLE.rename(GENES.set_index("symbol")["entrez_id"]).to_csv(),
        TABLE.rename(GENES.set_index("symbol")["gene_id"] + ".7").to_csv(),
        TABLE.stack().rename_axis(["gene", "tissue"]).rename("level").to_csv(),
        TABLE.assign(chr=1, start=2, gene=TABLE.index).to_csv(index=False),
        TABLE.reindex(SYMBOLS).assign(constant=np.nan).to_csv(),
        pd.concat([TABLE, TABLE.agg(["sum", "mean"])]).to_csv(),
    ],
    ids=[
        *("tsv", "semicolons", "pandas", "write.table", "row numbers", "gct", "positions"),
        *("entrez", "versions", "long", "genes last", "empty rows", "totals"),
    ],
)
def test_source_reader_accepts_table_layouts(tmp_path, text):
    features, source = read_source_text(tmp_path, text)
    assert list(features) == [*TABLE, "source.control"]
    assert source.covered.tolist() == list(range(300))
    expected = standardise_columns(TABLE).reindex(SYMBOLS, fill_value=0)
    np.testing.assert_allclose(features[list(TABLE)], expected, atol=1e-5)


@pytest.mark.parametrize("line", ["{}\t1\tAa\tMGI:1\t{}\t", "{}\t  1\t9\tyes\tAa\t  MGI:1\t  {}\t"])
def test_source_reader_builds_set_per_mgi_phenotype(tmp_path, line):
    terms = ["MP:0000001, MP:0000002"] * 6 + ["MP:0000002"] * 3 + [""]
    features, _ = read_source_text(
        tmp_path, "\n".join(map(line.format, SYMBOLS, terms, strict=False)), "mgi.rpt"
    )
    assert (features > 0).sum().to_dict() == {
        "mouse phenotype MP:0000001": 6,
        "mouse phenotype MP:0000002": 9,
        "mgi.control": 9,
    }


def test_source_reader_prefers_ids_to_outdated_symbols(tmp_path):
    rows = TABLE.reset_index().merge(GENES[["symbol", "gene_id"]])
    rows.loc[::10, "symbol"] += "_OLD"
    _, source = read_source_text(tmp_path, rows.to_csv(index=False))
    assert source.covered.tolist() == list(range(300))


def test_source_reader_converts_expression_to_specificity_and_mean(tmp_path):
    levels = np.exp(2 * TABLE)
    features, _ = read_source_text(tmp_path, levels.to_csv())
    logs = np.log2(1 + levels)
    expected = logs.sub(logs.mean(axis=1), axis=0).assign(mean=logs.mean(axis=1))
    np.testing.assert_allclose(
        features.loc[TABLE.index].iloc[:, :4], standardise_columns(expected), atol=1e-5
    )


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("ids", ["symbol", "entrez_id"])
def test_source_reader_builds_partner_sets_with_downweighted_hubs(tmp_path, header, ids):
    edges = [(0, gene) for gene in range(1, 201)] + [(gene, 1) for gene in range(1, 8)] + [(2, 0)]
    rows = pd.DataFrame(GENES[ids].to_numpy()[edges], columns=["a", "b"]).assign(score=0.9)
    features, _ = read_source_text(tmp_path, rows.to_csv(index=False, header=header))
    assert list(features) == ["partners of Gene0", "partners of Gene1", "source.control"]
    partners = features["partners of Gene1"] - features["partners of Gene1"].min()
    np.testing.assert_allclose(partners[:9] / partners.max(), [0.1, 0, *[1] * 6, 0], atol=1e-6)


def test_source_reader_accepts_open_targets_interactions(tmp_path):
    first = {"source": "string", "targetA": GENES["gene_id"][0], "intA": "P1", "role": "bait"}
    rows = pd.DataFrame(first | {"targetB": GENES["gene_id"][1:7]})
    rows.assign(species=[{"taxon_id": 9606}] * 6, scoring=0.9).to_parquet(tmp_path / "a.parquet")
    features, source = read_source(tmp_path / "a.parquet")
    assert list(features) == ["partners of Gene0", "a.control"]
    assert source.covered.tolist() == list(range(1, 7))


def test_source_reader_preserves_munged_values_and_sparsity(tmp_path):
    table = standardise_columns(TABLE.assign(skin=TABLE["skin"] > 2))
    (tmp_path / "m.rows.txt").write_text("\n".join(table.index))
    for number, names in enumerate([["liver"], ["lung", "skin"]]):
        (tmp_path / f"m.cols.{number}.txt").write_text("\n".join(names))
        np.save(tmp_path / f"m.mat.{number}.npy", table[names].to_numpy())
    for path in (tmp_path / "m", tmp_path / "m.mat.1.npy", tmp_path):
        np.testing.assert_allclose(
            read_source(path)[0].loc[table.index, list(table)], table, atol=1e-5
        )
    chunks = SourceReader(list_source_files(tmp_path)[0], GENES, None).read().chunks
    assert [n[0] for n, chunk in chunks if sparse.issparse(chunk.blocks[0])] == [
        "skin",
        "m.control",
    ]
    (tmp_path / "m.cols.0.txt").write_text("one\ntoo many")
    with pytest.raises(InputError, match="expected numbers of shape"):
        read_source(tmp_path / "m")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", TABLE.rename(lambda name: f"mouse{name}").to_csv(), "--gene-ids"),
        ("a.gmt", "set\t\tA\tB\n", "--gene-ids"),
        ("a.gmt", "set\t\tGene1\tGene2\n", "has 5 genes"),
        ("a.rpt", "Aa<tm1>/Aa<tm1>\tAa<tm1>\t129\tMP:0000001\n", "HMD_HumanPhenotype.rpt"),
        ("a.tsv", TABLE.to_csv(header=False), "not a feature file"),
        ("a.tsv", "\n".join(SYMBOLS), "not a feature file"),
        ("a.tsv", TABLE.to_csv() + "Gene399,1,high,1\n", "line 302: 'high' in column lung"),
        ("a.tsv", TABLE.to_csv() + "Gene399,1,inf,1\n", "lung contains an infinite"),
        ("a.tsv", TABLE.assign(fraction="12%").to_csv(), "'12%' in column fraction"),
        ("a.tsv", pd.concat([TABLE, -TABLE]).to_csv(), "several rows each"),
        ("a.tsv", (TABLE * 0).to_csv(), "varies"),
    ],
    ids=lambda value: value[:16],
)
def test_source_reader_rejects_invalid_file(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_source_text(tmp_path, text, name)


def test_gene_id_lookup_prefers_current_names_and_drops_ambiguous_synonyms(tmp_path):
    ids = GENES["gene_id"]
    path = tmp_path / "ids.tsv"
    path.write_text(f"id\tsynonyms\n{ids[0]}\tOLD|BOTH|Gene1\n{ids[1]}\tBOTH\n")
    gene_ids = to_gene_ids(
        pd.Series(["old", "BOTH", "GENE1", "3.0"]), GENES, read_aliases(path, GENES)
    )
    assert gene_ids.fillna("").tolist() == [ids[0], "", ids[1], ids[2]]


def test_source_reader_embeds_large_network_by_weighted_modules(tmp_path):
    genes, rng = simulate_annotation(15), np.random.default_rng(0)
    module_links = [(a, b) for a in range(1200) for b in range(a - a % 6, a)]
    edges = np.vstack([module_links, module_links[:50], rng.integers(0, 1200, (20_000, 2))])
    scores = np.where(np.arange(len(edges)) < len(module_links), 900, 200)
    rows = pd.DataFrame(genes["symbol"].to_numpy()[edges], columns=["a", "b"])
    rows.assign(combined_score=scores).to_csv(tmp_path / "links.csv", index=False)
    source = SourceReader([tmp_path / "links.csv"], genes, None).read()
    names, features = next(iter(source.chunks))
    assert (len(names), len(source.covered)) == (192, 1200)
    nearest = (np.corrcoef(features.dense().T) - 2 * np.eye(1200)).argmax(axis=1)
    assert np.mean(nearest // 6 == np.arange(1200) // 6) > 0.99
    rows.assign(combined_score=0.2).to_csv(tmp_path / "links.csv", index=False)
    with pytest.raises(InputError, match=r"no link has a combined_score above 0\.4"):
        SourceReader([tmp_path / "links.csv"], genes, None).read()
