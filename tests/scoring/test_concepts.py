from pathlib import Path

import msgspec
import numpy as np
import pytest
from rdflib import Graph

from photogist import UsageError, load_settings
from photogist.numerics.vectors import normalize_rows
from photogist.scoring.concepts import ConceptClassifier, fit_concepts
from photogist.scoring.ontology import Concept, build_concept_tree, derive_ontology
from photogist.scoring.semantics import compute_semantic_scores
from photogist.scoring.skos import read_skos
from photogist.tags.markers import PARENT_PREFIX
from photogist.tags.stop_tags import get_stop_tag_reason
from tests.synthetic import add_tags, get_class_names, make_photos

TURTLE_PREFIXES = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .\n"
# Contains a cycle, a concept with two parents, and a Wikipedia list page.
ROME_TURTLE = """
:sights skos:prefLabel "Sights" ; skos:narrower :fountains, :List_of_sights .
:fountains skos:prefLabel "Fountains" ; skos:narrower :sights .
:trevi skos:prefLabel "Fontana di Trevi"@it, "Trevi Fountain"@en ; skos:broader :fountains .
:triton skos:prefLabel "Triton (Rome)" ; skos:broader :fountains .
:Arch_of_Titus skos:broader :sights, :fountains .
:top skos:narrower :sights .
"""
DBPEDIA_TURTLE = """
@prefix dbc: <http://dbpedia.org/resource/Category:> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
dbc:Fountains_in_Rome skos:broader dbc:Tourist_attractions_in_Rome ; rdfs:label "Fountains in Rome"@en .
:trevi dct:subject dbc:Fountains_in_Rome ; rdfs:label "Trevi Fountain"@en .
:Colosseum dct:subject dbc:Tourist_attractions_in_Rome .
:Louvre dct:subject dbc:Tourist_attractions_in_Paris .
"""


def get_name_tree(concept):
    return {child.name: get_name_tree(child) for child in concept.children}


def parse_turtle(directory, turtle):
    (directory / "ontology.ttl").write_text(TURTLE_PREFIXES + turtle)
    return read_skos(str(directory / "ontology.ttl"))


@pytest.fixture
def rome_ontology(tmp_path):
    return parse_turtle(tmp_path, ROME_TURTLE)


@pytest.fixture
def classifier(rome_ontology):
    photos = add_tags(make_photos(20, 20, 20, 20), a="fontanaditrevi", b="triton", c="archoftitus", d="pizza")
    return fit_concepts(photos, rome_ontology, 3)


def test_read_skos_converts_cyclic_graph_to_tree(rome_ontology):
    fountains = {"Trevi Fountain": {}, "Triton (Rome)": {}}
    assert get_name_tree(rome_ontology) == {"top": {"Sights": {"Arch of Titus": {}, "Fountains": fountains}}}


def test_read_skos_keeps_concepts_beyond_max_depth(tmp_path):
    turtle = "".join(f":c{index} skos:narrower :c{index + 1} .\n" for index in range(3000))
    assert str(get_name_tree(parse_turtle(tmp_path, turtle))).count("'c") == 3001


@pytest.mark.parametrize(("turtle", "message"), [(":a :b", "not valid turtle"), (":a :b :c .", "has no skos:Concept")])
def test_read_skos_rejects_invalid_file(tmp_path, turtle, message):
    with pytest.raises(UsageError, match=message):
        parse_turtle(tmp_path, turtle)


def test_dbpedia_query_converts_categories_to_skos(tmp_path):
    graph = Graph().parse(format="turtle", data=TURTLE_PREFIXES + DBPEDIA_TURTLE)
    query = (Path(__file__).parents[2] / "conf" / "dbpedia-places.rq").read_text()
    actual = get_name_tree(parse_turtle(tmp_path, graph.query(query).serialize(format="nt").decode()))
    assert actual == {"Tourist attractions in Rome": {"Fountains in Rome": {"Trevi Fountain": {}}, "Colosseum": {}}}


def test_fit_concepts_follows_ontology_hierarchy(classifier):
    assert {node.name: len(node.children) for node in classifier.roots} == {"Arch of Titus": 0, "Fountains": 2, "": 0}


def test_decoded_classifier_predicts_concepts_of_untagged_photos(classifier):
    photos = make_photos(10, 10, 10, 10, seed=1)
    decoded = msgspec.json.decode(msgspec.json.encode(classifier), type=ConceptClassifier)
    names, confidences = decoded.predict_confidences(photos)
    names_by_class = {"a": "Trevi Fountain", "b": "Triton (Rome)", "c": "Arch of Titus", "d": ""}
    expected = [names_by_class[class_name] for class_name in get_class_names(photos.photo_ids)]
    assert [names[index] for index in confidences.argmax(axis=1)] == expected


def test_classifier_confidences_sum_to_one(classifier):
    _, confidences = classifier.predict_confidences(make_photos(10, 10, 10, 10, seed=1))
    np.testing.assert_allclose(confidences.sum(axis=1), 1, atol=1e-5)


def test_fit_concepts_returns_none_without_examples(rome_ontology):
    assert fit_concepts(add_tags(make_photos(20), a="pizza"), rome_ontology, 3) is None


def test_build_concept_tree_omits_ancestors_with_one_child():
    ancestors_by_name = {
        "cat": ("entity", "animal", "feline"),
        "dog": ("entity", "animal", "canine"),
        "car": ("entity", "car"),
        "nyc": (),
    }
    tree = build_concept_tree((Concept(name), ancestors) for name, ancestors in ancestors_by_name.items())
    assert get_name_tree(tree) == {"nyc": {}, "entity": {"animal": {"cat": {}, "dog": {}}, "car": {}}}


@pytest.mark.parametrize(("a_tags", "b_tags"), [("fountain nikon", "arch"), ("rome fountain", "rome arch")])
def test_derive_ontology_excludes_uninformative_tags(a_tags, b_tags):
    photos = add_tags(make_photos(6, 4), a=a_tags, b=b_tags)
    assert get_name_tree(derive_ontology(photos, load_settings().topics)) == {"fountain": {}, "arch": {}}


def test_semantic_score_equals_mean_pairwise_cosine():
    confidences = np.random.default_rng(0).dirichlet(np.ones(5), 40)
    vectors = normalize_rows(confidences * confidences.sum(axis=0) / confidences.sum())
    scores, _ = compute_semantic_scores(confidences, np.ones(40), np.ones(5, bool))
    np.testing.assert_allclose(scores, (vectors @ vectors.T).mean(axis=1), atol=1e-5)


def fit_derived_concepts(**tags_by_class):
    photos = add_tags(make_photos(20, 20, 20, 20), **tags_by_class)
    return fit_concepts(photos, derive_ontology(photos, load_settings().topics), 3)


def test_fit_concepts_excludes_names_of_people():
    assert fit_derived_concepts(a="daisy", b="rose", c="@PatExample", d="patexample").leaf_names == {"daisy", "rose"}


def test_fit_concepts_excludes_parent_keywords():
    plants, places = (f"{name} {PARENT_PREFIX}{name}" for name in ("plants", "places"))
    classifier = fit_derived_concepts(a=f"daisy {plants}", b=f"rose {plants}", c="tulip", d=f"harbor {places}")
    assert classifier.leaf_names == {"daisy", "rose", "tulip", "harbor"}


@pytest.mark.parametrize("keyword", ["Plants", "Old Town", "東京"])
def test_parent_marker_is_stop_tag(keyword):
    assert get_stop_tag_reason(PARENT_PREFIX + keyword, load_settings().topics) == "machine tag"
