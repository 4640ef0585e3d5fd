"""Retries for transient errors."""

import math
import os
import random
from collections.abc import Callable

import tenacity

from locusmith.errors import InputError, StorageFullError, UnavailableError

_DEFAULT_TIMEOUT_SECONDS = 60
# One S3 read timeout lasts as long as the default retry timeout, and must still be retried.
_MIN_ATTEMPTS = 2
_BACKOFF = tenacity.wait_exponential(multiplier=0.1, max=5)  # seconds


def call_with_retries[T](operation: Callable[[], T]) -> T:
    """Return the result of `operation`, retrying UnavailableError with exponential backoff.

    The last error is raised once there have been at least two attempts and
    LOCUSMITH_RETRY_SECONDS have elapsed, including the time spent in `operation`. Full storage is
    not retried, since it lasts until the user frees space.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(UnavailableError)
        & tenacity.retry_if_not_exception_type(StorageFullError),
        stop=tenacity.stop_after_delay(_read_timeout_seconds())
        & tenacity.stop_after_attempt(_MIN_ATTEMPTS),
        wait=_compute_delay_seconds,
        reraise=True,
    )
    return retrying(operation)


def _compute_delay_seconds(state: tenacity.RetryCallState) -> float:
    # Jitter prevents workers that failed together from retrying together.
    return _BACKOFF(state) * random.uniform(0.5, 1.5)


def _read_timeout_seconds() -> float:
    text = os.environ.get("LOCUSMITH_RETRY_SECONDS", "").strip()
    try:
        seconds = float(text or _DEFAULT_TIMEOUT_SECONDS)
    except ValueError:
        seconds = math.nan
    if math.isnan(seconds) or seconds < 0:
        raise InputError(
            f"LOCUSMITH_RETRY_SECONDS is {text!r}: expected a non-negative number of seconds. "
            f"Unset it for the default, {_DEFAULT_TIMEOUT_SECONDS}."
        )
    return seconds
