"""Every genotype format yields the same panel, and errors name the corrupt file."""

import gzip
from compression import zstd

import cyvcf2
import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter

from locusmith.errors import InputError
from locusmith.formats.genotypes import base, plink, vcf
from locusmith.ingest.panel import genotypes
from tests.support.panels import (
    load_panel,
    make_random_panel,
    open_references,
    read_all_dosages,
    write_bed,
    write_pgen,
    write_vcf,
)

VARIANTS, DOSAGES = make_random_panel()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(genotypes, "CHUNK_BYTES", 45)
    monkeypatch.setattr(genotypes, "_BLOCK_BYTES", 20)
    monkeypatch.setattr(base, "_BATCH_CALLS", 1000)


@pytest.fixture
def panel_directory(tmp_path):
    (tmp_path / "panel").mkdir()
    return tmp_path / "panel"


def compress_file(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


def convert_vcf(source, path, mode):
    reader = cyvcf2.VCF(source)
    writer = cyvcf2.Writer(path, reader, mode)
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path


def write_plain_bed(panel_directory):
    return write_bed(panel_directory / "all", VARIANTS, DOSAGES)


def write_shuffled_bed(panel_directory):
    order = np.random.default_rng(1).permutation(len(VARIANTS))
    variants = VARIANTS.iloc[order].assign(chrom="chr" + VARIANTS["chrom"], other_allele="c")
    return write_bed(panel_directory / "all", variants, DOSAGES[order]).with_suffix(".bim")


def write_bed_with_spaces_and_nonzero_padding(panel_directory):
    bim = write_plain_bed(panel_directory).with_suffix(".bim")
    bim.write_text(bim.read_text().replace("\t", "  ").replace("\n", "\r\n"))
    data = np.fromfile(panel_directory / "all.bed", np.uint8)
    data[3:].reshape(len(VARIANTS), -1)[:, -1] |= 0b1100_0000
    data.tofile(panel_directory / "all.bed")
    return panel_directory / "all.bed"


def write_beds_by_chromosome(panel_directory):
    for chrom, rows in VARIANTS.groupby("chrom"):
        write_bed(panel_directory / f"eur_chr{chrom}", rows, DOSAGES[rows.index])
    return panel_directory


def write_beds_with_chromosome_prefix(panel_directory):
    write_bed(panel_directory / "afr_chr1", VARIANTS, DOSAGES[:, :5])
    return write_beds_by_chromosome(panel_directory) / "eur_chr"


def write_gzipped_beds_with_one_fam(panel_directory):
    for path in list(write_beds_by_chromosome(panel_directory).iterdir()):
        path.replace(panel_directory / "samples.fam") if path.suffix == ".fam" else compress_file(
            path
        )
    return panel_directory


def write_chromosome_in_two_files(panel_directory):
    write_bed(panel_directory / "even", VARIANTS[::2], DOSAGES[::2])
    write_pgen(panel_directory / "odd", VARIANTS[1::2], DOSAGES[1::2])
    return panel_directory


def write_plain_pgen(panel_directory):
    return write_pgen(panel_directory / "all", VARIANTS, DOSAGES)


def write_plain_vcf(panel_directory):
    return write_vcf(panel_directory / "all.vcf", VARIANTS, DOSAGES)


def write_gzipped_vcf(panel_directory):
    return compress_file(write_plain_vcf(panel_directory))


def write_bcf(panel_directory):
    return convert_vcf(write_plain_vcf(panel_directory), panel_directory / "all.bcf", "wb")


def write_vcf_with_chromosome_y_file(panel_directory):
    write_vcf(panel_directory / "all.chrY.vcf", VARIANTS.assign(chrom="Y"), DOSAGES[:, :5])
    return write_plain_vcf(panel_directory).parent


@pytest.mark.parametrize(
    "write",
    [
        *(
            write_plain_bed,
            write_shuffled_bed,
            write_bed_with_spaces_and_nonzero_padding,
            write_beds_by_chromosome,
        ),
        *(
            write_beds_with_chromosome_prefix,
            write_gzipped_beds_with_one_fam,
            write_chromosome_in_two_files,
        ),
        *(
            write_plain_pgen,
            write_plain_vcf,
            write_gzipped_vcf,
            write_bcf,
            write_vcf_with_chromosome_y_file,
        ),
    ],
)
def test_each_format_round_trips_genotypes(write, panel_directory, tmp_path):
    panel, index = load_panel(tmp_path / "store", write(panel_directory))
    pd.testing.assert_frame_equal(index[VARIANTS.columns], VARIANTS, check_dtype=False)
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES)
    np.testing.assert_allclose(index["eaf"], np.ma.masked_less(DOSAGES, 0).mean(1) / 2, rtol=1e-6)


