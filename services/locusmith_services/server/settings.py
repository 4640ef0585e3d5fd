"""The settings of `locusmith serve`."""

from dataclasses import dataclass
from pathlib import Path

from locusmith.settings.fields import setting


@dataclass(frozen=True)
class ServerSettings:
    listen: str = setting(
        "127.0.0.1:50051", "A non-loopback address requires LOCUSMITH_TOKEN.", metavar="HOST:PORT"
    )
    max_calls: int = setting(
        4, "Maximum concurrent calls; further calls are rejected.", minimum=1, maximum=1000
    )
    tls_cert: Path | None = setting(None, "The server's certificate chain.", metavar="PEM")
    tls_key: Path | None = setting(None, "The certificate's private key.", metavar="PEM")
    metrics: str | None = setting(
        None, "Serve Prometheus metrics on this address.", metavar="HOST:PORT"
    )
    grace: float = setting(25, "Seconds that calls may take to finish at shutdown.", minimum=0)
