"""Batching of work items. Larger batches write fewer objects; smaller ones balance load better."""

from collections.abc import Iterator, Sequence

from locusmith_services.rpc.batch import MAX_JOBS

_MAX_SECONDS = 5.0
_MIN_SECONDS = 0.5
_TASKS_PER_WORKER = 4


def split_into_batches[T](
    work_items: Sequence[tuple[T, float]], worker_count: int
) -> Iterator[tuple[list[T], float]]:
    """Split pairs of (item, estimated seconds) into consecutive batches, each with its seconds."""
    target_seconds = sum(seconds for _, seconds in work_items) / (worker_count * _TASKS_PER_WORKER)
    limit_seconds = min(max(target_seconds, _MIN_SECONDS), _MAX_SECONDS)
    items: list[T] = []
    batch_seconds = 0.0
    for item, seconds in work_items:
        if items and (batch_seconds + seconds > limit_seconds or len(items) == MAX_JOBS):
            yield items, batch_seconds
            items, batch_seconds = [], 0.0
        items.append(item)
        batch_seconds += seconds
    if items:
        yield items, batch_seconds
