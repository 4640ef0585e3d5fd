"""Measurement of the CPU time, wall time and peak memory of a call or a process."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

LOCUSMITH = str(Path(sys.executable).with_name("locusmith"))
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.3g} CPU s, {self.wall_seconds:.3g} s, {self.peak_gb:.2f} GB"


def time_call[T](call: Callable[[], T], repeats: int = 1) -> tuple[T, Cost]:
    """Run `call` `repeats` times on one thread, and return its result and median cost.

    Peak memory is the maximum of this process so far.
    """
    costs = []
    with threadpool_limits(1):
        for _ in range(repeats):
            cpu, wall = time.process_time(), time.perf_counter()
            result = call()
            costs.append((time.process_time() - cpu, time.perf_counter() - wall))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, Cost(*sorted(costs)[repeats // 2], _convert_to_gigabytes(peak))


def time_process(command: Sequence[str | Path]) -> tuple[str, Cost]:
    """Run `command` with one BLAS thread, and return its standard output and cost."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    cpu = usage.ru_utime + usage.ru_stime
    return output, Cost(cpu, time.perf_counter() - start, _convert_to_gigabytes(usage.ru_maxrss))


def _convert_to_gigabytes(max_rss: int) -> float:
    return max_rss / (1e9 if sys.platform == "darwin" else 1e6)
