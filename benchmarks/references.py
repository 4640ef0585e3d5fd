"""Preparing a panel: a simulated VCF as wide as 1000 Genomes' to PLINK files of 503 samples.

python -m benchmarks.references [VARIANTS]
"""

import gzip
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.support.timing import LOCUSMITH, time_process

SAMPLE_COUNT, SELECTED_SAMPLE_COUNT = 3202, 503


def write_vcf(path: Path, variant_count: int) -> None:
    rng = np.random.default_rng(0)
    fields = np.array([b"0|0\t", b"0|1\t", b"1|1\t"])
    with gzip.open(path, "wb", 1) as file:
        file.write(
            b"##fileformat=VCFv4.2\n##contig=<ID=chr1,length=248956422>\n"
            b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
            b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
            + "\t".join(f"S{i}" for i in range(SAMPLE_COUNT)).encode()
            + b"\n"
        )
        # Most variants are rare, as in sequence data.
        for row, frequency in enumerate(10 ** rng.uniform(-4, -0.3, variant_count), 1):
            calls = fields[rng.binomial(2, frequency, SAMPLE_COUNT)].tobytes()[:-1]
            file.write(b"chr1\t%d\t.\tA\tG\t.\t.\t.\tGT\t%s\n" % (40 * row, calls))


def main(variant_count: int) -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        vcf, keep = directory / "chr1.vcf.gz", directory / "keep.txt"
        write_vcf(vcf, variant_count)
        keep.write_text("".join(f"S{i} S{i}\n" for i in range(SELECTED_SAMPLE_COUNT)))
        build = [LOCUSMITH, "reference", "build", directory / "ref", "--build", "GRCh38"]
        _, locusmith_usage = time_process([*build, "--ld", vcf, "--keep", keep])
        plink = ["plink1.9", "--vcf", vcf, "--keep", keep, "--mac", "1", "--keep-allele-order"]
        _, plink_usage = time_process(
            [*plink, "--memory", "1000", "--make-bed", "--out", directory / "peer"]
        )
        (bed,) = (directory / "ref").rglob("*.bed")
        assert bed.read_bytes() == (directory / "peer.bed").read_bytes()
    print(f"{variant_count:,} variants; the .bed files are identical")
    print(f"locusmith: {locusmith_usage}\nPLINK 1.9: {plink_usage}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
