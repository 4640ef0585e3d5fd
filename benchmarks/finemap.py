"""Clumping, COJO, PICS and the whole `finemap` command against other tools, on simulated studies.

    python -m benchmarks.finemap [--gentropy PYTHON] [--cojopy PYTHON] [--peer-loci 90]    all four
    python -m benchmarks.finemap command|clump|cojo|pics                 one of them
    python -m benchmarks.finemap routes        coverage and power of each method

They need Rscript with susieR, and plink1.9. PYTHON is an interpreter that has that peer.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.csv as pacsv
import typer

from benchmarks.support.timing import LOCUSMITH, time_call, time_process
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages, unpack_calls
from locusmith.methods.cojo import Cojo, compute_marginals
from locusmith.methods.credible_sets import credible_set
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.methods.loci.clumping import assign_clump_leads, get_lead_indices
from locusmith.methods.pics import pics
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.settings.finemap import Method
from locusmith.simulate.association import simulate_z
from locusmith.simulate.haplotypes import SEGMENT_LENGTH_BP, simulate_segment
from locusmith.store.reader import Store

app = typer.Typer(help=__doc__, add_completion=False)

SAMPLE_SIZE = 100_000
PANEL_SIZE = 503
GCTA_SECONDS = 1.2  # for 9,020 variants and 503 samples; stated, since GCTA is not installable
GENTROPY_SECONDS = 17  # for 500 loci; stated, and used only where gentropy is not given

SUSIE_R_SCRIPT = """
directory <- commandArgs(TRUE)[1]
for (file in list.files(directory, "^locus", full.names = TRUE)) {
  rows <- as.matrix(read.table(file))
  fit <- susieR::susie_rss(rows[, 2], cor(t(rows[, -(1:2)])), n = %d)
  cat(sprintf("rs%%d\\t%%g\\n", as.integer(rows[, 1]), fit$pip), sep = "")
}
"""

GENTROPY_PICS_SCRIPT = """
import os, sys, time, pandas
os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
from pyspark.sql import SparkSession
from gentropy.dataset.study_locus import StudyLocus
from gentropy.method.pics import PICS
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
rows = [
    dict(studyLocusId=str(i), studyId=str(i), variantId="0", pValueMantissa=1.0,
         pValueExponent=-int(tags.strength.iloc[0]), qualityControls=[],
         ldSet=[(str(j), r2) for j, r2 in enumerate(tags.r2)])
    for i, tags in pandas.read_csv(sys.argv[1]).groupby("locus")
]
loci = StudyLocus(spark.createDataFrame(rows, StudyLocus.get_schema()), StudyLocus.get_schema())
start = time.perf_counter()
result = PICS.finemap(loci).annotate_credible_sets().df.select("studyId", "locus").collect()
print(time.perf_counter() - start)
for row in sorted(result, key=lambda row: int(row.studyId)):
    print(max(tag.posteriorProbability for tag in row.locus))
