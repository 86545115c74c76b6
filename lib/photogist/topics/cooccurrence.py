"""Co-occurrence strength and latent semantic analysis (LSA) of terms."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from photogist.array_types import FloatArray, IntArray

LSA_RANK_BOUNDS = (20, 100)  # The rank is a quarter of the term count, clipped to these bounds.
MAX_CONTEXTS_PER_TERM = 300  # Nonzeros per row, so that the SVD's cost on the driver does not grow with the corpus.
ROWS_PER_BLOCK = 256


def iter_row_blocks(row_count: int) -> Iterator[slice]:
    """Return slices of `ROWS_PER_BLOCK` rows. Processing a square matrix by block keeps temporary arrays small."""
    return (slice(start, min(start + ROWS_PER_BLOCK, row_count)) for start in range(0, row_count, ROWS_PER_BLOCK))


def compute_cooccurrence(pair_counts: IntArray) -> FloatArray:
    """Return γ of Fan et al. for `pair_counts`, shape (n, n): the root of the geometric mean of P(a | b) and P(b | a).

    One vote is subtracted from each pair, because a pair that only one contributor uses is not evidence.
    """
    scales = 1 / np.sqrt(np.maximum(pair_counts.diagonal(), 1), dtype=np.float32)
    gamma = np.empty(pair_counts.shape, np.float32)
    for block in iter_row_blocks(len(pair_counts)):
        discounted_counts = np.maximum(pair_counts[block] - 1, 0).astype(np.float32)
        gamma[block] = np.sqrt(discounted_counts * (scales[block, None] * scales))
    np.fill_diagonal(gamma, 0)
    return gamma


def find_top_k_indices(values: FloatArray, k: int) -> IntArray:
    """Return the indices of the `k` largest positive `values` in descending order. Ties go to the lower index."""
    threshold = np.partition(values, -k)[-k] if k < len(values) else 0
    indices = np.flatnonzero(values >= threshold if threshold > 0 else values > 0)
    return indices[np.argsort(-values[indices], kind="stable")[:k]]


def compute_lsa_vectors(pair_counts: IntArray, seed: int) -> FloatArray:
    """Return one unit vector per term, from a truncated SVD of `pair_counts`. A term without contexts gets zeros.

    Fan et al. decompose the term-photo matrix, which relates terms that co-occur: `milkyway` and `stars`, but not
    `bird` and `birds`. Synonyms substitute for each other, so this decomposes the term-term matrix, weighted by
    smoothed pointwise mutual information.
    """
    vote_counts = pair_counts.diagonal()
    if pair_counts.sum() == vote_counts.sum():
        return np.zeros((len(pair_counts), 1))
    from sklearn.utils.extmath import randomized_svd  # Imported lazily: executors do not have scikit-learn.

    row_sums = np.maximum(pair_counts.sum(axis=1) - vote_counts, 1)
    context_probabilities = row_sums**0.75 / (row_sums**0.75).sum()  # The exponent down-weights rare contexts.
    rows = []
    for term_index, counts in enumerate(pair_counts):
        context_indices = np.flatnonzero(counts)
        expected_counts = row_sums[term_index] * context_probabilities[context_indices]
        weights = np.log1p(counts[context_indices] / expected_counts) * np.log1p(counts[context_indices])
        # Each term is a weak context of itself. Otherwise two terms that co-occur only with each other are orthogonal.
        weights[context_indices == term_index] = weights[context_indices != term_index].max(initial=0) / 2
        top_indices = find_top_k_indices(weights, MAX_CONTEXTS_PER_TERM)
        rows.append((context_indices[top_indices], weights[top_indices] / np.linalg.norm(weights[top_indices])))
    column_indices, weights = (np.concatenate(arrays) for arrays in zip(*rows, strict=True))
    row_offsets = np.cumsum([0, *(len(row[0]) for row in rows)])
    context_matrix = sparse.csr_array((weights, column_indices, row_offsets), shape=pair_counts.shape)
    rank = int(np.clip(len(pair_counts) // 4, *LSA_RANK_BOUNDS))
    left_vectors, singular_values, _ = randomized_svd(
        context_matrix, rank, n_oversamples=rank, n_iter=4, random_state=seed % 2**32
    )
    vectors = left_vectors * singular_values
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, norms, out=np.zeros_like(vectors), where=norms > 1e-6)
