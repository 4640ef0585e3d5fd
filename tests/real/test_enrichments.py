"""Tissue and gene-set enrichment on real traits."""

import numpy as np
import pandas as pd
import pytest

from locusmith_orchestrator import run
from locusmith_orchestrator.api import run_pops

EXPRESSION_FILE = "gene_features/gtex_v7_median_tpm_protein_coding.tsv.gz"
ANNOTATION_FILE = "genes/protein_coding.GRCh37.gtf.gz"
RANDOM_SET_COUNT = 8000


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """A shared directory, so that the features are imported once."""
    return tmp_path_factory.mktemp("enrichments")


@pytest.fixture(scope="module")
def random_sets_path(data_directory, output_directory):
    """Reactome's sets, each moved by a random number of genes along the genome.

    This keeps each set's size and its runs of neighbouring genes, and removes its biology.
    """
    gtf = pd.read_table(data_directory / ANNOTATION_FILE, comment="#", header=None, dtype={0: str})
    genes = gtf[gtf[2] == "gene"].sort_values([0, 3])[8]
    symbols = pd.Index(genes.str.extract(r'gene_name "([^"]+)"')[0].drop_duplicates())
    lines = pd.read_csv(
        data_directory / "gene_features/Reactome_2025.gmt.gz", sep="\0", header=None
    )
    sets = [symbols.get_indexer(line.split("\t")[1:]) for line in lines[0]]
    sets = [indices[indices >= 0] for indices in sets if np.sum(indices >= 0) >= 10]
    rng, path = np.random.default_rng(1), output_directory / "random.gmt"
    with path.open("w") as file:
        for number in range(RANDOM_SET_COUNT):
            indices = (sets[number % len(sets)] + rng.integers(len(symbols))) % len(symbols)
            print(f"set{number}", "random", *symbols[indices], sep="\t", file=file)
    return path


@pytest.mark.parametrize(
    ("prefix", "tissue"),
    [("ieu-b-35", "Liver"), ("ieu-b-40", "Brain"), ("Pardinas2018.SCZ", "Brain")],
    ids=["CRP", "BMI", "schizophrenia"],
)
def test_expected_tissue_leads_and_random_sets_are_calibrated(
    data_directory, output_directory, random_sets_path, prefix, tissue
):
    store = run_pops(
        data_directory / "magma_scores" / prefix,
        genes=data_directory / ANNOTATION_FILE,
        gene_ids=data_directory / "genes/entrez_to_ensembl.tsv.gz",
        features=[data_directory / EXPRESSION_FILE, random_sets_path],
        pops_p=1e-30,  # selects no feature, which skips the fit
        out=output_directory / "store",
    )
    enrichments = store.table("enrichments", studies=[prefix])
    best = enrichments.query("feature_kind == 'expression'").iloc[0]
    p = 10 ** -enrichments.query("source == 'random'")["neg_log10_p"]
    print(f"{best['feature']}, -log10 p {best['neg_log10_p']:.1f}")
    print(
        f"{len(p)} random sets: {np.mean(p < 0.05):.4f} at 0.05, {np.mean(p < 1e-3):.4f} at 0.001"
    )
    assert best["feature"].startswith(tissue)
    assert best["neg_log10_p"] > 2
    assert 0.04 <= np.mean(p < 0.05) <= 0.06


def test_credible_sets_alone_identify_tissues(data_directory, random_sets_path, tmp_path):
    sets = pd.read_table(data_directory / "credible_sets/ukb_susie.GRCh38.tsv.gz")
    expected_tissues = {"LDLC": "Liver", "CRP": "Liver", "CAD": "Artery"}
    sets[sets["trait"].isin(expected_tissues)].to_csv(tmp_path / "sets.tsv", sep="\t", index=False)
    store = run(
        tmp_path / "sets.tsv",
        build="GRCh38",
        genes=data_directory / "genes/protein_coding.GRCh38.gtf.gz",
        features=[data_directory / EXPRESSION_FILE, random_sets_path],
        out=tmp_path / "store",
    )
    enrichments = store.table("enrichments")
    best = enrichments.query("feature_kind == 'expression' and rank == 1").set_index("trait")
    p = 10 ** -enrichments.query("source == 'random'")["neg_log10_p"]
    print(best[["feature", "neg_log10_p"]])
    print(
        f"{len(p)} random sets: {np.mean(p < 0.05):.4f} at 0.05, {np.mean(p < 1e-3):.4f} at 0.001"
    )
    assert best["feature"].str.split().str[0].to_dict() == expected_tissues
    assert np.mean(p < 0.05) <= 0.06
