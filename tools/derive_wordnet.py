"""Generate the WordNet files in the package by reading WordNet 3.0 with NLTK.

    python tools/derive_wordnet.py /usr/share/wordnet    # Debian's wordnet-base

Loading WordNet with NLTK takes longer than a small build and needs 28 MB of files. The two Parquet files contain only
the fields that `photogist.tags.wordnet` reads.
"""

import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nltk
import pyarrow as pa
import pyarrow.parquet as pq
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from photogist.tags.normalization import DATA_DIRECTORY, compute_tag_key
from photogist.tags.wordnet import SENSES_PATH, WORDS_PATH

# The noun files of lexnames(5WN), at indices 3 to 28 of 45. Debian's package omits the `lexnames` file.
NOUN_CATEGORIES = (
    "Tops act animal artifact attribute body cognition communication event feeling food group location motive object "
    "person phenomenon plant possession process quantity relation shape state substance time"
)


class LocalWordNetReader(WordNetCorpusReader):  # type: ignore[misc]
    def map_wn(self, version: str = "wordnet") -> None:
        """Do nothing. The base implementation requires a corpus from NLTK's downloader."""


@contextmanager
def open_wordnet(wordnet_directory: Path) -> Iterator[Any]:
    """Yield an NLTK reader for a temporary copy of `wordnet_directory`. NLTK rejects files that another user owns."""
    with tempfile.TemporaryDirectory() as copy_directory:
        for path in filter(Path.is_file, wordnet_directory.iterdir()):
            shutil.copyfile(path, Path(copy_directory, path.name))
        categories = [*["other"] * 3, *NOUN_CATEGORIES.split(), *["other"] * 16]
        lines = (f"{index:02} {category} 0\n" for index, category in enumerate(categories))
        Path(copy_directory, "lexnames").write_text("".join(lines))
        nltk.data.path.append(copy_directory)
        yield LocalWordNetReader(copy_directory, None)


def build_sense_table(reader: Any, sense_ids: dict[Any, int]) -> pa.Table:
    """Return one row per noun synset in `sense_ids`, in id order."""

    def build_row(synset: Any) -> dict[str, Any]:
        holonyms = synset.part_holonyms() + synset.substance_holonyms() + synset.topic_domains()
        words = re.findall("[a-z]{3,}", synset.definition().lower())
        return {
            "name": synset.name(),
            "category": synset.lexname(),
            "proper": bool(synset.instance_hypernyms()),
            "parents": sorted(sense_ids[hypernym] for hypernym in synset.hypernyms() + synset.instance_hypernyms()),
            "wholes": sorted(sense_ids[holonym] for holonym in holonyms if holonym in sense_ids),
            "definition": " ".join(word for word in words if reader.morphy(word, "n") or reader.morphy(word, "a")),
        }

    return pa.Table.from_pylist([build_row(synset) for synset in sense_ids])


def build_word_table(reader: Any, sense_ids: dict[Any, int], wordnet_directory: Path) -> pa.Table:
    """Return one row per tag key, with its noun senses by descending frequency and their use counts."""
    count_lines = (wordnet_directory / "cntlist.rev").read_text().splitlines()
    use_counts = {lemma_key: int(count) for lemma_key, _, count in map(str.split, count_lines)}
    sense_counts: dict[str, dict[int, int]] = defaultdict(dict)
    adjective_counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    # Sort `blackbird` before `black_bird`, so that a key's first sense belongs to the lemma that equals the key.
    for lemma_name in sorted(reader.all_lemma_names(), key=lambda name: (name != compute_tag_key(name), name)):
        key = compute_tag_key(lemma_name)
        spellings.setdefault(key, lemma_name.replace("_", " "))
        for lemma in reader.lemmas(lemma_name):
            if lemma.synset() in sense_ids:
                sense_counts[key].setdefault(sense_ids[lemma.synset()], use_counts.get(lemma.key(), 0))
            elif lemma.synset().pos() in "as":
                adjective_counts[key] += 1 + use_counts.get(lemma.key(), 0)
    singulars = {
        compute_tag_key(plural): compute_tag_key(singular)
        for plural, singular, *_ in map(str.split, (wordnet_directory / "noun.exc").read_text().splitlines())
    }
    return pa.Table.from_pylist(
        [
            {
                "key": key,
                "spelling": spellings[key] if spellings.get(key, key) != key else None,
                "senses": list(sense_counts[key]),
                "uses": list(sense_counts[key].values()),
                "adjective_uses": adjective_counts[key],
                "singular": singulars.get(key),
            }
            for key in sorted(spellings | singulars)
        ]
    )


def main(wordnet_directory: Path) -> None:
    with open_wordnet(wordnet_directory) as reader:
        sense_ids = {synset: sense_id for sense_id, synset in enumerate(reader.all_synsets("n"))}
        tables = {
            SENSES_PATH: build_sense_table(reader, sense_ids),
            WORDS_PATH: build_word_table(reader, sense_ids, wordnet_directory),
        }
    for path, table in tables.items():
        pq.write_table(table, path, compression="zstd", compression_level=19, use_dictionary=False)
    license_lines = re.findall(r"^  \d+ ?(.*?) *$", (wordnet_directory / "data.noun").read_text(), flags=re.MULTILINE)
    (DATA_DIRECTORY / "WORDNET-LICENSE").write_text("\n".join(license_lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
