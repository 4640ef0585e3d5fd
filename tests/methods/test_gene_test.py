"""The gene test, compared with closed forms and reference implementations."""

import numpy as np
import pytest
from scipy import stats

from locusmith.genome.genotypes import pack_dosages
from locusmith.methods import gene_test
from locusmith.methods.gene_test import (
    build_correlation_matrix,
    compute_gene_ld,
    merge_perfect_proxies,
    snp_wise_mean,
)
from locusmith.methods.ld import standardise
from locusmith.simulate.haplotypes import simulate_segment


@pytest.fixture(scope="module")
def genotypes():
    return standardise(simulate_segment(np.random.default_rng(0), 600, 150, 2).cohort)


def compute_spectrum(genotypes):
    return compute_gene_ld([genotypes], np.array([1]), np.array([2])).spectra[0]


@pytest.mark.parametrize("copies", [1, 40])
def test_snp_wise_mean_returns_variant_p_for_perfect_proxies(genotypes, copies):
    result = snp_wise_mean(np.full(copies, -5.0), compute_spectrum(genotypes[[0] * copies]))
    assert 10**-result.neg_log10_p == pytest.approx(2 * stats.norm.sf(5), rel=1e-4)
    assert result.z == pytest.approx(stats.norm.isf(2 * stats.norm.sf(5)), abs=1e-4)
    assert result.effective_size == 1


@pytest.mark.parametrize(("blocks", "size"), [(100, 90), (25, 41), (4, 11)])
def test_effective_size_decreases_with_perfect_proxy_blocks(blocks, size):
    assert snp_wise_mean(np.ones(100), np.full(blocks, 100 / blocks)).effective_size == size


@pytest.mark.parametrize("z", [0, 1e4])
def test_snp_wise_mean_returns_finite_z_at_extremes(z):
    result = snp_wise_mean(np.full(2000, float(z)), np.ones(2000))
    assert np.isfinite([result.z, result.neg_log10_p]).all()
    assert result.z > 100 if z else result.z < -30


@pytest.mark.parametrize("count", [3, 40, 400])
def test_snp_wise_mean_returns_uniform_p_under_null(genotypes, count):
    gene_genotypes = genotypes[:count]
    draws = (
        np.random.default_rng(count).standard_normal((1500, gene_genotypes.shape[1]))
        @ gene_genotypes.T
    )
    spectrum = compute_spectrum(gene_genotypes)
    p = [10 ** -snp_wise_mean(z, spectrum).neg_log10_p for z in draws]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_compute_gene_ld_matches_full_ld_matrix(genotypes):
    rng = np.random.default_rng(1)
    # Genes that overlap, nest, have more variants than samples, or are too distant to correlate.
    first_indices = np.sort(rng.integers(0, 590, 75))
    stops = np.minimum(first_indices + rng.choice([1, 5, 30, 200], 75, p=[0.2, 0.4, 0.3, 0.1]), 600)
    spans = list(map(slice, first_indices, stops, strict=True))
    starts, ends = 40_000 * first_indices, 40_000 * stops
    result = compute_gene_ld((genotypes[span] for span in spans), starts, ends)

    r = np.corrcoef(genotypes)
    for span, spectrum in zip(spans, result.spectra, strict=True):
        values = np.linalg.eigvalsh(r[span, span])
        np.testing.assert_allclose(spectrum[spectrum > 1e-3], values[values > 1e-3], atol=1e-4)
    sums = np.array([[np.sum(r[a, b] ** 2) for b in spans] for a in spans])
    gaps = np.subtract.outer(starts, ends)
    is_near = np.maximum(gaps, gaps.T) <= 5_000_000
    expected = is_near * sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal()))
    assert 0.2 < is_near.mean() < 0.8
    np.testing.assert_allclose(build_correlation_matrix(result.correlations), expected, atol=1e-4)


def test_merge_perfect_proxies_preserves_gene_ld():
    dosages = simulate_segment(np.random.default_rng(0), 300, 101, 2).cohort.repeat(2, axis=0)
    dosages[::7, 3] = -1
    genes, positions = [dosages[:9], dosages[:400], dosages[300:]], np.arange(3)
    merged = [merge_perfect_proxies(pack_dosages(gene), 101) for gene in genes]
    assert len(merged[1]) < 300
    result, expected = (
        compute_gene_ld(inputs, positions, positions)
        for inputs in (merged, map(standardise, genes))
    )
    for actual, full in zip(result.spectra, expected.spectra, strict=True):
        np.testing.assert_allclose(actual[actual > 1e-3], full[full > 1e-3], atol=1e-4)
    np.testing.assert_allclose(result.correlations[2], expected.correlations[2], atol=1e-5)


def test_compute_gene_ld_subsamples_correlations_but_not_spectra(genotypes, monkeypatch):
    genes, positions = [genotypes[:200], genotypes[100:300], genotypes[500:520]], np.arange(3)
    full = compute_gene_ld(genes, positions, positions)
    monkeypatch.setattr(gene_test, "_MAX_CORRELATION_SAMPLES", 120)
    subsampled = compute_gene_ld(genes, positions, positions)
    for actual, expected in zip(subsampled.spectra, full.spectra, strict=True):
        np.testing.assert_allclose(actual[-10:], expected[-10:], rtol=1e-4)
    np.testing.assert_allclose(
        build_correlation_matrix(subsampled.correlations),
        build_correlation_matrix(full.correlations),
        atol=0.05,
    )
