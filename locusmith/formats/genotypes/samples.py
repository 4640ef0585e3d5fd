"""Read a panel's samples: `sample_id`, `male` (null if unknown), and population columns."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile

_ID_COLUMNS = ("iid", "sample", "sampleid", "samplename", "individualid", "s", "id")
_SEX_COLUMNS = ("sex", "gender")
_POPULATION_COLUMNS = (
    *("pop", "population", "populationcode"),
    *("superpop", "superpopulation", "superpopulationcode", "ancestry"),
)
_IS_MALE = {"1": True, "m": True, "male": True, "2": False, "f": False, "female": False}


def build_samples_frame(
    ids: list[str] | pd.Series, sexes: list[str] | pd.Series | None
) -> pd.DataFrame:
    """Return `sample_id` from `ids`, and `male` from the codes or labels in `sexes`."""
    samples = pd.DataFrame({"sample_id": ids, "male": sexes}, dtype="str")
    return samples.assign(male=samples["male"].str.lower().map(_IS_MALE).astype("boolean"))


def read_sample_table(path: Path) -> pd.DataFrame:
    """Read a .psam, the 1000 Genomes .panel file, or any table with equivalent columns."""
    table = TableFile(path, _ID_COLUMNS + _SEX_COLUMNS + _POPULATION_COLUMNS, short_rows=True)
    header = set(map(normalise_column_name, table.names))
    id_columns, sex_columns, population_columns = (
        [name for name in names if name in header]
        for names in (_ID_COLUMNS, _SEX_COLUMNS, _POPULATION_COLUMNS)
    )
    if not id_columns:
        raise InputError(f"{path}: expected a header line with a column named sample or IID.")
    rows = table.read(
        dict.fromkeys(id_columns[:1] + sex_columns[:1] + population_columns, pa.string())
    )
    samples = build_samples_frame(
        rows[id_columns[0]], rows[sex_columns[0]] if sex_columns else None
    )
    return samples.assign(**{name: rows[name].str.upper() for name in population_columns})


def read_oxford_samples(path: Path) -> pd.DataFrame:
    """Read a BGEN file's .sample, whose header is followed by a line of column types."""
    table = TableFile(path, ("ID_1", "ID_2", "ID", "missing", "sex"))
    names = {normalise_column_name(name): name for name in table.names}
    id_column, sex_column = names.get("id2", table.names[0]), names.get("sex")
    rows = table.read(dict.fromkeys(filter(None, [id_column, sex_column]), pa.string()))[1:]
    return build_samples_frame(
        rows[id_column].tolist(), rows[sex_column].tolist() if sex_column else None
    )


def read_id_columns(path: Path) -> list[pd.Series]:
    """Return the candidate id columns of a sample list: the second (IID), then the first."""
    table = TableFile(path, names=("first", "second"), short_rows=True)
    rows = table.read(dict.fromkeys(table.names, pa.string()))
    return [rows[name].dropna() for name in reversed(table.names)]
