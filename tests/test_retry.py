"""The retry timeout, on a fake clock."""

import time
from types import SimpleNamespace

import pytest

from locusmith.errors import InputError, UnavailableError
from locusmith.retry import call_with_retries


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0, delays=[])

    def advance_clock(seconds):
        clock.seconds += seconds
        clock.delays.append(seconds)

    monkeypatch.setattr(time, "monotonic", lambda: clock.seconds)
    monkeypatch.setattr(time, "sleep", advance_clock)
    monkeypatch.delenv("LOCUSMITH_RETRY_SECONDS", raising=False)
    return clock


def count_attempts(clock, call_seconds, error_type=UnavailableError):
    start_times = []

    def raise_error():
        start_times.append(clock.seconds)
        clock.seconds += call_seconds
        raise error_type("failed")

    with pytest.raises(error_type):
        call_with_retries(raise_error)
    return len(start_times)


@pytest.mark.parametrize(("call_seconds", "expected_count"), [(25, 3), (60, 2), (3600, 2)])
def test_timeout_includes_duration_of_slow_calls(clock, call_seconds, expected_count):
    assert count_attempts(clock, call_seconds) == expected_count


def test_delay_grows_until_timeout_expires(clock):
    count_attempts(clock, call_seconds=0)
    assert 60 <= clock.seconds <= 67.5
    assert clock.delays[0] <= 0.15
    assert 2.5 <= clock.delays[-1] <= 7.5


def test_zero_timeout_allows_two_attempts(clock, monkeypatch):
    monkeypatch.setenv("LOCUSMITH_RETRY_SECONDS", "0")
    assert count_attempts(clock, call_seconds=0) == 2


def test_permanent_error_is_not_retried(clock):
    assert count_attempts(clock, call_seconds=0, error_type=InputError) == 1


def test_retry_returns_first_successful_result(clock):
    def succeed_after_one_second():
        if clock.seconds < 1:
            raise UnavailableError("failed")
        return "result"

    assert call_with_retries(succeed_after_one_second) == "result"


@pytest.mark.parametrize("value", ["soon", "60s", "-1", "nan"])
def test_invalid_timeout_raises_input_error(monkeypatch, value):
    monkeypatch.setenv("LOCUSMITH_RETRY_SECONDS", value)
    with pytest.raises(InputError, match=f"LOCUSMITH_RETRY_SECONDS is '{value}'"):
        call_with_retries(lambda: None)
