"""Validates the data in direct requests, and writes it as input files for ingestion."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.builds import CHROMOSOMES, Build
from locusmith.genome.genotypes import pack_dosages
from locusmith.genome.variants import MAX_POSITION
from locusmith.ingest.panel.genotypes import PanelSource
from locusmith.ingest.panel.matrix import MatrixSource
from locusmith.ingest.study_file import StudyFile
from locusmith.settings.reference import ReferenceInputs
from locusmith.settings.study import Kind, QtlSettings, StudySettings
from locusmith.settings.validation import validate_settings
from locusmith.store.tables.reference import GENES
from locusmith_services.constants import MISSING_DOSAGE, STUDY_COLUMNS
from locusmith_services.rpc.messages import decode_settings
from locusmith_services.v1 import inline_pb2 as pb
from locusmith_services.v1.genes_pb2 import Gene

_MAX_VARIANTS = 50_000
_MAX_GENOTYPED_SAMPLES = 100_000
_MAX_GENES = 2_000


def write_study_file(study: pb.Study, path: Path) -> StudyFile:
    """Validate `study`, write it to the Parquet file `path`, and return its descriptor."""
    frame = _decode_variants(study.variants, path.stem)
    for field in STUDY_COLUMNS:
        if len(values := np.array(getattr(study, field))):
            if len(values) != len(frame) or not np.isfinite(values).all():
                raise InputError(f"{path.stem}.{field} must have a finite number for each variant.")
            frame[field] = values
    frame.to_parquet(path)
    qtl = decode_settings(study.settings, QtlSettings)
    settings = decode_settings(study.settings, StudySettings)
    return StudyFile.from_path(path, settings, kind=qtl.kind or Kind.GWAS, gene=qtl.qtl_gene)


def write_panel_files(panel: pb.Panel, build: Build, prefix: Path) -> PanelSource | MatrixSource:
    """Validate `panel`, write it as an LD matrix or PLINK files at `prefix`, and open them."""
    variants, sample_count = _decode_variants(panel.variants, "panel"), panel.people
    variant_count = len(variants)
    if len(panel.r) == variant_count**2 and not panel.dosages:
        matrix_path, variants_path = prefix.with_suffix(".npy"), prefix.with_suffix(".tsv")
        np.save(matrix_path, np.array(panel.r, np.float32).reshape(variant_count, variant_count))
        variants.to_csv(variants_path, sep="\t", index=False)
        options = {"build": build, "ld_variants": variants_path, "ld_n": sample_count}
        return MatrixSource(matrix_path, validate_settings(ReferenceInputs, options))
    dosages = np.frombuffer(panel.dosages, np.uint8)
    if (
        panel.r
        or len(dosages) != variant_count * sample_count
        or not 1 < sample_count <= _MAX_GENOTYPED_SAMPLES
    ):
        raise InputError(
            "panel must have either r for each pair of variants, or a dosage for each variant and "
            f"sample, with a sample count (panel.people) from 2 to {_MAX_GENOTYPED_SAMPLES:,}."
        )
    if dosages.max() > MISSING_DOSAGE:
        raise InputError("panel.dosages must be 0, 1, 2, or 3 for missing.")
    calls = pack_dosages(dosages.view(np.int8).reshape(variant_count, sample_count))
    write_bed_files(prefix, variants.assign(rsid="."), calls, sample_count)
    return PanelSource(prefix, ReferenceInputs(build=build))


def build_gene_frame(genes: Sequence[Gene], chrom: str) -> pd.DataFrame:
    """Validate `genes`, and return them as GENES rows on `chrom`, sorted by start."""
    if not 0 < len({gene.gene_id for gene in genes}) == len(genes) <= _MAX_GENES:
        raise InputError(f"genes must have 1 to {_MAX_GENES:,} entries with unique gene_id.")
    if not all(0 < gene.start <= gene.end <= MAX_POSITION for gene in genes):
        raise InputError(f"Each gene must have 1 <= start <= end <= {MAX_POSITION:,}.")
    return GENES.build_frame(
        [
            {
                "gene_id": gene.gene_id,
                "symbol": gene.gene_id,
                "chrom": chrom,
                "start": gene.start,
                "end": gene.end,
                "strand": "-" if gene.minus_strand else "+",
            }
            for gene in sorted(genes, key=lambda gene: gene.start)
        ]
    )


def _decode_variants(variants: pb.Variants, field_name: str) -> pd.DataFrame:
    columns = {name: getattr(variants, name) for name in ("pos", "effect_allele", "other_allele")}
    if len(set(map(len, columns.values()))) > 1 or not 0 < len(variants.pos) <= _MAX_VARIANTS:
        raise InputError(
            f"{field_name}.variants must have a position and two alleles for each of 1 to "
            f"{_MAX_VARIANTS:,} variants."
        )
    if variants.chrom not in CHROMOSOMES:
        raise InputError(f"{field_name}.variants.chrom must be one of 1 to 22 and X.")
    frame = pd.DataFrame(
        {"chrom": variants.chrom} | {name: list(values) for name, values in columns.items()}
    )
    is_valid_allele = [frame[name].str.fullmatch("[ACGTacgt]+") for name in list(columns)[1:]]
    if not (frame["pos"].between(1, MAX_POSITION).all() and np.all(is_valid_allele)):
        raise InputError(f"{field_name}.variants must have 1-based positions and ACGT alleles.")
    return frame
