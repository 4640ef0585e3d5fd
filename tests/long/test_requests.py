"""The number of S3 requests, which can cost more than the computation."""

from collections import Counter

from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith_orchestrator import run
from tests.support.relay import run_relay


def test_run_of_200_studies_makes_fewer_requests_than_loci(minio, bucket, tmp_path, monkeypatch):
    shape = {"chromosomes": 6, "megabases": 15, "variants_per_mb": 100, "genes_per_mb": 3}
    write_dataset(SimulationSettings(traits=200, loci=20, tissues=1, **shape), tmp_path)
    with run_relay(minio, monkeypatch) as relay:
        store = run(config=tmp_path / "studies.yaml", out=bucket)
        requests = Counter(method for method, _ in relay.requests)
        loci = len(store.table("loci").query("n_signals > 0"))
    print(f"{requests.total():,} requests ({dict(requests)}) for {loci:,} loci")
    assert requests.total() < loci
