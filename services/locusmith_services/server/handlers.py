"""Wraps each RPC with a concurrency limit, error translation, logging and metrics."""

import json
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import UTC, datetime
from typing import Any, NoReturn

import grpc
from prometheus_client import Counter, Gauge, Histogram

from locusmith.errors import LocusmithError
from locusmith_services.rpc.cancellation import is_call_active
from locusmith_services.rpc.registry import Rpc
from locusmith_services.rpc.status import OverloadedError, encode_error
from locusmith_services.rpc.transport import RUN_ID_HEADER

# A longer message exceeds gRPC's metadata limit, and that error replaces the real status.
# The limit is 8 KiB, and each non-ASCII byte is percent-encoded as three.
_MAX_STATUS_MESSAGE_BYTES = 1000
_MAX_RUN_ID_LENGTH = 64

_COMPLETED_CALLS = Counter("locusmith_calls", "Completed calls.", ["method", "code"])
_RUNNING_CALLS = Gauge("locusmith_calls_running", "Calls in progress.")
_CALL_SECONDS = Histogram(
    "locusmith_call_seconds",
    "Duration of calls.",
    ["method"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300),
)
_logger = logging.getLogger("locusmith.server")


def log_event(event: str, **fields: object) -> None:
    """Log `event` and `fields` as one line of JSON. Never pass a request or its headers."""
    _logger.info(json.dumps({"time": datetime.now(UTC).isoformat(), "event": event, **fields}))


class ConcurrencyLimiter:
    """Runs up to `max_calls` calls concurrently, and rejects further calls immediately."""

    def __init__(self, max_calls: int) -> None:
        self._max_calls = max_calls
        self._slots = threading.BoundedSemaphore(max_calls)
        # Allocators keep a heap per thread, so calls do not run on gRPC's larger thread pool.
        self._workers = ThreadPoolExecutor(max_calls)

    def create_handler(
        self, rpc: Rpc, method: Callable[[Any], Any]
    ) -> grpc.RpcMethodHandler[Any, Any]:
        """Return a gRPC handler that serves `rpc` by calling `method` on the parsed request."""

        def handle_unary(data: bytes, context: grpc.ServicerContext) -> Any:
            with self._track_call(rpc.name, context):
                request = rpc.parse_request(data)
                return self._workers.submit(copy_context().run, method, request).result()

        def handle_stream(data: bytes, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._track_call(rpc.name, context):
                yield from method(rpc.parse_request(data))

        serialise = rpc.response_type.SerializeToString
        if rpc.is_streaming:
            return grpc.unary_stream_rpc_method_handler(
                handle_stream, response_serializer=serialise
            )
        return grpc.unary_unary_rpc_method_handler(handle_unary, response_serializer=serialise)

    @contextmanager
    def _track_call(self, rpc_name: str, context: grpc.ServicerContext) -> Iterator[None]:
        if not self._slots.acquire(blocking=False):
            _COMPLETED_CALLS.labels(rpc_name, grpc.StatusCode.RESOURCE_EXHAUSTED.name).inc()
            message = f"The server is at its limit (--max-calls {self._max_calls}). Retry later."
            _abort_call(context, OverloadedError(message))
        start = time.monotonic()
        # If the client disconnects from a stream, GeneratorExit leaves this status unchanged.
        status, log_fields = grpc.StatusCode.CANCELLED, {}
        is_call_active.set(context.is_active)
        try:
            with _RUNNING_CALLS.track_inprogress():
                yield
            status = grpc.StatusCode.OK
        except Exception as error:
            status, _ = encode_error(error)
            log_fields["error"] = _format_error(error)
            if not isinstance(error, LocusmithError):
                log_fields["traceback"] = traceback.format_exc()
            _abort_call(context, error)
        finally:
            self._slots.release()
            seconds = time.monotonic() - start
            _COMPLETED_CALLS.labels(rpc_name, status.name).inc()
            _CALL_SECONDS.labels(rpc_name).observe(seconds)
            run_id = str(dict(context.invocation_metadata()).get(RUN_ID_HEADER, ""))
            log_event(
                "call",
                method=rpc_name,
                code=status.name,
                seconds=round(seconds, 4),
                run_id=run_id[:_MAX_RUN_ID_LENGTH],
                **log_fields,
            )


def _abort_call(context: grpc.ServicerContext, error: Exception) -> NoReturn:
    status, trailers = encode_error(error)
    context.set_trailing_metadata(tuple(trailers.items()))
    context.abort(status, _format_error(error))


def _format_error(error: Exception) -> str:
    message = str(error) if isinstance(error, LocusmithError) else repr(error)
    return message.encode(errors="replace")[:_MAX_STATUS_MESSAGE_BYTES].decode(errors="ignore")
