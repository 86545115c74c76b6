import io
import json
import re

import networkx as nx
import pytest
from click.testing import CliRunner

from photogist.cli.main import main
from photogist.errors import UsageError
from photogist.lake.reader import open_lake
from photogist.lake.topic_search import find_topic
from tests.topics.corpora import THEMES, NetworkView, generate_themed_photos
from tools.harness.lake_factory import publish_tables

ESCAPE_SEQUENCE_TAG = "<b>it's\x1b[2J&"
SANITIZED_TAG = "<b>it's\ufffd[2J&"


def write_lake(lake_path, image_count):
    """Publish the themed network to `lake_path`, with `image_count` picks for `maui` in descending rank order."""
    rows = [("a", ["fall", "waterfall"]), *generate_themed_photos([*THEMES, f"{ESCAPE_SEQUENCE_TAG} kitten"])]
    tables = {name: [table.to_pydict()] for name, table in NetworkView(rows).tables.items()}
    tables["representatives"] = [
        {"topic_id": ["maui"], "rank": [rank], "photo_id": [str(rank)], "path": [f"{rank}.jpg"], "reason": ["typical"]}
        for rank in range(image_count, 0, -1)
    ]
    publish_tables(lake_path, tables, {"kept": len(rows), "pictures": image_count})
    return lake_path


def invoke_cli(lake_path, *arguments, **options):
    return CliRunner().invoke(main, [*arguments, "--lake", str(lake_path)], catch_exceptions=False, **options)


@pytest.fixture(scope="module")
def lake_path(tmp_path_factory):
    return write_lake(tmp_path_factory.mktemp("lake"), image_count=12)


@pytest.fixture(scope="module")
def lake(lake_path):
    return open_lake(lake_path)


@pytest.fixture(scope="module")
def exported_graph(lake_path):
    return nx.read_graphml(io.BytesIO(invoke_cli(lake_path, "graphml").stdout_bytes))


@pytest.mark.parametrize(
    ("query", "tag"),
    [
        ("Birds", "bird"),
        ("OLD-FOUNTAIN", "oldfountain"),
        ("falls", "waterfall"),
        ("fall", "autumn"),
        ("B&W", "bw"),
        ("Máuis", "maui"),
    ],
)
def test_find_topic_matches_any_tag_of_topic(lake, query, tag):
    assert {"topic_id": find_topic(lake, query)["topic_id"]} in lake.rows("topic_tags", ["topic_id"], tag=tag)


def test_find_topic_prefers_highest_weight_for_homonym(lake):
    assert len(lake.rows("topic_tags", tag="fall")) == 2
    assert find_topic(lake, "Fall")["sense"] == "fall.n.01"


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        ("hawai", "Did you mean 'Hawaii'"),
        ("astro", "Did you mean 'astronomy'"),
        ("Nikon", r"dropped \(camera\)"),
        ("zzz", "lists the topics"),
        ("' OR 1=1 --", "No topic"),
        ("", "No topic"),
    ],
)
def test_find_topic_raises_with_suggestion_for_unknown_topic(lake, query, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        find_topic(lake, query)


def test_show_exits_with_2_for_unknown_topic(lake_path):
    result = invoke_cli(lake_path, "show", "hawai")
    assert (result.exit_code, result.stdout) == (2, "")


def test_show_json_lists_all_topics_by_descending_interestingness(lake_path, lake):
    scores = [topic["interestingness"] for topic in json.loads(invoke_cli(lake_path, "show", "--json").stdout)]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == len(lake.topics())


def test_show_prints_top_n_topics(lake_path):
    top_topics = json.loads(invoke_cli(lake_path, "show", "--json").stdout)[:3]
    lines = invoke_cli(lake_path, "show", "-n", "3").stdout.splitlines()
    assert [line.split(maxsplit=2)[2] for line in lines] == ["topic", *(topic["label"] for topic in top_topics)]


def test_show_topic_json_lists_top_10_picks_by_rank(lake_path):
    picks = json.loads(invoke_cli(lake_path, "show", "maui", "--json").stdout)
    assert [pick["rank"] for pick in picks] == list(range(1, 11))


def test_show_topic_prints_top_n_picks(lake_path):
    lines = invoke_cli(lake_path, "show", "maui", "-n", "2").stdout.splitlines()
    assert [line.split() for line in lines[-2:]] == [["1", "1.jpg", "typical"], ["2", "2.jpg", "typical"]]


def test_show_topic_prints_neighbors(lake_path):
    assert re.search(r"^neighbou?rs:.*Hawaii", invoke_cli(lake_path, "show", "maui").stdout, re.MULTILINE)


def test_show_topic_reports_topic_without_images(lake_path):
    assert "No picks: none of its photos has a usable" in invoke_cli(lake_path, "show", "hawaii").stdout


def test_show_topic_json_reports_corpus_without_images_on_stderr(tmp_path):
    result = invoke_cli(write_lake(tmp_path, image_count=0), "show", "maui", "--json")
    assert json.loads(result.stdout) == []
    assert re.fullmatch(r"No picks: the corpus has no \w+\.\n", result.stderr)


def test_show_topic_sanitizes_terminal_escape_sequences(lake_path):
    output = invoke_cli(lake_path, "show", "kitten", color=True).stdout
    assert SANITIZED_TAG in output
    assert "\x1b[2J" not in output


def test_graphml_output_file_equals_stdout(lake_path, tmp_path):
    output_path = tmp_path / "topics.graphml"
    assert invoke_cli(lake_path, "graphml", "--out", str(output_path)).exit_code == 0
    assert output_path.read_bytes() == invoke_cli(lake_path, "graphml").stdout_bytes


def test_graphml_has_one_node_per_tag_topic(exported_graph, lake):
    assert set(exported_graph) == {topic["topic_id"] for topic in lake.rows("topics", kind="tags")}
    assert exported_graph.nodes["bird"]["tags"] == "bird, birds"


def test_graphml_has_one_weighted_edge_per_link(exported_graph, lake):
    links = lake.rows("topic_links")
    assert 2 * len(exported_graph.edges) == len(links)
    for link in links:
        assert exported_graph.edges[link["topic_id"], link["linked_topic_id"]]["weight"] == link["association"]


def test_graphml_sanitizes_control_characters(exported_graph):
    assert SANITIZED_TAG in dict(exported_graph.nodes(data="label")).values()
