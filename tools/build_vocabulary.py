"""Generate the text space's vocabulary from tools/vocabulary.toml. It takes two minutes and downloads CLIP.

    python tools/build_vocabulary.py

The text vectors come from laion/CLIP-ViT-B-32-laion2B-s34B-b79K (LAION, MIT license), and the senses from WordNet 3.0.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from photogist.array_types import FloatArray
from photogist.numerics.vectors import quantize_rows
from photogist.settings.text import TextSettings
from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key
from photogist.text.clip import PROMPT_TEMPLATES, TextEncoder, load_text_encoder
from photogist.text.vocabulary import VOCABULARY_PATH

SOURCE_PATH = Path(__file__).with_name("vocabulary.toml")
UNLIKE_WEIGHT = 0.5
_SEPARATOR_PATTERN = re.compile(r",(?![^()]*\))")  # A comma outside parentheses.
_ENTRY_PATTERN = re.compile(r"(?P<labels>[^(=>]+?)(?: \((?P<text>.+)\))?(?: =(?P<sense>\S*))?(?: >(?P<parent>.+))?")


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of vocabulary.toml, whose header describes the keys."""

    senses: list[str]
    names: str = ""
    terms: str = ""
    parent: str | None = None
    hint: str | None = None
    prompts: tuple[str, ...] = PROMPT_TEMPLATES
    unlike: tuple[str, ...] = ()
    is_proper: bool = False
    is_context: bool = False


@dataclass(frozen=True)
class SourceEntry:
    label: str
    synonyms: list[str]
    prompt_text: str
    sense_id: int | None
    parent_label: str | None
    can_name_topic: bool
    group: Group


def read_source_entries() -> Iterator[SourceEntry]:
    sense_ids = {name: index for index, name in enumerate(pq.read_table(wordnet.SENSES_PATH)["name"].to_pylist())}
    for group in msgspec.toml.decode(SOURCE_PATH.read_bytes(), type=dict[str, Group]).values():
        for can_name_topic, items in ((True, group.names), (False, group.terms)):
            for item in filter(None, map(str.strip, _SEPARATOR_PATTERN.split(items))):
                if not (match := _ENTRY_PATTERN.fullmatch(item)):
                    raise ValueError(f"{SOURCE_PATH.name}: cannot parse the entry {item!r}.")
                labels, sense_name = match["labels"].split("/"), match["sense"]
                if sense_name is None:
                    sense_id = choose_sense(labels, group)
                else:
                    sense_id = sense_ids[sense_name] if sense_name else None
                prompt_text = match["text"] or ", ".join(filter(None, [labels[0], group.hint]))
                parent_label = match["parent"] or group.parent
                yield SourceEntry(labels[0], labels[1:], prompt_text, sense_id, parent_label, can_name_topic, group)


def choose_sense(labels: Sequence[str], group: Group) -> int | None:
    """Return the most frequent sense of the first of `labels` that has one under any of `group.senses`."""
    for key in map(compute_tag_key, labels):
        sense_ids = wordnet.get_noun_sense_ids(key) or wordnet.get_noun_sense_ids(wordnet.find_singular(key) or "")
        for sense_id in sense_ids:
            sense = wordnet.get_sense(sense_id)
            ancestors = (wordnet.get_sense(index).name for index in wordnet.get_ancestor_distances(sense_id))
            if {sense.category, *ancestors} & set(group.senses) and sense.is_proper_noun == group.is_proper:
                return sense_id
    return None


def subtract_unlike_entries(entries: Sequence[SourceEntry], vectors: FloatArray) -> FloatArray:
    """Return `vectors`, with the row of each entry moved away from those that its group lists in `unlike`."""
    mean, labels = vectors.mean(axis=0), np.array([entry.label for entry in entries])
    moved_vectors = vectors.copy()
    for index, entry in enumerate(entries):
        if entry.group.unlike:
            direction = (vectors[np.isin(labels, entry.group.unlike)] - mean).mean(axis=0)
            distance = UNLIKE_WEIGHT * np.linalg.norm(vectors[index] - mean)
            moved_vectors[index] -= distance * direction / np.linalg.norm(direction)
    return moved_vectors


def build_vocabulary_table(entries: Sequence[SourceEntry], encoder: TextEncoder) -> pa.Table:
    # Of the senses of a homonym, `>parent` refers to the one that can name a topic.
    ranked_entries = sorted(enumerate(entries), key=lambda item: item[1].can_name_topic)
    indices_by_label = {entry.label: index for index, entry in ranked_entries}
    parent_indices = [indices_by_label[entry.parent_label] if entry.parent_label else None for entry in entries]
    vectors: list[FloatArray] = []
    for group, group_entries in itertools.groupby(entries, key=lambda entry: entry.group):
        vectors.extend(encoder.encode_queries([entry.prompt_text for entry in group_entries], group.prompts))
    return pa.table(
        {
            "label": [entry.label for entry in entries],
            "synonyms": [entry.synonyms for entry in entries],
            "sense_id": [entry.sense_id for entry in entries],
            "can_name_topic": [entry.can_name_topic for entry in entries],
            "parent_index": parent_indices,
            "is_context": [entry.group.is_context for entry in entries],
            "vector": [
                vector.tobytes() for vector in quantize_rows(subtract_unlike_entries(entries, np.array(vectors)))
            ],
        }
    )


if __name__ == "__main__":
    table = build_vocabulary_table(list(read_source_entries()), load_text_encoder(TextSettings()))
    pq.write_table(table, VOCABULARY_PATH, compression="zstd")
