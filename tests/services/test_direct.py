"""Direct RPCs match the command line on the same data, and reject malformed requests."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.ld import standardise
from locusmith_orchestrator import run
from locusmith_services.frames import Services, panel_message, study_message
from locusmith_services.v1.finemap_pb2 import FinemapSettings
from locusmith_services.v1.genes_pb2 import Gene

VARIANT_COUNT, SAMPLE_COUNT, CAUSAL_INDEX = 300, 400, 120
GENES = [
    Gene(gene_id=f"G{i}", start=10**6 + 50_000 * i, end=1_040_000 + 50_000 * i) for i in range(6)
]


@pytest.fixture(scope="module")
def locus():
    """Variants, dosages whose LD decays with distance, and two traits with one causal variant."""
    rng = np.random.default_rng(1)
    haplotypes = rng.random((VARIANT_COUNT, 2 * SAMPLE_COUNT)) < 0.3
    for row in range(1, VARIANT_COUNT):
        haplotypes[row] = np.where(
            rng.random(2 * SAMPLE_COUNT) < 0.9, *haplotypes[row - 1 : row + 1]
        )
    dosages = haplotypes.reshape(VARIANT_COUNT, SAMPLE_COUNT, 2).sum(axis=2).astype(np.int8)
    pos = 10**6 + 1000 * np.arange(VARIANT_COUNT)
    variants = pd.DataFrame({"chrom": "3", "pos": pos, "effect_allele": "A", "other_allele": "G"})
    standardised = standardise(dosages).astype(float)
    traits = [
        variants.assign(
            beta=0.01
            * standardised
            @ (z * standardised[CAUSAL_INDEX] + rng.normal(size=SAMPLE_COUNT)),
            se=0.01,
        )
        for z in (9, -12)
    ]
    return variants, dosages, *traits


@pytest.fixture(scope="module")
def messages(locus):
    variants, dosages, gwas, qtl = locus
    return (
        study_message(gwas, n=20_000),
        study_message(qtl, n=20_000, kind="eqtl", qtl_gene="G2"),
        panel_message(variants, dosages, "GRCh38"),
    )


@pytest.fixture(scope="module")
def expected_store(locus, tmp_path_factory):
    variants, dosages, gwas, qtl = locus
    directory = tmp_path_factory.mktemp("direct")
    write_bed_files(
        directory / "panel", variants.assign(rsid="."), pack_dosages(dosages), SAMPLE_COUNT
    )
    gwas.to_parquet(directory / "study.parquet")
    qtl.to_parquet(directory / "other.parquet")
    (directory / "genes.gtf").write_text(
        "".join(
            f'3\t.\tgene\t{g.start}\t{g.end}\t.\t+\t.\tgene_id "{g.gene_id}"; '
            'gene_biotype "protein_coding";\n'
            for g in GENES
        )
    )
    (directory / "studies.yaml").write_text(
        "{ld: panel, genes: genes.gtf, build: GRCh38, studies: [{file: study.parquet, n: 20000},"
        " {file: other.parquet, n: 20000, kind: eqtl, qtl_gene: G2}]}"
    )
    return run(config=directory / "studies.yaml", out=directory / "store")


@pytest.fixture(scope="module")
def services(server):
    return Services(server.address)


def test_finemap_matches_run_on_files(services, messages, expected_store):
    tables = services.finemap(messages[0], messages[2])
    for name in ("loci", "signals", "credible_sets"):
        pd.testing.assert_frame_equal(tables[name], expected_store.table(name, studies=["study"]))
    assert tables["signals"]["pos"].tolist() == [10**6 + 1000 * CAUSAL_INDEX]


def test_finemap_is_invariant_to_allele_and_row_order(services, locus, messages):
    swapped = locus[2].assign(effect_allele="G", other_allele="A", beta=-locus[2]["beta"])
    mixed = pd.concat([swapped[::2], locus[2][1::2]])
    actual = services.finemap(study_message(mixed, n=20_000), messages[2])
    expected = services.finemap(messages[0], messages[2])
    pd.testing.assert_frame_equal(actual["credible_sets"], expected["credible_sets"])


def test_finemap_accepts_ld_matrix_instead_of_dosages(services, locus, messages):
    matrix = copy.deepcopy(messages[2])
    matrix.dosages = b""
    matrix.r.extend(np.corrcoef(locus[1]).ravel())
    actual, expected = (
        services.finemap(messages[0], panel, FinemapSettings(in_sample_ld=True))["credible_sets"]
        for panel in (matrix, messages[2])
    )
    np.testing.assert_allclose(actual["posterior"], expected["posterior"], atol=1e-4)


def test_colocalise_matches_run_on_files(services, messages, expected_store):
    pairs = services.colocalise(*messages)["colocalisations"]
    # The request has no gene annotation, and therefore no symbols.
    expected = expected_store.table("colocalisations").drop(columns="symbol")
    pd.testing.assert_frame_equal(pairs.drop(columns="symbol"), expected)
    assert pairs[["verdict", "direction"]].to_numpy().tolist() == [["shared", "opposite"]]


def test_gene_test_matches_run_on_files(services, messages, expected_store):
    actual = services.test_genes(messages[0], messages[2], GENES[::-1])["gene_tests"]
    columns = ["gene_id", "n_variants", "z"]
    pd.testing.assert_frame_equal(actual[columns], expected_store.table("gene_tests")[columns])
    assert actual.loc[actual["z"].idxmax(), "gene_id"] == "G2"


def test_lookup_matches_store_tables(services, recorded_requests):
    actual = services.lookup(study="simulated_trait_1")
    for name in ("signals", "gene_scores", "targets"):
        expected = recorded_requests[0].table(name, studies=["simulated_trait_1"])
        pd.testing.assert_frame_equal(actual[name], expected)


@given(
    st.sampled_from(["beta", "se"]),
    st.integers(0, VARIANT_COUNT - 1),
    st.sampled_from([np.nan, np.inf, -np.inf]),
)
def test_finemap_rejects_non_finite_values(services, messages, field, row, value):
    study = copy.deepcopy(messages[0])
    getattr(study, field)[row] = value
    with pytest.raises(InputError, match=f"study.{field}"):
        services.finemap(study, messages[2])


@given(st.sampled_from(["beta", "se", "pos", "effect_allele"]), st.integers(1, VARIANT_COUNT - 1))
def test_finemap_rejects_unequal_list_lengths(services, messages, field, length):
    study = copy.deepcopy(messages[0])
    del getattr(study if hasattr(study, field) else study.variants, field)[length:]
    with pytest.raises(InputError, match="each"):
        services.finemap(study, messages[2])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("people", 0),
        ("people", 2**32 - 1),
        ("dosages", b"\4" * VARIANT_COUNT * SAMPLE_COUNT),
        ("build", "../x"),
    ],
    ids=["no samples", "too many samples", "dosage", "build"],
)
def test_finemap_rejects_malformed_panel(services, messages, field, value):
    panel = copy.deepcopy(messages[2])
    setattr(panel, field, value)
    with pytest.raises(InputError, match=": panel"):
        services.finemap(messages[0], panel)


def test_error_names_request_field_instead_of_temporary_file(services, locus, messages):
    non_overlapping = study_message(locus[2].assign(pos=locus[2]["pos"] + 10**7), n=20_000)
    with pytest.raises(InputError, match=r"\d: study: .*panel"):
        services.finemap(non_overlapping, messages[2])
