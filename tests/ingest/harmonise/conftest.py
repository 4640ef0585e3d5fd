from itertools import count

import pytest

from tests.support.studies import simulate_variants


@pytest.fixture
def variants():
    return simulate_variants()


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a table or a string to a new file."""
    numbers = count()

    def write(content, suffix=".tsv"):
        path = tmp_path / f"study{next(numbers)}{suffix}"
        if isinstance(content, str):
            path.write_bytes(content.encode())
        elif suffix == ".parquet":
            content.to_parquet(path)
        else:
            content.to_csv(path, sep="\t", index=False)
        return path

    return write
