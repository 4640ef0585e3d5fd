"""Writing of a simulated dataset in the file formats that the pipeline reads."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as pacsv
import yaml
from isal import igzip

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.formats.tabular.tsv import write_tsv
from locusmith.genome.builds import Build
from locusmith.genome.variants import format_variant_ids
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.settings.simulate import SimulationSettings
from locusmith.settings.study import Kind
from locusmith.simulate.dataset import SimulatedDataset
from locusmith.simulate.links import simulate_link_tables
from locusmith.simulate.transcripts import simulate_exons, simulate_vep_table
from locusmith.simulate.weights import write_weights

_GWAS_SSF_COLUMNS = {
    "chrom": "chromosome",
    "pos": "base_pair_location",
    "effect_allele": "effect_allele",
    "other_allele": "other_allele",
    "beta": "beta",
    "se": "standard_error",
    "eaf": "effect_allele_frequency",
    "neg_log10_p": "neg_log_10_p_value",
    "rsid": "rsid",
    "n": "n",
}


def write_dataset(settings: SimulationSettings, output_directory: Path) -> SimulatedDataset:
    """Simulate a dataset from `settings`, write it with its studies.yaml, and return it.

    Raises InputError unless `output_directory` is empty or does not exist.
    """
    if output_directory.exists() and (
        output_directory.is_file() or any(output_directory.iterdir())
    ):
        raise InputError(f"{output_directory} is not empty. Pass a new or empty directory.")
    dataset = SimulatedDataset(settings)
    exons = write_genome(dataset, output_directory)
    chromosomes, studies = _group_segments_by_chromosome(dataset), []
    for trait in dataset.traits:
        parts = (
            pd.concat(dataset.simulate_gwas(trait, s) for s in segments) for segments in chromosomes
        )
        _write_statistics(output_directory / f"{trait}.tsv.gz", parts)
        studies.append({"file": f"{trait}.tsv.gz", "trait": trait.replace("_", " ")})
    (output_directory / "gene_sets.gmt").write_text("".join(_format_gmt_lines(dataset)))
    tables = simulate_link_tables(dataset)
    config: dict[str, object] = {
        "build": str(Build.GRCH38),
        "ld": "panel",
        "genes": "genes.gtf",
        "features": "gene_sets.gmt",
        "links": list(tables),
    }
    if len(dataset.truth):
        config["vep"], tables["vep.tsv"] = "vep.tsv", simulate_vep_table(dataset, exons)
        studies += _write_qtls(dataset, output_directory)
        weights = (write_weights(dataset, tissue, output_directory) for tissue in dataset.tissues)
        config["twas"] = [path.name for path in weights if path]
    for name, table in (tables | {"truth.tsv": _build_truth_table(dataset)}).items():
        with (output_directory / name).open("w") as file:
            write_tsv(table, file)
    text = yaml.safe_dump(config | {"studies": studies}, sort_keys=False)
    (output_directory / "studies.yaml").write_text(text)
    return dataset


def write_genome(dataset: SimulatedDataset, output_directory: Path) -> pd.DataFrame:
    """Write the panel and GTF of `dataset` to `output_directory`, and return the exons."""
    (output_directory / "panel").mkdir(parents=True, exist_ok=True)
    for number, segments in enumerate(_group_segments_by_chromosome(dataset), 1):
        variants = pd.concat(map(dataset.get_variants, segments))
        calls = np.concatenate([dataset.simulate_panel_calls(segment) for segment in segments])
        prefix = output_directory / "panel" / f"chr{number}"
        write_bed_files(prefix, variants, calls, dataset.settings.panel_size)
    exons = simulate_exons(dataset)
    (output_directory / "genes.gtf").write_text("".join(_format_gtf_lines(dataset.genes, exons)))
    return exons


def _group_segments_by_chromosome(dataset: SimulatedDataset) -> list[list[int]]:
    return np.arange(dataset.n_segments).reshape(dataset.settings.chromosomes, -1).tolist()


def _write_qtls(dataset: SimulatedDataset, output_directory: Path) -> Iterator[dict[str, str]]:
    """Write eQTLs per tissue, sQTLs in the first and plasma pQTLs; yield studies.yaml entries."""
    studies = [(tissue, Kind.EQTL, tissue) for tissue in dataset.tissues]
    for first_tissue in dataset.tissues[:1]:
        studies += [("simulated_splicing", Kind.SQTL, first_tissue)]
        studies += [("simulated_proteins", Kind.PQTL, "simulated_plasma")]
    for name, kind, tissue in studies:
        if kind == Kind.EQTL or dataset.truth[f"has_{kind}"].any():
            _write_statistics(
                output_directory / f"{name}.tsv.gz", dataset.simulate_qtls(kind, tissue), "gene_id"
            )
            yield {"file": f"{name}.tsv.gz", "kind": str(kind), "tissue": tissue}


def _write_statistics(path: Path, parts: Iterable[pd.DataFrame], *extra_columns: str) -> None:
    # mtime=0 keeps the timestamp out of the header, so that the bytes are reproducible.
    with igzip.IGzipFile(path, "wb", mtime=0) as stream:
        for index, part in enumerate(parts):
            part = part.assign(neg_log10_p=neg_log10_p_from_z(part["beta"] / part["se"]))
            part = part.round({"beta": 7, "se": 7, "eaf": 4, "neg_log10_p": 3})
            part = part[[*_GWAS_SSF_COLUMNS, *extra_columns]].rename(columns=_GWAS_SSF_COLUMNS)
            if index == 0:
                stream.write("\t".join(part.columns).encode() + b"\n")
            options = pacsv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            pacsv.write_csv(pa.Table.from_pandas(part, preserve_index=False), stream, options)


def _format_gtf_lines(genes: pd.DataFrame, exons: pd.DataFrame) -> Iterable[str]:
    rows = pd.concat([genes.assign(feature="gene", frame="."), exons])
    for row in rows.sort_values("gene_id", kind="stable").to_dict("records"):
        transcript = "" if row["feature"] == "gene" else f' transcript_id "{row["gene_id"]}T";'
        yield (
            f"chr{row['chrom']}\tsimulated\t{row['feature']}\t{row['start']}\t{row['end']}\t.\t"
            f'{row["strand"]}\t{row["frame"]}\tgene_id "{row["gene_id"]}"; '
            f'gene_type "protein_coding"; gene_name "{row["symbol"]}";{transcript}\n'
        )


def _format_gmt_lines(dataset: SimulatedDataset) -> Iterable[str]:
    symbols = dataset.genes["symbol"].to_numpy()
    for number, members in enumerate(dataset.gene_sets, 1):
        yield "\t".join([f"SIMULATED_SET_{number}", "simulated", *symbols[members]]) + "\n"


def _build_truth_table(dataset: SimulatedDataset) -> pd.DataFrame:
    mechanisms = ["has_eqtl", "has_sqtl", "has_pqtl", "is_missense"]
    rows = []
    for causal in dataset.truth.to_dict("records"):
        variant, gene = (
            dataset.get_variants(causal["segment"]).iloc[[causal["row"]]],
            dataset.genes.loc[causal["gene"]],
        )
        site = variant[["rsid", "chrom", "pos"]].iloc[0]
        names = (gene["gene_id"], gene["symbol"])
        rows.append(
            (causal["study_id"], format_variant_ids(variant).item(), *site, causal["z"], *names)
        )
    columns = ["study_id", "variant_id", "rsid", "chrom", "pos", "z", "gene_id", "symbol"]
    return pd.DataFrame(rows, columns=columns).join(dataset.truth[mechanisms])
