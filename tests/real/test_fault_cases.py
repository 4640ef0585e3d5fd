"""Small inputs, from public bug reports and layouts, that once gave a wrong result or an error.

Each directory under faults/ has the command's arguments in case.json, and may have each variant's
signed z in expected.tsv. `CHECKS` asserts the result that case.json describes.
"""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import BedFiles, write_bed_files
from locusmith.store.reader import Store
from locusmith_orchestrator.cli.app import app

# The other cases need the panel only at the SORT1 locus.
GENOME_WIDE_CASES = (
    "mvp_rounded_interval",
    "paper_hits_table",
    "top_hits_unknown_build",
)
REGION_BP = (105_000_000, 115_000_000)
LEAD = "rs7528419"


@dataclass
class FaultCase:
    directory: Path
    arguments: list[str]
    output_directory: Path
    capture: pytest.CaptureFixture

    def run_command(self, *arguments):
        """Run the case's command in this process, or else `arguments`. Return standard output."""
        assert not app(list(map(str, arguments or self.arguments)), standalone_mode=False)
        return self.capture.readouterr().out

    def run_to_store(self, *extra_arguments):
        self.run_command(*self.arguments, *extra_arguments)
        return Store(str(self.output_directory))

    def read_variants(self, *arguments):
        return pd.read_table(io.StringIO(self.run_command(*arguments)))

    def get_option(self, flag):
        return self.arguments[self.arguments.index(flag) + 1]

    def assert_expected_z(self, variants, tolerance=0.02):
        expected = pd.read_table(self.directory / "expected.tsv")
        keys = [name for name in ("pos", "molecular_trait_id") if name in expected]
        rows = expected.merge(variants, on=keys, suffixes=("_expected", ""))
        assert len(rows) == len(expected)
        signs = np.where(rows["effect_allele"] == rows["effect_allele_expected"], 1, -1)
        np.testing.assert_allclose(signs * rows["z"], rows["z_expected"], tolerance, tolerance)


def read_sets(store):
    members = store.table("credible_sets").query("in_95").sort_values("rank")
    return [list(rsids) for _, rsids in members.groupby("signal_id")["rsid"]]


def read_top_genes(store):
    return store.table("gene_scores").query("rank == 1")["symbol"].tolist()


def check_z(case):
    case.assert_expected_z(case.read_variants())


def check_error(pattern):
    def check(case):
        with pytest.raises(InputError, match=pattern):
            case.run_command()

    return check


def check_sample_size(expected_n):
    def check(case):
        case.assert_expected_z(variants := case.read_variants())
        np.testing.assert_allclose(variants["n"], expected_n, rtol=0.01)

    return check


def check_one_signal(case):
    (members,) = read_sets(case.run_to_store())
    assert members[0] == LEAD


def check_no_signal(case):
    assert case.run_to_store().table("signals").empty


def check_carma_sets(case):
    store = case.run_to_store()
    assert store.table("signals")["rsid"].tolist() == [LEAD]
    assert len(store.table("credible_sets")) == 4
    assert store.table("studies")["set_aside_reasons"].item() == "in no set: 301"


def check_coding_variant(case):
    store = case.run_to_store()
    assert store.table("gene_scores").set_index("symbol").loc["GCKR", "coding_pip"] == 1


def check_finngen_directions(case):
    case.assert_expected_z(case.run_to_store().table("credible_sets"))


def check_gff3_genes(case):
    scores = case.run_to_store().table("gene_scores")
    assert {"SORT1", "PSRC1", "CELSR2"} <= set(scores["symbol"])
    assert scores["gene_id"].str.fullmatch(r"ENSG\d{11}").all()


def check_lifted_sets(case):
    assert {"SNCA", "LRRK2", "GBA1"} <= set(read_top_genes(case.run_to_store()))


def check_restarting_set_numbers(case):
    check_error("--column region=block")(case)
    store = case.run_to_store("--column", "region=block", "--study-build", "GRCh38")
    assert len(store.table("signals")) == 4


def check_npz_matrix(case):
    (members,) = read_sets(case.run_to_store())
    assert (members[0], len(members)) == (LEAD, 4)


def check_ctla4_gene_score(case):
    scores = case.run_to_store().table("gene_scores").query("symbol == 'CTLA4'")
    assert scores["eqtl_h4"].max() > 0.95


