"""Time WordNet path lengths for all pairs of 4,000 nouns, against NLTK on a sample of the pairs.

    python -m benchmarks.topics_wordnet /usr/share/wordnet

Both compute the shortest path over all senses of two words. photogist's time includes loading its WordNet files.
NLTK's time excludes loading the corpus and the senses.
"""

import importlib
import itertools
import random
import sys
import time
from pathlib import Path

from benchmarks.topics_corpus import list_frequent_nouns
from photogist.tags import wordnet
from tools.derive_wordnet import open_wordnet

NOUN_COUNT = 4000
SAMPLE_SIZE = 20_000


def main(wordnet_directory: Path) -> None:
    keys = list_frequent_nouns(NOUN_COUNT)
    importlib.reload(wordnet)  # Discards the caches that `list_frequent_nouns` filled.
    start_time = time.perf_counter()
    sense_id_lists = [wordnet.get_noun_sense_ids(key) for key in keys]
    lengths = wordnet.compute_path_lengths(sense_id_lists)
    photogist_seconds = time.perf_counter() - start_time

    rng = random.Random(0)
    index_pairs = [rng.sample(range(NOUN_COUNT), 2) for _ in range(SAMPLE_SIZE)]
    with open_wordnet(wordnet_directory) as reader:
        synsets = [[reader.synset(wordnet.get_sense(sense_id).name) for sense_id in ids] for ids in sense_id_lists]
        start_time = time.perf_counter()
        expected_lengths = [
            min(source.shortest_path_distance(target) for source, target in itertools.product(synsets[i], synsets[j]))
            for i, j in index_pairs
        ]
        nltk_seconds = (time.perf_counter() - start_time) / SAMPLE_SIZE * NOUN_COUNT * (NOUN_COUNT - 1) / 2
    match_count = sum(lengths[*pair] == length for pair, length in zip(index_pairs, expected_lengths, strict=True))
    print(
        f"photogist {photogist_seconds:.2f} s, NLTK {nltk_seconds:.0f} s: "
        f"{nltk_seconds / photogist_seconds:.0f}x faster; {match_count} of {SAMPLE_SIZE} distances equal"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
