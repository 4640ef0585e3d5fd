"""Measurement of a run by sampling its process tree, which includes Ray's workers."""

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.support.timing import Cost

_SAMPLING_INTERVAL_SECONDS = 0.25


def time_run(command: Sequence[str | Path], cpus: int = 2) -> Cost:
    """Run `command` on `cpus` CPUs; return its cost, including this process's child servers.

    Memory is the maximum sampled sum of private pages, which excludes shared libraries.
    """
    allowed = sorted(os.sched_getaffinity(0))[:cpus]
    # Use the default thread counts, as a user's run would.
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    before, _ = _sample_child_usage()
    cpu_seconds_by_pid, peak, start = {}, 0, time.perf_counter()
    with subprocess.Popen(
        ["taskset", "-c", ",".join(map(str, allowed)), *command],
        stdout=subprocess.DEVNULL,
        env=environment,
    ) as process:
        while process.returncode is None:
            seconds, memory = _sample_child_usage()
            cpu_seconds_by_pid, peak = cpu_seconds_by_pid | seconds, max(peak, memory)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLING_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu = sum(cpu_seconds_by_pid.values()) - sum(before.values())
    return Cost(cpu, time.perf_counter() - start, peak / 1e9)


def _sample_child_usage() -> tuple[dict[int, float], int]:
    seconds, memory = {}, 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times, pages = process.cpu_times(), process.memory_info()
            seconds[process.pid] = times.user + times.system
            memory += pages.rss - pages.shared
    return seconds, memory