"""

COJOPY_SCRIPT = """
import sys, time, numpy, pandas
from cojopy.cojopy import COJO
rows, genotypes = pandas.read_csv(f"{sys.argv[1]}/rows"), numpy.load(f"{sys.argv[1]}/X.npy")
ld, start, cojo = genotypes @ genotypes.T, time.process_time(), COJO(maf_cutoff=0)
cojo.load_sumstats(sumstats=rows.astype({"SNP": str}), ld_matrix=ld)
print(*cojo.conditional_selection()["SNP"], time.process_time() - start)
"""


def write_study(directory, n_loci, n_variants, *, in_sample, max_causal=3, apart=20, seed=1):
    """Write a panel and a GWAS with loci spaced by `apart` Mb. Return the variants and dosages."""
    rng = np.random.default_rng(seed)
    cohort_size = PANEL_SIZE if in_sample else 5000
    segments = [simulate_segment(rng, n_variants, cohort_size, PANEL_SIZE) for _ in range(10)]
    parts, panels = [], []
    for locus in range(n_loci):
        segment = segments[locus % len(segments)]
        effects = np.zeros(len(segment.positions))
        causal = rng.choice(len(effects), rng.integers(1, max_causal + 1), replace=False)
        effects[causal] = (
            rng.choice([-1, 1], len(causal))
            * np.geomspace(7, 40, 99)[rng.integers(99, size=len(causal))]
        )
        z = simulate_z(rng, GenotypeLD(standardise(segment.cohort)), effects)
        eaf = segment.cohort.mean(axis=1) / 2
        se = (2 * SAMPLE_SIZE * eaf * (1 - eaf)) ** -0.5
        # Half a megabase, so that any one window contains the entire locus.
        pos = segment.positions // 2 + int((1 + apart * (locus // 22)) * SEGMENT_LENGTH_BP)
        columns = {"locus": locus, "chrom": str(locus % 22 + 1), "pos": pos, "eaf": eaf}
        part = pd.DataFrame(columns).assign(beta=z * se, se=se, causal=effects != 0)
        parts.append(part.assign(pos=np.maximum.accumulate(pos - part.index) + part.index))
        # Samples are rotated, or loci that share a segment would be in perfect LD.
        panels.append(np.roll(segment.cohort if in_sample else segment.panel, locus, axis=1))
    variants = pd.concat(parts, ignore_index=True).assign(
        effect_allele="G", other_allele="A", n=SAMPLE_SIZE
    )
    variants["rsid"] = "rs" + (variants.index + 1).astype("str")
    dosages = np.concatenate(panels)
    write_bed_files(directory / "panel", variants, pack_dosages(dosages), PANEL_SIZE)
    study = variants.drop(columns=["locus", "causal"])
    study.to_csv(directory / "gwas.tsv", sep="\t", index=False, float_format="%.6g")
    return variants, dosages


def time_finemap(directory, name, *flags):
    inputs = [directory / "gwas.tsv", "--ld", directory / "panel", "--build", "GRCh38"]
    _, cost = time_process([LOCUSMITH, "finemap", *inputs, "--out", directory / name, *flags])
    return Store(directory / name), cost


@app.callback(invoke_without_command=True)
def run_all_benchmarks(
    context: typer.Context,
    gentropy: str | None = None,
    cojopy: str | None = None,
    peer_loci: int = 90,
):
    if context.invoked_subcommand is None:
        time_cojo(cojopy)
        time_pics(gentropy)
        time_clump()
        time_command(peer_loci=peer_loci)


@app.command("command")
def time_command(loci: int = 90, peer_loci: int = 90):
    """The whole process against an R script. R's time is scaled up if it does fewer loci."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        variants, dosages = write_study(directory, loci, 1000, in_sample=True)
        for locus, locus_variants in variants[variants["locus"] < peer_loci].groupby("locus"):
            table = np.column_stack(
                [
                    locus_variants.index + 1,
                    locus_variants["beta"] / locus_variants["se"],
                    dosages[locus_variants.index],
                ]
            )
            np.savetxt(directory / f"locus{locus}", table, "%.7g")
        output, reference = time_process(["Rscript", "-e", SUSIE_R_SCRIPT % SAMPLE_SIZE, directory])
        expected = pd.read_table(io.StringIO(output), names=["rsid", "expected"])
        store, in_sample = time_finemap(
            directory, "in_sample", "--in-sample-ld", "--method", "susie"
        )
        merged = store.table("credible_sets").merge(expected)
        agreeing = np.mean(np.abs(merged["pip"] - merged["expected"]) < 0.02)
        assert agreeing > 0.9, agreeing
        seconds = reference.cpu_seconds * loci / peer_loci
        print(f"susieR: {seconds:.3g} CPU s; {agreeing:.1%} of listed PIPs within 0.02")
        costs = {"in sample": in_sample, "default": time_finemap(directory, "default")[1]}
        for label, cost in costs.items():
            print(f"finemap, {label}: {cost}; {seconds / cost.cpu_seconds:.0f} times as fast")


@app.command("routes")
def compare_methods(loci: int = 300, max_causal: int = 3, apart: float = 20):
    """Each method at its defaults, with a panel sampled independently of the study.

    With `--apart 0.5` the loci adjoin, as a polygenic trait's do, and are cut where LD still runs.
    """
    with tempfile.TemporaryDirectory() as name:
        variants, _ = write_study(
            Path(name), loci, 1000, in_sample=False, max_causal=max_causal, apart=apart
        )
        causal = set(variants.loc[variants["causal"], "rsid"])
        for method in Method:
            store, cost = time_finemap(Path(name), method, "--method", method)
            members = store.table("credible_sets").query("in_95")
            sets = members["rsid"].isin(causal).groupby(members["signal_id"])
            power = len(causal & set(members["rsid"])) / len(causal)
            print(
                f"{method}: {sets.ngroups} sets, coverage {sets.any().mean():.2f}, "
                f"power {power:.2f}, median size {sets.size().median():g}; {cost}"
            )


