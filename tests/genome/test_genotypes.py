"""Operations on packed calls, compared with the same operations on dosages."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from locusmith.genome.genotypes import (
    compute_allele_frequencies,
    mask_haploid_heterozygotes,
    pack_dosages,
    select_samples,
    unpack_calls,
)


def test_pack_dosages_matches_plink_encoding():
    assert pack_dosages(np.array([[2, -1, 1, 0, 0]])).tolist() == [[0b11_10_01_00, 0b11]]


@given(st.integers(1, 150), st.integers(0, 1000))
def test_packed_operations_match_dosage_operations(n_samples, seed):
    rng = np.random.default_rng(seed)
    dosages, is_male = rng.integers(-1, 3, (20, n_samples)), rng.random(n_samples) < 0.5
    calls, male_indices = pack_dosages(dosages), np.flatnonzero(is_male)
    np.testing.assert_array_equal(unpack_calls(calls, n_samples), dosages)
    np.testing.assert_array_equal(
        select_samples(calls, male_indices), pack_dosages(dosages[:, male_indices])
    )

    dosages[(dosages == 1) & is_male] = -1
    calls = mask_haploid_heterozygotes(calls, is_male)
    np.testing.assert_array_equal(calls, pack_dosages(dosages))
    for is_haploid, copies in ((None, 2), (is_male, np.where(is_male, 1, 2))):
        weights = copies * (dosages >= 0)
        with np.errstate(invalid="ignore"):
            expected = (weights * dosages / 2).sum(axis=1) / weights.sum(axis=1)
        np.testing.assert_allclose(
            compute_allele_frequencies(calls, n_samples, is_haploid), expected
        )
