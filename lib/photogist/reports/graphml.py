"""The topic network as GraphML, for Gephi, Cytoscape, yEd or NetworkX."""

import re
from collections import defaultdict
from pathlib import Path
from typing import IO, Any

import networkx as nx

from photogist.errors import UsageError
from photogist.lake.reader import Lake
from photogist.storage.output_manifest import read_file_head
from photogist.topic_constants import COMPUTED_KINDS

NODE_COLUMNS = ("label", "photo_count", "votes", "interestingness", "sense", "x", "y")
EDGE_COLUMNS = ("association", "semantic_similarity", "cooccurrence")


def check_graphml_path(path: Path) -> None:
    """Raise `UsageError` if `path` is a file with other content than an earlier output of `write_graphml`."""
    head = read_file_head(path)
    if head and not re.search(
        rb'<graphml .*(<key id="interestingness"|<graph edgedefault="undirected" ?/>)', head, re.S
    ):
        raise UsageError(f"{path} already exists, and photogist did not write it. Move it, or pass another --out.")


def write_graphml(lake: Lake, file: IO[bytes]) -> None:
    """Write an undirected graph to `file`, with one node per topic and each link's association as `weight`."""
    tags_by_topic = defaultdict(list)
    for row in sorted(lake.rows("topic_tags"), key=lambda row: (-row["weight"], row["tag"])):
        tags_by_topic[row["topic_id"]].append(row["tag"])
    graph = nx.Graph()
    for topic in lake.topics():
        if topic["kind"] not in COMPUTED_KINDS:
            tags = _sanitize_xml_text(", ".join(tags_by_topic[topic["topic_id"]]))
            graph.add_node(_sanitize_xml_text(topic["topic_id"]), **_get_attributes(topic, NODE_COLUMNS), tags=tags)
    for link in sorted(lake.rows("topic_links"), key=lambda link: (link["topic_id"], link["linked_topic_id"])):
        endpoints = _sanitize_xml_text(link["topic_id"]), _sanitize_xml_text(link["linked_topic_id"])
        if all(map(graph.has_node, endpoints)):  # An edit can have hidden a topic since the build.
            graph.add_edge(*endpoints, **_get_attributes(link, EDGE_COLUMNS), weight=link["association"])
    nx.write_graphml(graph, file, named_key_ids=True)


def _get_attributes(row: dict[str, Any], columns: tuple[str, ...]) -> dict[str, Any]:
    """Return the non-null `columns` of `row`. GraphML cannot represent null."""
    values = {column: row[column] for column in columns if row[column] is not None}
    return {column: _sanitize_xml_text(value) if isinstance(value, str) else value for column, value in values.items()}


def _sanitize_xml_text(text: str) -> str:
    """Replace control characters in `text` with U+FFFD. XML forbids nearly all of them, even when escaped."""
    return re.sub("[\x00-\x1f\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)
