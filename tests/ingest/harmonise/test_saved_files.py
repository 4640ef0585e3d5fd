"""Tests of harmonisation on text dialects, corrupt files and size limits."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.tabular.blocks import MAX_LINE_BYTES
from locusmith.formats.tabular.reader import MAX_COLUMNS
from locusmith.reference.alleles import MAX_ALLELE_LENGTH
from tests.support.studies import harmonise_test_file, replace_values, simulate_variants


def format_tsv(table, **options):
    return table.to_csv(**{"sep": "\t", "index": False, "na_rep": "NA"} | options)


DIALECT_WRITERS = {
    "commas": lambda table: format_tsv(table, sep=","),
    "decimal commas": lambda table: format_tsv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: format_tsv(table, sep=",", decimal=","),
    "quoted": lambda table: format_tsv(table, sep=",", quoting=csv.QUOTE_ALL),
    "spaces": lambda table: format_tsv(table, sep=" "),
    "aligned": lambda table: " " + format_tsv(table).replace("\t", "   ").replace("\n", " \n "),
    "byte-order mark and CRLF": lambda table: "\ufeff" + format_tsv(table, lineterminator="\r\n"),
    "CR": lambda table: format_tsv(table, lineterminator="\r"),
    "blank rows": lambda table: (
        "\n" + format_tsv(table).replace("\n", "\n\n" + "\t" * 10 + "\n", 5)
    ),
    "title": lambda table: "Table S2. Beta and P, by SNP\n# made in 2020\n" + format_tsv(table),
    "header repeated": lambda table: format_tsv(table[:3]) + format_tsv(table[3:]),
    "upper case": lambda table: format_tsv(table.rename(columns=str.upper)),
    "row names": lambda table: format_tsv(table, index=True),
    "grouped digits": lambda table: format_tsv(table.assign(pos=table["pos"].map("{:,}".format))),
    "no last newline": lambda table: format_tsv(table).rstrip(),
    **{
        f"missing as {marker!r}": lambda table, marker=marker: format_tsv(table, na_rep=marker)
        for marker in ("", ".", "#N/A", "nan", "-")
    },
}


@pytest.mark.parametrize("dialect", DIALECT_WRITERS)
@pytest.mark.parametrize("row_count", [6, 1000])
def test_harmonise_returns_same_variants_for_each_dialect(dialect, row_count, write_file):
    variants = replace_values(simulate_variants(row_count), 2, se=None, eaf=None)
    expected, actual = (
        harmonise_test_file(write_file(write(variants))).variants
        for write in (format_tsv, DIALECT_WRITERS[dialect])
    )
    assert len(expected) == row_count
    pd.testing.assert_frame_equal(actual, expected)


def test_frequency_scale_detection_ignores_totals_row(variants, write_file):
    totals = pd.DataFrame({"rsid": ["Total"], "eaf": variants["eaf"][:6].sum()})
    for table in (
        pd.concat([variants[:6], totals]),
        variants[:6].assign(eaf=100 * variants["eaf"]),
    ):
        actual = harmonise_test_file(write_file(table)).variants
        assert actual["eaf"].tolist() == pytest.approx(variants["eaf"][:6].tolist())


@pytest.mark.parametrize("decimals", [2, 6])
def test_harmonise_distinguishes_rounded_p_from_underflow(decimals, variants, write_file):
    variants = replace_values(variants.drop(columns="z"), 0, beta=5.2 * variants["se"][0], p=2e-7)
    rounded = variants.assign(p=variants["p"].map(f"{{:.{decimals}f}}".format))
    for table in (rounded, rounded[:6].assign(p="0.00")):
        with pytest.raises(InputError, match="rounded to 0"):
            harmonise_test_file(write_file(table.drop(columns="se")))
    assert harmonise_test_file(write_file(rounded)).variants["z"][0] == pytest.approx(5.2)
    underflowed = replace_values(variants.drop(columns="se"), 0, p=0)
    assert harmonise_test_file(write_file(underflowed)).variants["z"][0] > 38


def make_line_corrupter(line_number, transform):
    def corrupt_input(text):
        lines = text.split(b"\n")
        lines[line_number - 1] = transform(lines[line_number - 1])
        return b"\n".join(lines)

    return corrupt_input


@pytest.mark.parametrize(
    ("corrupt_input", "cause"),
    [
        (lambda text: b"", "line 1: the file is empty"),
        (lambda text: text.partition(b"\n")[0], "line 2: no rows"),
        (lambda text: gzip.compress(text)[:-30_000], r"near line \d+: .* truncated"),
        (lambda text: gzip.compress(text)[:-4], r"near line \d+: .* truncated"),
        (lambda text: text[:-40], r"line 2001: \d+ fields"),
        (make_line_corrupter(1500, lambda line: line.rpartition(b"\t")[0]), "line 1500: 10 fields"),
        (make_line_corrupter(3, lambda line: line + b"\t1"), "line 3: 12 fields"),
        (make_line_corrupter(900, lambda line: line + b"x"), "line 900: '20000x' in column n"),
        (make_line_corrupter(9, lambda line: line + b"0" * MAX_LINE_BYTES), "line 9: longer than"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
        (lambda text: b"PK\x03\x04\0" + text, "not a zip file"),
        (lambda text: b"pos\tp" + b"\tx" * MAX_COLUMNS + b"\n", "limit of 200,000 columns"),
        (
            lambda text: text.replace(b"\tA\t", b"\tA%b\t" % (b"C" * MAX_ALLELE_LENGTH), 1),
            "10,000 bases",
        ),
    ],
)
def test_harmonise_rejects_corrupt_file_with_path(corrupt_input, cause, tmp_path):
    path = tmp_path / "study.tsv.gz"
    path.write_bytes(corrupt_input(format_tsv(simulate_variants(2000)).encode()))
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{cause}"):
        harmonise_test_file(path)


def test_harmonise_verifies_parquet_checksums(variants, tmp_path):
    path, beta = tmp_path / "study.parquet", variants["beta"].to_numpy()[:1]
    variants.to_parquet(path, compression=None, write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(beta.tobytes(), np.negative(beta).tobytes()))
    with pytest.raises(InputError, match="checksum"):
        harmonise_test_file(path)


def test_harmonise_rejects_binary_parquet_p_values(variants, write_file):
    with pytest.raises(InputError, match=r"parquet: cannot be read"):
        harmonise_test_file(write_file(variants.assign(p=b"\xff"), ".parquet"))


def test_line_numbers_count_blank_rows_and_repeated_headers(variants, write_file):
    text = (
        format_tsv(variants[:3])
        + "\n\t\t\n"
        + format_tsv(replace_values(variants.astype(str), 4, beta="low")[3:])
    )
    with pytest.raises(InputError, match="line 9: 'low' in column beta"):
        harmonise_test_file(write_file(text))


def test_harmonise_rejects_ambiguous_decimal_comma(write_file):
    with pytest.raises(InputError, match=r"line 2: '6,125' .* decimal comma or a thousands"):
        harmonise_test_file(write_file("rsid;A1;A2;z\nrs1;A;G;6,125\n"))
