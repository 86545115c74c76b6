"""The built-in vocabulary."""

import re

import pytest

from photogist.tags import wordnet
from photogist.text.vocabulary import load_vocabulary
from tools.build_vocabulary import read_source_entries

SENSITIVE_WORDS = """
man woman boy girl lady male female bride groom husband wife elderly celebrity president refugee immigrant homeless
asian african arab caucasian hispanic latino indian chinese japanese aboriginal gypsy ethnic tribe
christian catholic jew jewish muslim hindu buddhist sikh monk nun priest rabbi imam prayer praying hijab burqa turban
gay lesbian queer transgender lgbt pride drag-queen couple kiss nude naked sexy bikini lingerie
patient hospital wheelchair crutch disabled blind sick obese pregnant pill medicine syringe
"""
VAGUE_WORDS = ("picture", "photo", "image", "segment", "mammal", "object", "thing", "animal", "steed", "life", "hdr")
# Every other kind of person is excluded, so that a new entry for one needs a deliberate change here.
PERSON_LABELS = {
    *("child", "baby", "toddler", "friends", "pedestrian", "tourist", "traveler", "clown", "astronaut", "firefighter"),
    *("soldier", "chef", "farmer", "fisherman", "worker", "cowboy", "photographer", "vendor", "gnome"),
}


def find_labels(tag):
    vocabulary = load_vocabulary()
    return [vocabulary.entries[index].label for index in vocabulary.find_indices(tag)]


def test_vocabulary_has_no_sensitive_word():
    assert [word for word in SENSITIVE_WORDS.split() if find_labels(word)] == []


def test_no_prompt_contains_a_sensitive_word():
    prompts = [entry.prompt_text.lower() for entry in read_source_entries()]
    matches = [prompt for prompt in prompts if set(re.findall(r"\w+", prompt)) & set(SENSITIVE_WORDS.split())]
    assert matches == ["japanese garden"]


def test_kinds_of_person_are_only_ages_and_roles():
    entries = (entry for entry in load_vocabulary().entries if entry.sense_id is not None)
    assert {entry.label for entry in entries if wordnet.get_sense(entry.sense_id).category == "person"} <= PERSON_LABELS


def test_no_monkey_or_ape_can_name_a_topic():
    vocabulary = load_vocabulary()
    indices = [index for word in ("monkey", "ape", "gorilla", "chimp") for index in vocabulary.find_indices(word)]
    assert [vocabulary.entries[index].can_name_topic for index in indices] == [False] * 4


def test_vocabulary_has_no_vague_word():
    assert [word for word in VAGUE_WORDS if find_labels(word)] == []


@pytest.mark.parametrize(
    ("tag", "expected_labels"),
    [
        ("newyork", ["New York"]),
        ("NYC", ["New York"]),
        ("Puppies", ["puppy"]),
        ("leaves", ["leaf"]),
        ("geese", ["goose"]),
        ("tomatoes", ["tomato"]),
        ("glasses", ["glasses"]),
        ("falls", ["waterfall"]),
        ("xyzzy", []),
        ("", []),
    ],
)
def test_find_indices_matches_word_forms(tag, expected_labels):
    assert find_labels(tag) == expected_labels


def test_homonym_has_an_entry_per_sense():
    vocabulary = load_vocabulary()
    senses = [wordnet.get_sense(vocabulary.entries[index].sense_id) for index in vocabulary.find_indices("crane")]
    assert sorted(sense.category for sense in senses) == ["animal", "artifact"]


def test_get_lineage_lists_the_broader_entries():
    vocabulary = load_vocabulary()
    lineage = vocabulary.get_lineage(*vocabulary.find_indices("mallard"))
    assert [vocabulary.entries[index].label for index in lineage] == ["mallard", "duck", "bird"]


def test_built_file_matches_its_source():
    entries = load_vocabulary().entries
    built = [
        (
            entry.label,
            entry.sense_id,
            entry.can_name_topic,
            entry.parent_index is not None and entries[entry.parent_index].label,
        )
        for entry in entries
    ]
    source = [
        (entry.label, entry.sense_id, entry.can_name_topic, entry.parent_label or False)
        for entry in read_source_entries()
    ]
    assert built == source, "Run tools/build_vocabulary.py."
