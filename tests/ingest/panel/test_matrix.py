"""Import of an LD matrix."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import BedFiles
from locusmith.genome.genotypes import unpack_calls
from locusmith.ingest.panel import matrix
from locusmith.methods.ld import standardise
from locusmith_orchestrator import run
from tests.support.panels import load_panel, make_random_panel, write_bed

VARIANTS, DOSAGES = make_random_panel(30, 200, ["7"])
R = standardise(DOSAGES) @ standardise(DOSAGES).T
ALL = slice(None)


def load_matrix(tmp_path, matrix, variants=VARIANTS, write=np.savetxt, name="r.ld", **options):
    write(tmp_path / name, matrix)
    variants.to_csv(tmp_path / "variants.csv", index=False)
    options = {"ld_variants": tmp_path / "variants.csv", "ld_n": 200} | options
    panel, index = load_panel(tmp_path / "store", tmp_path / name, **options)
    assert not panel.has_genotypes
    return panel.load_ld("7", index["panel_row"].to_numpy())


def write_triangle(path, matrix):
    rows = ("\t".join(map(str, row[: i + 1])) for i, row in enumerate(matrix))
    path.write_text("\n".join(rows))


def write_spreadsheet(path, matrix):
    pd.DataFrame(matrix).to_csv(path, sep=";", decimal=",", header=False, index=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("r.ld.gz", np.savetxt),
        ("r.csv", lambda path, matrix: np.savetxt(path, matrix, delimiter=",")),
        ("r.csv", write_spreadsheet),
        ("r.ld", write_triangle),
        ("r.ld", lambda path, matrix: np.savetxt(path, np.tril(matrix))),
        ("r.npy", np.save),
        ("r.ld.bin", lambda path, matrix: matrix.tofile(path)),
        ("r.ld.bin", lambda path, matrix: matrix.astype(float).tofile(path)),
    ],
)
def test_each_format_round_trips_in_any_variant_order(name, write, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "CHUNK_BYTES", 1000)
    order = np.random.default_rng(0).permutation(len(R))
    ld = load_matrix(tmp_path, R[np.ix_(order, order)], VARIANTS.iloc[order], write, name)
    np.testing.assert_allclose(ld.between(ALL, ALL), R, atol=1e-6)
    np.testing.assert_allclose(ld.between(order[:3], order[3:5]), R[order[:3]][:, order[3:5]], 1e-4)
    np.testing.assert_allclose(ld.multiply(np.ones(len(R))), R.sum(axis=1), atol=1e-5)


def test_minor_allele_signs_are_converted_to_effect_alleles(tmp_path):
    eaf = np.resize([0.2, 0.7, 0.9], len(R))
    signs = np.where(eaf > 0.5, -1, 1)
    ld = load_matrix(
        tmp_path, R * np.outer(signs, signs), VARIANTS.assign(eaf=eaf), ld_counts="minor"
    )
    np.testing.assert_allclose(ld.between(ALL, ALL), R, atol=1e-6)


def test_plink_variant_list_requires_ld_counts(tmp_path):
    bim = write_bed(tmp_path / "a", VARIANTS, DOSAGES).with_suffix(".bim")
    with pytest.raises(InputError, match="--keep-allele-order"):
        load_matrix(tmp_path, R, ld_variants=bim)
    with pytest.raises(InputError, match="eaf column"):
        load_matrix(tmp_path, R, ld_variants=bim, ld_counts="minor")
    assert load_matrix(tmp_path, R, ld_variants=bim, ld_counts="listed").n_samples == 200


def test_monomorphic_variant_is_excluded_and_counted(tmp_path, capsys):
    matrix = R.copy()
    matrix[0] = matrix[:, 0] = np.nan
    np.testing.assert_allclose(
        load_matrix(tmp_path, matrix).between(ALL, ALL), R[1:, 1:], atol=1e-6
    )
    assert "monomorphic: 1" in capsys.readouterr().err


def test_negative_eigenvalues_are_removed(tmp_path):
    genotypes = standardise(DOSAGES[:, :20])
    rounded = (genotypes @ genotypes.T).round(1)
    assert np.linalg.eigvalsh(rounded).min() < -0.05
    repaired = load_matrix(tmp_path, rounded).between(ALL, ALL)
    assert np.linalg.eigvalsh(repaired).min() > -1e-5
    np.testing.assert_allclose(repaired.diagonal(), 1, atol=1e-5)
    np.testing.assert_allclose(repaired, rounded, atol=0.08)


@pytest.mark.parametrize(
    ("matrix", "expected_message"),
    [
        (R**2, "contain r2"),
        (R / 2, "1 on the diagonal"),
        (R[1:, 1:], "29 by 29 numbers"),
        (R + np.triu(R, 1) / 2, "not symmetric"),
        (np.where(np.eye(30, k=3), np.nan, R), "missing correlations"),
        (np.sign(R), "positive semidefinite"),
    ],
)
def test_invalid_matrix_raises_input_error(matrix, expected_message, tmp_path):
    with pytest.raises(InputError, match=expected_message):
        load_matrix(tmp_path, matrix)


def test_matrix_and_genotypes_yield_same_pips(dataset_directory, tmp_path):
    causal_variant = pd.read_table(dataset_directory / "truth.tsv").iloc[0]
    files = BedFiles(dataset_directory / f"panel/chr{causal_variant['chrom']}.bed")
    variants = files.read_variants().query(f"abs(pos - {causal_variant['pos']}) < 600_000")
    dosages = unpack_calls(files.read_calls(variants.index.to_numpy()), files.count_samples())
    write_bed(tmp_path / "region", variants, dosages)
    np.save(tmp_path / "r.npy", standardise(dosages) @ standardise(dosages).T)
    study = pd.read_table(dataset_directory / "simulated_trait_1.tsv.gz")
    study[study["rsid"].isin(variants["rsid"])].to_csv(tmp_path / "study.csv", index=False)
    matrix = {"ld_variants": tmp_path / "region.bim", "ld_n": 500, "ld_counts": "listed"}
    common = {
        "gwas": tmp_path / "study.csv",
        "genes": dataset_directory / "genes.gtf",
        "build": "GRCh38",
    }
    expected = run(**common, ld=tmp_path / "region", out=tmp_path / "a").table("credible_sets")
    actual = run(**common, ld=tmp_path / "r.npy", **matrix, out=tmp_path / "b").table(
        "credible_sets"
    )
    assert causal_variant["rsid"] in set(actual["rsid"])
    pips = [sets.groupby("rsid")["pip"].max() for sets in (expected, actual)]
    assert pips[0].sub(pips[1], fill_value=0).abs().max() < 0.01
