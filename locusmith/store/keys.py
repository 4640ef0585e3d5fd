"""Result keys, which identify a result by a hash of everything that determines it."""

import hashlib
import json

RESULT_KEY = "result_key"  # the name of the column that contains each row's key
KEY_PATTERN = r"\b[0-9a-f]{24}\b"


def compute_result_key(*inputs: object) -> str:
    """Return a hash of the JSON-serialisable `inputs`, as 24 hexadecimal digits."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:24]