@pytest.mark.parametrize("write", [write_plain_bed, write_plain_pgen, write_plain_vcf])
def test_population_selects_samples(write, panel_directory, tmp_path):
    names = np.resize(["GBR\tEUR", "YRI\tAFR", "TSI\tEUR"], DOSAGES.shape[1])
    rows = [f"S{i}\t{name}\tfemale\n" for i, name in enumerate(names)]
    table = tmp_path / "samples.panel"
    table.write_text("sample\tpop\tsuper_pop\tgender\t\t\n" + "".join(reversed(rows)))
    panel, index = load_panel(
        tmp_path / "store", write(panel_directory), panel_samples=table, population=["eur"]
    )
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES[:, names != "YRI\tAFR"])
    assert panel.populations.keys() == {"EUR", "GBR", "TSI"}
    assert panel.populations["TSI"].tolist() == list(range(1, panel.n_samples, 2))


def test_psam_provides_populations(panel_directory, tmp_path):
    rows = (f"0\tS{i}\tNA\t{'EAS' if i < 9 else 'AFR'}\n" for i in range(DOSAGES.shape[1]))
    write_plain_pgen(panel_directory).with_suffix(".psam").write_text(
        "#FID\tIID\tSEX\tSuperPop\n" + "".join(rows)
    )
    assert load_panel(tmp_path / "store", panel_directory, population=["EAS"])[0].n_samples == 9
    with pytest.raises(InputError, match=r"population EUR\. It has AFR, EAS"):
        load_panel(tmp_path / "store", panel_directory, population=["EUR"])


@pytest.mark.parametrize("line", ["S{}\n", "0 S{}\n", "S{}\tGBR\tEUR\n"])
def test_keep_list_selects_samples(line, panel_directory, tmp_path):
    (tmp_path / "keep").write_text("".join(map(line.format, [*range(22, 4, -1), 99])))
    panel, index = load_panel(
        tmp_path / "store", write_plain_bed(panel_directory), keep=tmp_path / "keep"
    )
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES[:, 5:])


@pytest.mark.parametrize("kind", ["vcf", "pgen"])
def test_multiallelic_site_is_split_and_trimmed(kind, panel_directory, tmp_path):
    site = VARIANTS[:1].assign(pos=100, other_allele="CAG", effect_allele="C,CAT,*,TAG")
    if kind == "vcf":
        write_vcf(panel_directory / "a.vcf", site, [["0/1", "1/2", "2|2", "./1", "0/3", "0/0"]])
    else:
        write_pgen(
            panel_directory / "a", site, alleles=np.array([[0, 1, 1, 2, 2, 2, -9, -9, 0, 3, 0, 0]])
        )
    panel, index = load_panel(tmp_path / "store", panel_directory)
    actual = index[["pos", "other_allele", "effect_allele"]].to_numpy().tolist()
    assert actual == [[100, "CAG", "C"], [102, "G", "T"]]
    assert read_all_dosages(panel, index).tolist() == [[1, 1, 0, -1, 0, 0], [0, 1, 2, -1, 0, 0]]


