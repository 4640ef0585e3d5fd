"""A left join that accepts empty frames."""

import pandas as pd


def left_join(left: pd.DataFrame, right: pd.DataFrame, key: str) -> pd.DataFrame:
    """Join on the column `key`, which must be unique in `right`, keeping the index of `left`.

    `DataFrame.merge` can fail when both frames are empty.
    """
    right_columns = right.set_index(key).reindex(left[key]).set_index(left.index)
    return pd.concat([left, right_columns], axis=1)
