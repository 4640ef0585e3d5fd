"""End-to-end runs on real studies with established causal genes."""

from locusmith_orchestrator import run


def get_top_genes(store):
    return set(store.table("gene_scores").query("rank == 1")["symbol"])


def test_run_recovers_coronary_genes_without_n_or_frequencies(
    data_directory, hapmap3_panel, tmp_path
):
    store = run(
        data_directory / "cases/cad_genomewide/gwas_CAD.GRCh37.tsv.gz",
        ld=hapmap3_panel,
        genes=data_directory / "genes/protein_coding.GRCh37.gtf.gz",
        build="GRCh37",
        out=tmp_path,
    )
    loci = store.table("loci")
    assert len(loci) == 34
    assert set(store.table("signals")["locus_id"]) == set(loci["locus_id"])
    expected_genes = {"APOB", "LPL", "IL6R", "ZC3HC1", "SH2B3", "PHACTR1", "COL4A2", "FLT1"}
    assert len(expected_genes & get_top_genes(store)) >= 6
    assert {"ADAMTS7", "PLPP3"} <= get_top_genes(store)
    confident_genes = set(store.table("gene_scores").query("probability > 0.5")["symbol"])
    assert confident_genes.isdisjoint({"CHRNB4", "MORF4L1", "KANK2", "SLC2A12", "CYP46A1"})


def test_run_recovers_ctla4_in_rheumatoid_arthritis(data_directory, tmp_path):
    case = data_directory / "cases/ctla4_rheumatoid_arthritis"
    store = run(
        case / "gwas_RA.GRCh38.tsv.gz",
        qtl=case / "eqtl_OneK1K_CD4naive_CTLA4.GRCh38.tsv.gz",
        ld=case / "ref_1kg_eur_dense.GRCh38",
        genes=data_directory / "genes/protein_coding.GRCh38.gtf.gz",
        build="GRCh38",
        study_id="arthritis",
        out=tmp_path,
    )
    assert store.table("signals", studies=["arthritis"])["rsid"].tolist() == ["rs3087243"]
    assert store.table("colocalisations")["h4"].max() > 0.9
    assert get_top_genes(store) == {"CTLA4"}
