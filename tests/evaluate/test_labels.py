"""Labels for a store of credible sets that is small enough to verify manually."""

import json

import pytest

from locusmith.errors import InputError
from locusmith.evaluate.analyses.credible_sets import evaluate_credible_sets
from locusmith.evaluate.analyses.labels import assign_labels
from locusmith.settings.evaluate import Confidence, IdMappingSettings, LabelSources
from locusmith_orchestrator import run
from tests.support.cli import run_cli

GENE_STARTS = {"A": 1_000_000, "B": 1_200_000, "C": 1_400_000, "D": 5_000_000, "E": 5_100_000}
# ldl's first set and cad's share a variant. ldl's third is in the coding sequence of D.
CREDIBLE_SETS_CSV = """trait,set,chrom,pos,rsid,ea,nea,pip
ldl,s1,1,990000,rs1,A,G,0.7
ldl,s1,1,991000,rs2,A,G,0.3
cad,s2,1,991000,rs2,A,G,0.9
cad,s2,1,992000,rs3,A,G,0.1
ldl,s3,1,5000100,rs4,A,G,1
ldl,s4,1,5090000,rs5,A,G,1
cad,s5,1,5080000,rs6,A,G,1
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sets")
    lines = [
        f'1\tx\t{kind}\t{start}\t{start + 899}\t.\t+\t0\tgene_id "ID{name}"; gene_name "{name}"; '
        f'transcript_id "T{name}";\n'
        for name, start in GENE_STARTS.items()
        for kind in ("gene", "exon", "CDS")
    ]
    (directory / "genes.gtf").write_text("".join(lines))
    (directory / "sets.csv").write_text(CREDIBLE_SETS_CSV)
    (directory / "traits.csv").write_text(
        "trait,trait_ids\nLDL,EFO:0004611\ncad,EFO_0001645;D009203\n"
    )
    run(
        directory / "sets.csv",
        genes=directory / "genes.gtf",
        build="GRCh38",
        study_build="GRCh38",
        out=directory / "store",
    )
    return directory


@pytest.fixture
def label_signals(directory, tmp_path):
    """Label from file contents. Return each set's genes (positives in capitals) and statuses."""

    def run_labels(**settings):
        for name in settings.keys() & {"gold_standards", "drugs", "interactions"}:
            (path := tmp_path / name).write_text(settings[name])
            settings[name] = (path,) if name == "gold_standards" else path
        result = assign_labels(
            directory / "store",
            LabelSources(**settings),
            IdMappingSettings(traits=directory / "traits.csv"),
        )
        rows = result.tables["labelled"].sort_values("symbol")
        letters = rows["symbol"].where(rows["label"] == 1, rows["symbol"].str.lower())
        status_counts = result.table[result.table["labels"] > 0].set_index("fate")["labels"]
        return letters.groupby(rows["signal_id"].str[-2:]).sum().to_dict(), status_counts.to_dict()

    return run_labels


def make_open_targets_record(gene, pos, confidence, ontology):
    return {
        "gold_standard_info": {"gene_id": gene, "highest_confidence": confidence},
        "sentinel_variant": {"locus_GRCh38": {"chromosome": "1", "position": pos}},
        "trait_info": {"ontology": ontology},
    }


RECORDS = [
    make_open_targets_record("IDA", 991000, "Medium", ["EFO_0004611"]),
    make_open_targets_record("IDA", 992000, "High", ["HP_1", "EFO_0001645"]),
    make_open_targets_record("IDB", 992000, "Low", ["EFO_0001645"]),
    make_open_targets_record("IDD", 992000, "High", ["EFO_0001645"]),
    make_open_targets_record("IDA", 5, "High", ["EFO_0001645"]),
    make_open_targets_record("IDA", 991000, "High", ["EFO_1"]),
    make_open_targets_record("IDZ", 991000, "High", ["EFO_0001645"]),
]


@pytest.mark.parametrize(
    "text", ["\n".join(map(json.dumps, RECORDS)), json.dumps(RECORDS, indent=1)]
)
def test_assign_labels_reports_one_status_per_gold_standard(label_signals, text):
    genes_by_set, status_counts = label_signals(gold_standards=text)
    assert genes_by_set == {"s2": "Ac"}  # the more confident duplicate is kept; B is not a negative
    assert list(status_counts.values()) == [1] * 7


