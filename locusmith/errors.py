"""Expected errors, which the command line reports without a traceback.

Each class has a stable `code`. Programs use the class or the code, never the message.
"""


class LocusmithError(Exception):
    """Base class of errors whose message is sufficient for the user."""

    code = "error"
    exit_status = 1


class InputError(LocusmithError):
    """Invalid input or usage. The message names the file, the value and, if possible, the fix."""

    code = "invalid_input"
    exit_status = 2


class UnavailableError(LocusmithError):
    """A transient failure of the object store or a service. Repeating the command resumes it."""

    code = "unavailable"


class StorageFullError(UnavailableError):
    """The disk, quota or bucket has no space left."""

    code = "storage_full"


class CorruptionError(LocusmithError):
    """The object `shard` is missing or fails its checksum. A run recomputes its results."""

    code = "corrupt_shard"

    def __init__(self, shard: str) -> None:
        super().__init__(shard)  # unpickling passes `args` back to the constructor
        self.shard = shard

    def __str__(self) -> str:
        return (
            f"Shard {self.shard} is missing from the store or corrupt. "
            "Run `locusmith store repair`, then repeat the command."
        )


class StudiesFailedError(LocusmithError):
    """The studies in `failures` were skipped. The others are published at `location`."""

    code = "studies_failed"

    def __init__(self, location: str, failures: dict[str, Exception]) -> None:
        lines = [
            f"  {study_id}: {error if isinstance(error, LocusmithError) else repr(error)}"
            for study_id, error in failures.items()
        ]
        super().__init__("\n".join(["These studies failed; the others were published.", *lines]))
        self.location, self.failures = location, failures
        self.exit_status = min(getattr(error, "exit_status", 1) for error in failures.values())