def test_every_row_is_used_or_counted(panel_directory, tmp_path, capsys):
    rows = [
        ("1", 10, "A", "G", [0, 1, 1, 0]),
        ("1", 10, "G", "A", [2, 1, 1, 2]),  # a duplicate
        ("1", 20, "T", "TG", [0, 1, 0, 0]),
        ("1", 20, "TG", "T", [0, 0, 1, 0]),  # another variant with the same alleles
        ("1", 30, "A", "G", [2, 2, -1, 2]),
        ("1", 40, "I", "D", [0, 1, 1, 0]),
        ("1", 0, "A", "G", [0, 1, 1, 0]),
        ("26", 50, "A", "G", [0, 1, 1, 0]),
    ]
    variants = pd.DataFrame(rows, columns=["chrom", "pos", "effect_allele", "other_allele", "d"])
    write_bed(panel_directory / "a", variants.assign(rsid="."), np.stack(variants["d"]))
    _, index = load_panel(tmp_path / "store", panel_directory)
    assert index["pos"].tolist() == [10]
    assert (
        "chromosome not 1-22 or X: 1; no position: 1; alleles not of A, C, G and T: 1; "
        "monomorphic: 1; conflicting duplicates: 2; repeated: 1"
    ) in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["bed", "vcf"])
def test_males_are_haploid_on_x_outside_pseudo_autosomal_regions(kind, panel_directory, tmp_path):
    variants = VARIANTS[:3].assign(chrom=["XY", "23", "25"], pos=[20_000, 9_000_000, 155_800_000])
    options = {}
    if kind == "bed":
        write_bed(
            panel_directory / "x", variants, np.tile([2, 1, 0, 1, 0], (3, 1)), [1, 1, 1, 2, 2]
        )
    else:
        diploid, mixed = ["1/1", "0/1", "0/0", "0/1", "0/0"], ["1", "0/1", "0", "0/1", "0/0"]
        write_vcf(
            panel_directory / "x.vcf", variants.assign(chrom="chrX"), [diploid, mixed, diploid]
        )
        options["panel_samples"] = tmp_path / "sex.csv"
        options["panel_samples"].write_text("IID,Sex\nS0,M\nS1,M\nS2,M\nS3,F\nS4,F\n")
    panel, index = load_panel(tmp_path / "store", panel_directory, **options)
    assert set(index["chrom"]) == {"X"}
    assert read_all_dosages(panel, index)[:, :3].tolist() == [[2, 1, 0], [2, -1, 0], [2, 1, 0]]
    np.testing.assert_allclose(index["eaf"], [4 / 10, 2 / 6, 4 / 10])


def test_females_labelled_male_raise_input_error(panel_directory, tmp_path):
    write_bed(panel_directory / "x", VARIANTS.assign(chrom="X"), DOSAGES, [1] * DOSAGES.shape[1])
    with pytest.raises(InputError, match=r"labelled male have .* heterozygous"):
        load_panel(tmp_path / "store", panel_directory)


@pytest.mark.parametrize(
    ("write", "owner", "parser"),
    [
        (write_plain_vcf, vcf.VcfFile, "_iter_alleles"),
        (write_plain_bed, plink, "read_variant_list"),
    ],
)
def test_later_run_does_not_parse_panel_again(
    write, owner, parser, panel_directory, tmp_path, monkeypatch
):
    references, transaction = open_references(tmp_path / "store", ld=write(panel_directory))
    key = references.panel_key
    transaction.save_checkpoint(force=True)
    monkeypatch.delattr(owner, parser)
    panel, index = load_panel(tmp_path / "store", panel_directory)
    assert panel.key == key
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES)


def write_bgzipped_vcf(panel_directory):
    return convert_vcf(write_plain_vcf(panel_directory), panel_directory / "all.vcf.gz", "wz")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        *((write_plain_bed, f"all.{suffix}") for suffix in ("bed", "bim", "fam")),
        *((write_plain_pgen, f"all.{suffix}") for suffix in ("pgen", "pvar", "psam")),
        (write_gzipped_beds_with_one_fam, "eur_chr1.bed.gz"),
        (write_plain_vcf, "all.vcf"),
        (write_gzipped_vcf, "all.vcf.gz"),
        (write_bgzipped_vcf, "all.vcf.gz"),
        (write_bcf, "all.bcf"),
    ],
)
@pytest.mark.parametrize("retained_fraction", [0, 0.7])
def test_truncated_file_is_named_in_error(
    write, name, retained_fraction, panel_directory, tmp_path
):
    path = write(panel_directory)
    data = (panel_directory / name).read_bytes()
    (panel_directory / name).write_bytes(data[: int(retained_fraction * len(data))])
    with pytest.raises(InputError, match=name.partition(".")[0]):
        load_panel(tmp_path / "store", path)


