"""Small panels, written in each format and read back as the services read them."""

import numpy as np
import pandas as pd
import pgenlib
from scipy import sparse

from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.reference.panel import Panel
from locusmith.settings.reference import ReferenceInputs
from locusmith.settings.validation import validate_settings
from locusmith.store.backends.factory import open_object_store
from locusmith.store.tables.reference import PANEL_VARIANTS
from locusmith.store.transaction import StoreTransaction
from locusmith_orchestrator.inputs.references import References


def open_references(store, **options):
    """Return the references and the transaction of a run with `options`."""
    transaction = StoreTransaction(open_object_store(str(store)), "run")
    return References(
        transaction, validate_settings(ReferenceInputs, {"build": "GRCh38"} | options)
    ), transaction


def load_panel(store, ld, **options):
    """Return the panel, with every chunk imported, and its variant index."""
    references, transaction = open_references(store, ld=ld, **options)
    key = references.panel_key
    index = transaction.results.read_frame(PANEL_VARIANTS, [key])
    spans = index.groupby("chrom")["panel_row"].agg(first_panel_row="min", last_panel_row="max")
    for import_chunk in references.plan_genotype_imports(
        key, spans.reset_index().to_dict("records")
    ).values():
        import_chunk()
    transaction.save_checkpoint(force=True)
    return Panel(transaction.results, key), index.drop(columns="result_key")


def read_all_dosages(panel, index):
    groups = index.groupby("chrom", sort=False)["panel_row"]
    return np.concatenate([panel.read_dosages(chrom, rows.to_numpy()) for chrom, rows in groups])


def make_random_panel(n_variants=40, n_samples=23, chroms=("1", "2"), seed=0):
    """Return variants in genome order, and dosages with some missing calls."""
    rng = np.random.default_rng(seed)
    variants = pd.DataFrame(
        {
            "chrom": np.repeat(chroms, n_variants // len(chroms)),
            "pos": 5_000_000 + 10 * np.arange(n_variants),
            "rsid": [f"v{i}" for i in range(n_variants)],
            "effect_allele": rng.choice(["A", "T", "CAG"], n_variants),
            "other_allele": "C",
        }
    )
    dosages = rng.choice([-1, 0, 1, 2], (n_variants, n_samples), p=[0.05, 0.35, 0.35, 0.25])
    return variants, dosages


def write_bed(prefix, variants, dosages, sexes=None):
    write_bed_files(prefix, variants, pack_dosages(dosages), dosages.shape[1])
    if sexes is not None:
        lines = (f"S{i} S{i}\t0 0 {sex} -9\n" for i, sex in enumerate(sexes))
        prefix.with_suffix(".fam").write_text("".join(lines))
    return prefix


def write_vcf(path, variants, genotypes, header=""):
    """Write a VCF from `genotypes`, which are dosages or GT strings."""
    genotypes = np.asarray(genotypes)
    if genotypes.dtype.kind == "i":
        genotypes = np.array(["0/0", "0|1", "1/1", "./."])[genotypes]
    sample_ids = [f"S{i}" for i in range(genotypes.shape[1])]
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *sample_ids]
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        *([header] if header else (f"##contig=<ID={c}>" for c in variants["chrom"].unique())),
        "\t".join(names),
    ]
    for variant, calls in zip(variants.itertuples(), genotypes, strict=True):
        site = [
            variant.chrom,
            str(variant.pos),
            variant.rsid,
            variant.other_allele,
            variant.effect_allele,
            ".",
            ".",
            ".",
            "GT",
        ]
        lines.append("\t".join([*site, *calls]))
    path.write_text("\n".join(lines) + "\n")
    return path


def write_pgen(prefix, variants, dosages=None, alleles=None):
    """Write a PLINK 2 fileset from `dosages`, or from two `alleles` for each sample."""
    if alleles is None:
        alleles = np.array([[0, 0], [0, 1], [1, 1], [-9, -9]])[dosages].reshape(len(dosages), -1)
    counts = variants["effect_allele"].str.count(",") + 2
    n_samples = alleles.shape[1] // 2
    with pgenlib.PgenWriter(
        f"{prefix}.pgen".encode(), n_samples, len(variants), allele_ct_limit=counts.max()
    ) as writer:
        for row, count in zip(alleles.astype(np.int32), counts, strict=True):
            writer.append_alleles(row, allele_ct=count)
    sites = variants[["chrom", "pos", "rsid", "other_allele", "effect_allele"]]
    prefix.with_suffix(".pvar").write_text(
        "##source=simulated\n"
        + sites.to_csv(sep="\t", index=False, header=["#CHROM", "POS", "ID", "REF", "ALT"])
    )
    prefix.with_suffix(".psam").write_text("#IID\n" + "".join(f"S{i}\n" for i in range(n_samples)))
    return prefix


def write_ld_window(directory, start, variants, r, matrix_type=sparse.coo_matrix):
    """Write the 3 Mb window from `start` as PolyFun does, and return the path of its .npz."""
    path = directory / f"chr{variants['chrom'].iloc[0]}_{start}_{start + 3 * 10**6}.npz"
    triangle = (np.tril(r) - np.diag(r.diagonal() / 2)).astype(np.float32)
    sparse.save_npz(path, matrix_type(triangle), compressed=len(r) < 100)
    variants[["rsid", "chrom", "pos", "effect_allele", "other_allele"]].to_csv(
        path.with_suffix(".gz"),
        sep="\t",
        index=False,
        header=["rsid", "chromosome", "position", "allele1", "allele2"],
    )
    return path
