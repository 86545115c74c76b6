"""A bag of SIFT visual words: the concept classifier's input in the classic feature space."""

import numpy as np

from photogist.array_types import FloatArray, PixelArray
from photogist.features.encoding import KEYPOINT_DIMENSION
from photogist.numerics.kmeans import find_nearest_centers, fit_kmeans

MAX_WORDS = 256
MAX_TRAINING_PHOTOS = 256


def fit_visual_words(descriptors: PixelArray) -> FloatArray:
    """Cluster keypoint `descriptors` (n, 32, 64) into a vocabulary of shape (words, 64)."""
    sample = descriptors[:MAX_TRAINING_PHOTOS].reshape(-1, KEYPOINT_DIMENSION).astype(np.float32)
    return np.rint(fit_kmeans(sample, MAX_WORDS, np.random.default_rng(0)))


def compute_word_histograms(descriptors: PixelArray, visual_words: FloatArray) -> FloatArray:
    """Return the square roots of each photo's word frequencies, shape (n, words). Rows have unit norm."""
    photo_count, keypoint_count, word_count = len(descriptors), descriptors.shape[1], len(visual_words)
    word_indices, _ = find_nearest_centers(descriptors.reshape(-1, KEYPOINT_DIMENSION).astype(np.float32), visual_words)
    bin_indices = np.repeat(np.arange(photo_count), keypoint_count) * word_count + word_indices
    word_counts = np.bincount(bin_indices, minlength=photo_count * word_count).reshape(photo_count, -1)
    return np.sqrt(word_counts / keypoint_count, dtype=np.float32)