def test_files_with_different_samples_raise_input_error(panel_directory, tmp_path):
    write_bed(panel_directory / "afr", VARIANTS, DOSAGES[:, :5])
    with pytest.raises(InputError, match="do not contain the same samples"):
        load_panel(tmp_path / "store", write_plain_bed(panel_directory).parent)


def test_vcf_without_genotypes_raises_input_error(panel_directory, tmp_path):
    path = write_vcf(panel_directory / "a.vcf", VARIANTS[:1], [["0.1", "1.9"]])
    path.write_text(path.read_text().replace("GT", "DS"))
    with pytest.raises(InputError, match="no GT field"):
        load_panel(tmp_path / "store", path)


def write_bgen(path, is_phased=False, **options):
    """Write DOSAGES as uncertain genotypes."""
    with BgenWriter(path, DOSAGES.shape[1], **options) as writer:
        for variant, dosages in zip(VARIANTS.itertuples(), DOSAGES, strict=True):
            genotypes = [[1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1]] if is_phased else np.eye(3)
            probabilities = 0.85 * np.array(genotypes)[dosages] + (0.075 if is_phased else 0.05)
            probabilities[dosages < 0] = np.nan
            site = (variant.rsid, variant.rsid, variant.chrom.zfill(2), variant.pos)
            alleles = [variant.other_allele, variant.effect_allele]
            writer.add_variant(*site, alleles, probabilities, phased=is_phased)
    return path


@pytest.mark.parametrize(
    "options", [{"layout": 1, "compression": "zlib"}, {"compression": "zstd"}, {"is_phased": True}]
)
def test_bgen_gives_the_nearest_calls_of_the_selected_samples(options, panel_directory, tmp_path):
    path = write_bgen(panel_directory / "a.bgen", **options)
    lines = [f"F S{i} 0 2\n" for i in range(DOSAGES.shape[1])]
    path.with_suffix(".sample").write_text("".join(["ID_1 ID_2 missing sex\n0 0 0 D\n", *lines]))
    (keep := tmp_path / "keep.txt").write_text("".join(lines[1:]))
    panel, index = load_panel(tmp_path / "store", panel_directory, keep=keep)
    assert index["effect_allele"].tolist() == VARIANTS["effect_allele"].tolist()
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES[:, 1:])


@pytest.mark.parametrize("byte_count", [0, 10, 300, -5])
def test_truncated_bgen_raises_input_error(byte_count, panel_directory, tmp_path):
    path = write_bgen(panel_directory / "a.bgen")
    path.with_suffix(".bgen.bgi").unlink()
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(InputError, match=r"a\.bgen: not a complete BGEN file"):
        load_panel(tmp_path / "store", path)


@pytest.mark.parametrize("centimorgans", [[], ["centimorgans"]])
def test_compressed_pgen_with_headerless_companions(centimorgans, panel_directory, tmp_path):
    prefix = write_pgen(tmp_path / "a", VARIANTS, DOSAGES)
    compressed = zstd.compress(prefix.with_suffix(".pgen").read_bytes())
    (panel_directory / "a.pgen.zst").write_bytes(compressed)
    columns = ["chrom", "rsid", *centimorgans, "pos", "effect_allele", "other_allele"]
    sites = VARIANTS.assign(centimorgans=0)[columns]
    sites.to_csv(panel_directory / "a_rs.pvar", sep="\t", index=False, header=False)
    lines = (f"F S{i} 0 0 2 -9\n" for i in range(DOSAGES.shape[1]))
    (panel_directory / "corrected.psam").write_text("".join(lines))
    panel, index = load_panel(tmp_path / "store", panel_directory / "a")
    assert index["effect_allele"].tolist() == VARIANTS["effect_allele"].tolist()
    np.testing.assert_array_equal(read_all_dosages(panel, index), DOSAGES)