@app.command("cojo")
def time_cojo(cojopy: str | None = None):
    """Selection, joint and conditional statistics, from packed genotypes. cojopy is given LD."""
    rng = np.random.default_rng(1)
    dosages = np.concatenate([simulate_segment(rng, 3007, PANEL_SIZE, 2).cohort for _ in range(3)])
    effects, calls = np.zeros(len(dosages)), pack_dosages(dosages)
    causal = np.linspace(500, len(dosages) - 500, 6).astype(int)
    effects[causal] = [12, -9, 8, 10, -9, 15]
    ld, eaf = GenotypeLD(standardise(dosages)), dosages.mean(axis=1) / 2
    se = (2 * SAMPLE_SIZE * eaf * (1 - eaf)) ** -0.5
    beta = simulate_z(rng, ld, effects) * se

    def run_locusmith():
        statistics = compute_marginals(beta, se, eaf, np.full(len(se), SAMPLE_SIZE))
        region = Cojo(statistics, GenotypeLD(standardise(unpack_calls(calls, PANEL_SIZE))))
        selected = region.select(5.45, 100)
        return selected, region.fit_joint(selected), region.compute_conditional(selected)

    (selected, *_), cost = time_call(run_locusmith, repeats=9)
    assert (np.abs(ld.between(causal, np.array(selected))).max(axis=1) > 0.7).all()
    print(f"COJO: {len(dosages):,} variants, {len(selected)} selected: {cost}")
    print(f"{GCTA_SECONDS / cost.cpu_seconds:.0f} times GCTA's stated {GCTA_SECONDS} s")
    if cojopy:
        with tempfile.TemporaryDirectory() as directory:
            p = 10 ** -neg_log10_p_from_z(beta / se)
            variants = pd.DataFrame({"b": beta, "se": se, "p": p, "freq": eaf, "N": SAMPLE_SIZE})
            variants.assign(A1="G", A2="A").to_csv(f"{directory}/rows", index_label="SNP")
            np.save(f"{directory}/X.npy", ld.genotypes.astype(float))
            *reference, seconds = map(
                float, time_process([cojopy, "-c", COJOPY_SCRIPT, directory])[0].split()
            )
        # Perfect proxies tie.
        r = ld.between(np.array(reference, int), np.array(selected))
        assert len(reference) == len(selected)
        assert (np.abs(r).max(axis=0) > 0.99).all()
        print(f"cojopy: {seconds:.3g} CPU s; {seconds / cost.cpu_seconds:.0f} times")


@app.command("pics")
def time_pics(gentropy: str | None = None, loci: int = 500):
    """Posteriors and 95% sets from given r2. Spark's start is not counted."""
    rng = np.random.default_rng(1)
    inputs = [
        (int(rng.integers(8, 60)), np.append(1, rng.uniform(0.5, 1, 100))) for _ in range(loci)
    ]

    def run_locusmith():
        posteriors = (pics(strength, r2) for strength, r2 in inputs)
        return [posterior[credible_set(posterior)[0]] for posterior in posteriors]

    lead_posteriors, cost = time_call(run_locusmith, repeats=5)
    if gentropy is None:
        ratio = GENTROPY_SECONDS * loci / 500 / cost.cpu_seconds
        print(f"PICS: {cost}; {ratio:.0f} times gentropy's stated time")
        return
    with tempfile.NamedTemporaryFile() as file:
        tags = (
            pd.DataFrame({"locus": i, "strength": s, "r2": r}) for i, (s, r) in enumerate(inputs)
        )
        pd.concat(tags).to_csv(file.name, index=False)
        seconds, *expected = map(
            float, time_process([gentropy, "-c", GENTROPY_PICS_SCRIPT, file.name])[0].split()
        )
    np.testing.assert_allclose(lead_posteriors, expected, atol=1e-6)
    print(f"PICS: {cost}; gentropy: {seconds:.3g} s; {seconds / cost.wall_seconds:.0f} times")


