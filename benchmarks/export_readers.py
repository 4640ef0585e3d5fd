"""Check that the GWAS Catalog's validator and gentropy accept the exports of a simulated run.

python -m benchmarks.export_readers [--gwas-ssf PYTHON] [--gentropy PYTHON]

Each needs a separate environment, and gentropy needs Java:

    pip install gwas-sumstats-tools==2.0.2  # on Python 3.13
    pip install gentropy==3.4.0  # on Python 3.12
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.support.timing import time_process
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith.steps.exports.api import export
from locusmith_orchestrator import run

VALIDATOR = """
import sys, yaml
from pathlib import Path
from gwas_sumstats_tools.schema.metadata import SumStatsMetadata
from gwas_sumstats_tools.validate import Validator
valid, message = Validator(Path(sys.argv[1])).validate()
assert valid, message
SumStatsMetadata(**yaml.safe_load(Path(sys.argv[2]).read_text()))
print(message)
"""

# from_parquet imposes gentropy's schema, so each file's schema is checked first. eCAVIAR is run
# on the sets, so that their nested variants are used too.
GENTROPY = """
import json, sys
from pyspark.sql import SparkSession
from gentropy.common.session import Session
from gentropy.dataset.colocalisation import Colocalisation
from gentropy.dataset.l2g_prediction import L2GPrediction
from gentropy.dataset.study_index import StudyIndex
from gentropy.dataset.study_locus import StudyLocus
from gentropy.method.colocalisation.ecaviar import ECaviar
options = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false",
           "sql.shuffle.partitions": "1"}
builder = SparkSession.builder.master("local[1]")
for name, value in options.items():
    builder = builder.config(f"spark.{name}", value)
spark = builder.getOrCreate()
classes = {"credible_set": StudyLocus, "study": StudyIndex, "colocalisation": Colocalisation,
           "l2g_prediction": L2GPrediction}
session, loaded = Session(log_level="ERROR"), {}
for name, cls in classes.items():
    cls(_df=spark.read.parquet(f"{sys.argv[1]}/{name}"), _schema=cls.get_schema())
    loaded[name] = cls.from_parquet(session, f"{sys.argv[1]}/{name}")
pairs = ECaviar.colocalise(loaded["credible_set"].find_overlaps()).df
print(json.dumps({"rows": {name: len(data.df.collect()) for name, data in loaded.items()},
                  "clpp": pairs.select("leftStudyLocusId", "rightStudyLocusId", "clpp").collect()}))
"""


def check_gwas_ssf(store, directory, python):
    paths = export(store, format="gwas-ssf", out=directory / "trait.tsv.gz").paths
    output, _ = time_process([python, "-c", VALIDATOR, *paths])
    n_rows = store.table("studies").query("kind == 'gwas'")["rows_used"].item()
    print(f"gwas-sumstats-tools, on {n_rows:,} rows and the metadata: {output.splitlines()[-1]}")


def check_open_targets(store, directory, python):
    export(store, format="open-targets", out=directory)
    output, _ = time_process([python, "-c", GENTROPY, directory])
    result = json.loads(output.splitlines()[-1])
    pairs = store.table("colocalisations").query("status != 'untestable'")
    assert result["rows"]["credible_set"] == len(store.table("signals"))
    assert result["rows"]["colocalisation"] == len(pairs)
    assert result["rows"]["l2g_prediction"] == len(store.table("gene_scores"))
    print(f"gentropy loaded {result['rows']}")
    locusmith_clpp = pairs.query("sets_overlap").set_index(["signal_id", "other_signal_id"])["clpp"]
    gentropy_clpp = {(left, right): clpp for left, right, clpp in result["clpp"]}
    assert gentropy_clpp.keys() == set(locusmith_clpp.index)
    # Locusmith also sums over the variants outside the 95% sets.
    max_difference = max(abs(locusmith_clpp[pair] - clpp) for pair, clpp in gentropy_clpp.items())
    print(f"The same {len(gentropy_clpp)} pairs overlap, with CLPP within {max_difference:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gwas-ssf", help="a Python that has gwas-sumstats-tools")
    parser.add_argument("--gentropy", help="a Python that has gentropy")
    options = parser.parse_args()
    if not (options.gwas_ssf or options.gentropy):
        parser.error("pass --gwas-ssf or --gentropy")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        # The validator requires every autosome and 100,000 rows.
        settings = SimulationSettings(
            chromosomes=22, megabases=4, variants_per_mb=1200, loci=15, tissues=1
        )
        write_dataset(settings, directory)
        store = run(config=directory / "studies.yaml", out=directory / "store")
        if options.gwas_ssf:
            check_gwas_ssf(store, directory, options.gwas_ssf)
        if options.gentropy:
            check_open_targets(store, directory / "open_targets", options.gentropy)
