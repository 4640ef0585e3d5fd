"""A call's data is freed by reference counting, without the cyclic garbage collector."""

import gc
import weakref

import pandas as pd
import pytest

from locusmith.reference.panel import Panel
from locusmith.store.lookup import Finder
from locusmith_services.client.in_process import InProcessClient


@pytest.fixture
def gc_disabled():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("rpc", ["FinemapBatch", "GeneLdBatch", "GeneTestBatch", "ColocBatch"])
def test_call_retains_no_panel_or_frame(recorded_requests, gc_disabled, rpc):
    store, requests = recorded_requests
    live_object_counts = []
    for _ in range(2):
        InProcessClient(store.location).call(rpc, requests[rpc])
        live_object_counts.append(
            sum(type(instance) in (Panel, pd.DataFrame) for instance in gc.get_objects())
        )
    assert live_object_counts[0] == live_object_counts[1]


def test_finder_is_freed_without_garbage_collection(recorded_requests, gc_disabled):
    finder = Finder(recorded_requests[0])
    assert finder.frames("study", "simulated_trait_1")
    reference = weakref.ref(finder)
    del finder
    assert reference() is None