@app.command("clump")
def time_clump(plink: str = "plink1.9", megabases: int = 1000):
    """LD clumping (p 5e-8, r2 0.1, 1 Mb) of a million variants, file reading included."""
    rng = np.random.default_rng(1)
    segments = [simulate_segment(rng, 1000, PANEL_SIZE, 2) for _ in range(10)]
    parts, calls = [], []
    for index in range(megabases):
        segment = segments[index % len(segments)]
        effects = np.zeros(len(segment.positions))
        effects[rng.integers(len(effects))] = rng.uniform(6, 20) * (rng.random() < 0.3)
        z = simulate_z(rng, GenotypeLD(standardise(segment.cohort)), effects)
        site = {
            "chrom": str(index // 50 + 1),
            "pos": segment.positions + index % 50 * SEGMENT_LENGTH_BP,
        }
        parts.append(pd.DataFrame(site).assign(P=10 ** -neg_log10_p_from_z(z)))
        calls.append(pack_dosages(segment.cohort))
    variants = pd.concat(parts, ignore_index=True).assign(effect_allele="G", other_allele="A")
    variants["rsid"] = variants["SNP"] = "rs" + (variants.index + 1).astype("str")
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name, "panel")
        write_bed_files(prefix, variants, np.concatenate(calls), PANEL_SIZE)
        variants[["SNP", "P"]].to_csv(f"{prefix}.tsv", sep="\t", index=False, float_format="%.6g")
        leads, cost = time_call(lambda: _clump_files(prefix), repeats=3)
        flags = ["--clump-p1", "5e-8", "--clump-p2", "5e-8", "--clump-r2", "0.1"]
        flags += ["--clump-kb", "1000", "--threads", "1"]
        files = ["--bfile", prefix, "--clump", f"{prefix}.tsv", "--out", prefix]
        _, reference = time_process([plink, *files, *flags, "--memory", "2000", "--silent"])
        expected = pd.read_csv(f"{prefix}.clumped", sep=r"\s+")
    # Perfect proxies tie, so leads are compared by p. PLINK's r2 is of estimated haplotypes.
    agreement = (
        np.isclose(leads[:, None], expected["P"].to_numpy(), rtol=0.01, atol=0).any(axis=0).mean()
    )
    assert agreement > 0.9, agreement
    print(
        f"{len(variants):,} variants; {len(leads)} leads, PLINK {len(expected)}, "
        f"{agreement:.1%} the same"
    )
    print(
        f"Clumping: {cost}; PLINK: {reference}; "
        f"{reference.cpu_seconds / cost.cpu_seconds:.1f} times"
    )


def _clump_files(prefix):
    """Clump the files at `prefix`, and return the p-values of the leads."""
    tabs, pool = pacsv.ParseOptions(delimiter="\t"), {"use_threads": False}
    study = pacsv.read_csv(f"{prefix}.tsv", pacsv.ReadOptions(**pool), tabs)
    study = study.filter(pc.less(study["P"], 5e-8))
    names = pacsv.ReadOptions(column_names=["chrom", "SNP", "cm", "pos", "a1", "a2"], **pool)
    panel = pacsv.read_csv(f"{prefix}.bim", names, tabs)
    study_indices = pc.index_in(panel["SNP"], study["SNP"]).fill_null(-1).to_numpy()
    panel_rows = np.flatnonzero(study_indices >= 0)
    p = study["P"].to_numpy()[study_indices[panel_rows]]
    calls = np.memmap(f"{prefix}.bed", np.uint8, "r", offset=3).reshape(len(panel), -1)
    ld = GenotypeLD(standardise(unpack_calls(calls[panel_rows], PANEL_SIZE)))
    positions = (panel["chrom"].to_numpy() * 10**9 + panel["pos"].to_numpy())[panel_rows]
    leads = assign_clump_leads(
        positions, -p, 1_000_000, lambda i, j: ld.between([i], j)[0] ** 2 >= 0.1
    )
    return p[get_lead_indices(leads)]


if __name__ == "__main__":
    app()