def test_assign_labels_keeps_duplicates_and_low_confidence_on_request(label_signals):
    text = json.dumps(RECORDS)
    genes_by_set, _ = label_signals(
        gold_standards=text, keep_duplicates=True, min_confidence=Confidence.LOW
    )
    assert genes_by_set == {"s1": "Abc", "s2": "ABc"}


@pytest.mark.parametrize(
    "text",
    [
        "Trait;SNP;Gene\nLDL;RS5;e\n",
        "study_id\tvariant_id\tgene_id\nldl\tchr1:5090000:G:A\tIDE\n",
        "trait,chr,bp,symbol\nhttp://www.ebi.ac.uk/efo/EFO_0004611,chr1,5090000,E\n",
        "signal_id,gene\nsets:ldl|s4,E\n",
    ],
)
def test_assign_labels_reads_plain_tables(label_signals, text):
    assert label_signals(gold_standards=text)[0] == {"s4": "dE"}


def test_drug_label_confidence_is_minimum_of_phase_and_distance(label_signals):
    drugs = "gene,mesh_id,phase\nA,D009203,Phase II/III\nB,D009203,4\nC,D009203,4\nE,D009203,III\n"
    assert label_signals(drugs=drugs)[0] == {"s2": "B", "s5": "dE"}
    assert label_signals(drugs=drugs, min_confidence=Confidence.LOW)[0]["s2"] == "ABC"
    with pytest.raises(InputError, match="4 low confidence"):
        label_signals(drugs=drugs, min_confidence=Confidence.HIGH)


def test_coding_variant_labels_only_non_coding_signal_of_same_trait(label_signals):
    assert label_signals(coding=True)[0] == {"s4": "De"}


@pytest.mark.parametrize(
    "links",
    [
        "protein1 protein2 combined_score\nB A 700\nA C 699\n",
        "#node1\tnode2\tcombined_score\nA\tB\t0.7\nC\tA\t0.69\n",
        "gene1,gene2\nA,B\nB,C\n",
    ],
)
def test_assign_labels_excludes_interaction_partners_from_negatives(label_signals, links):
    assert label_signals(gold_standards="trait,rsid,gene\nldl,rs1,A\n", interactions=links)[0] == {
        "s1": "Ac"
    }


def test_assign_labels_rejects_interactions_without_matching_genes(label_signals):
    with pytest.raises(InputError, match=r"none of its 1 pairs .* --gene-ids"):
        label_signals(
            coding=True, interactions="protein1 protein2 combined_score\n9606.P1 9606.P2 900\n"
        )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"gold_standards": "trait,chrom,pos,gene\nldl,one,990000,A\n"}, "1 no readable variant"),
        ({"drugs": "gene,trait,Highest stage\nA,ldl,1\n"}, "phase"),
        ({"coding": True, "interactions": "gene1,gene2,score\nD,E,\n"}, "no pair with a score"),
    ],
)
def test_assign_labels_reports_unreadable_columns(label_signals, files, message):
    with pytest.raises(InputError, match=message):
        label_signals(**files)


def test_labels_command_fails_when_no_label_matches_a_signal(directory, tmp_path):
    gold_standards_path = tmp_path / "gold.csv"
    gold_standards_path.write_text("trait,rsid,gene\nldl,rs90,A\nldl,rs91,B\nheight,rs1,A\n")
    result = run_cli(
        "evaluate",
        "labels",
        directory / "store",
        gold_standards=gold_standards_path,
        out=tmp_path / "out",
        status=2,
    )
    assert "None of the 3 labels" in result.stderr
    assert "5 signals (gold.csv: 1 trait not in the store; gold.csv: 2 no signal)" in result.stderr
    assert not (tmp_path / "out").exists()


def test_evaluate_credible_sets_compares_two_stores(directory, tmp_path):
    other_sets_path = tmp_path / "other.csv"
    other_sets_path.write_text(
        "trait,set,chrom,pos,pip\nldl,x,1,991000,0.6\nldl,x,1,993000,0.4\nldl,y,1,990001,1\n"
        "cad,z,1,5080001,1\n"
    )
    run(
        other_sets_path,
        genes=directory / "genes.gtf",
        build="GRCh38",
        study_build="GRCh38",
        out=tmp_path / "store",
    )
    result = evaluate_credible_sets(directory / "store", tmp_path / "store", IdMappingSettings())
    rows = result.tables["set_agreement_by_signal"]
    assert rows["signal_id"].str[-2:].tolist() == ["s1", "s5"]
    assert rows["shared_posterior"].tolist() == pytest.approx([0.3, 0])
    assert result.notes[0].startswith("3 of 5 signals have no signal of their trait")