def check_ctla4_colocalisation(case):
    pairs = case.run_to_store().table("colocalisations")
    assert pairs.query("gene_id == 'ENSG00000163599'")["h4"].max() > 0.9


def check_qtl(case, trait=""):
    """The QTL has the expected z, and shares `trait`'s top signal with the GWAS."""
    reference = ("--ld", case.get_option("--ld"), "--build", "GRCh37", "--kind", "eqtl")
    case.assert_expected_z(case.read_variants("harmonise", case.get_option("--qtl"), *reference))
    pairs = case.run_to_store().table("colocalisations").sort_values("h4")
    pair = pairs[pairs["other_signal_id"].str.contains(trait)].iloc[-1]
    assert (pair["verdict"], pair["direction"]) == ("shared", "same")


def check_probes(case):
    check_qtl(case, "ILMN_0000001")


def check_minor_allele_slopes(case):
    """A refusal, or a pair without a direction, is also correct."""
    try:
        pairs = case.run_to_store().table("colocalisations")
    except InputError as error:
        assert re.search("minor", str(error))  # noqa: PT017
    else:
        assert "shared" in set(pairs["verdict"])
        assert "opposite" not in set(pairs["direction"])


def check_underflowed_p(case):
    assert read_sets(case.run_to_store()) == [[LEAD, "rs646776"]]


def check_rounded_intervals(case):
    members = {rsid for rsids in read_sets(case.run_to_store()) for rsid in rsids}
    assert {"rs11247723", "rs2934857", "rs10047215"} <= members


CHECKS = {
    "bgen_panel": check_one_signal,
    "carma_cs_zero": check_carma_sets,
    "coding_near_splice_site": check_coding_variant,
    "column_z_none": check_z,
    "finngen_early_susie_snp": check_finngen_directions,
    "gbmi": check_z,
    "gff3_genes": check_gff3_genes,
    "gmmat_score": check_z,
    "gmmat_wald_no_panel": check_z,
    "gwas_vcf_ns": check_sample_size(120_000),
    "hail_export": check_z,
    "harmonised_hazard_ratio": check_z,
    "imported_sets_study_build": check_lifted_sets,
    "imported_sets_unknown_build": check_error("--study-build|it is on GRCh37"),
    "metabrain_qtl": check_qtl,
    "mtag_output": check_z,
    "mvp_p_underflow_ci_cell": check_underflowed_p,
    "mvp_rounded_interval": check_rounded_intervals,
    "onek1k_a2": check_z,
    "paper_hits_table": check_z,
    "pgc3_neff_half": check_sample_size(117_498),
    "polyfun_npz_ld": check_npz_matrix,
    "qtl_gene_symbol": check_ctla4_gene_score,
    "qtl_swapped_count_columns": check_ctla4_colocalisation,
    "regenie_firth_wald": check_no_signal,
    "regenie_test_fail": check_no_signal,
    "set_numbers_restart": check_restarting_set_numbers,
    "smr_query_probes": check_probes,
    "spreadsheet_rounded_positions": check_error(r"line 3: .*1\.10E\+08 in column BP is rounded"),
    "tensorqtl_minor_allele_slope": check_minor_allele_slopes,
    "top_hits_unknown_build": check_error("--study-build"),
}


@pytest.fixture(scope="module")
def regional_panel(hapmap3_panel, tmp_path_factory):
    """The panel within REGION_BP of chromosome 1, which is much quicker to index."""
    bed, prefix = BedFiles(hapmap3_panel / "chr1.bed"), tmp_path_factory.mktemp("region") / "chr1"
    variants = bed.read_variants()
    variants = variants[variants["pos"].between(*REGION_BP)]
    write_bed_files(
        prefix, variants, bed.read_calls(variants.index.to_numpy()), bed.count_samples()
    )
    return prefix


@pytest.mark.parametrize("name", CHECKS)
def test_fault_case_gives_its_expected_result(
    name, fault_directory, data_directory, hapmap3_panel, regional_panel, tmp_path, capsys
):
    directory, output_directory = fault_directory / name, tmp_path / "store"
    panel = hapmap3_panel if name in GENOME_WIDE_CASES else regional_panel
    arguments = [
        argument.format(case=directory, data=data_directory, panel=panel, out=output_directory)
        for argument in json.loads((directory / "case.json").read_text())["args"]
    ]
    CHECKS[name](FaultCase(directory, arguments, output_directory, capsys))
