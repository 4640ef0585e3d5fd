"""A TCP proxy for a test's S3 server, which counts requests and interrupts transfers."""

import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

_REQUEST = re.compile(rb"(GET|PUT|POST|HEAD|DELETE) (\S+) HTTP/1\.1\r\n")


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.last_request = ("", "")
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            response_thread = threading.Thread(
                target=self.forward_bytes, args=(upstream, self.request, "GET")
            )
            response_thread.start()
            self.forward_bytes(self.request, upstream, "PUT")
            response_thread.join()

    def forward_bytes(self, source, sink, body_method):
        """Copy `source` to `sink`. This direction carries the bodies of `body_method`."""
        with suppress(OSError):
            while data := source.recv(2**16):
                if request := _REQUEST.match(data):
                    self.last_request = (request[1].decode(), request[2].decode())
                    self.server.requests.append(self.last_request)
                method, path = self.last_request
                in_body = method == body_method and path.endswith(".parquet") and len(data) > 4096
                if in_body and (hook := self.server.transfer_hooks.pop(method, None)):
                    sink.sendall(data[: len(data) // 2])
                    hook()
                    break
                sink.sendall(data)
        for endpoint in (source, sink):
            with suppress(OSError):
                endpoint.shutdown(socket.SHUT_RDWR)


@contextmanager
def run_relay(server, monkeypatch):
    """Proxy S3 traffic to `server`. `transfer_hooks[method]` is called once, during a body."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Connection) as relay:
        relay.daemon_threads = True
        relay.target = ("127.0.0.1", int(server.address.rpartition(":")[2]))
        relay.requests, relay.transfer_hooks = [], {}
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.server_address[1]}")
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
