"""Thread pools for reading, hashing and compression, which release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

_MAX_THREADS = 4  # further threads would only wait for the GIL, each with an item in memory


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function` of each of `items`, in order. An exception cancels the pending items."""
    with ThreadPoolExecutor(min(pa.cpu_count(), _MAX_THREADS)) as pool:
        return list(pool.map(function, items))


def prefetch_items[T](items: Iterator[T]) -> Iterator[T]:
    """Yield `items`, producing the next one in a background thread. No item may be None."""
    if pa.cpu_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(next, items, None)
        while (item := future.result()) is not None:
            future = pool.submit(next, items, None)
            yield item
