"""Import of a gene annotation, lifted to the build of the results if necessary."""

from pathlib import Path

from locusmith.errors import InputError
from locusmith.formats.annotation.chain import Chain
from locusmith.formats.annotation.gtf import read_annotation
from locusmith.genome.builds import Build
from locusmith.genome.variants import encode_chromosomes
from locusmith.reference.builds import detect_annotation_build
from locusmith.reference.liftover import lift_intervals
from locusmith.store.schema import Tables
from locusmith.store.tables.reference import ANNOTATIONS, EXONS, GENES

_MAX_LISTED_GENES = 5


def ingest_genes(path: Path, build: Build | None, chain: Chain | None) -> Tables:
    """Return the tables of the GTF at `path`, lifted with `chain` if it is not on `build`.

    If `build` is None, the file's coordinates are not checked.
    """
    annotation = read_annotation(path)
    genes, exons = annotation.genes, annotation.exons
    source_build = detect_annotation_build(genes, annotation.header)
    build_status = f"on {source_build}" if source_build else "whose build could not be confirmed"
    if build and source_build not in (None, build):
        if chain is None:
            raise InputError(
                f"{path} is on {source_build}, but --build is {build}. Pass a {build} "
                f"annotation, or --chain with a chain from {source_build} to {build}."
            )
        genes = lift_intervals(genes, chain)
        genes = genes.assign(number=encode_chromosomes(genes["chrom"]))
        unlifted_symbols = annotation.genes["symbol"].drop(genes.index)
        genes = genes.sort_values(["number", "start", "gene_id"], ignore_index=True)
        lifted = lift_intervals(exons, chain)
        # An exon of another length would put its codons out of frame.
        has_same_length = (lifted["end"] - lifted["start"]).eq(exons["end"] - exons["start"])
        lifted = lifted.loc[has_same_length].merge(
            genes, on=["gene_id", "chrom"], suffixes=("", "_of_gene")
        )
        exons = lifted[
            (lifted["start"] >= lifted["start_of_gene"]) & (lifted["end"] <= lifted["end_of_gene"])
        ]
        build_status = f"lifted from {source_build}"
        if len(unlifted_symbols):
            names = ", ".join(
                [
                    *unlifted_symbols.head(_MAX_LISTED_GENES),
                    *(["..."] if len(unlifted_symbols) > _MAX_LISTED_GENES else []),
                ]
            )
            build_status += f"; {len(unlifted_symbols):,} did not lift ({names})"
    description = f"{len(genes):,} protein-coding genes {build_status}"
    return {
        GENES: genes,
        EXONS: exons,
        ANNOTATIONS: ANNOTATIONS.build_frame([{"description": description}]),
    }
