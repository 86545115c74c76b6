"""A reader for ontologies in SKOS."""

import re
from collections import deque
from pathlib import Path
from urllib.parse import unquote

from rdflib import RDF, RDFS, SKOS, Graph, Literal
from rdflib.term import Node
from rdflib.util import guess_format

from photogist.errors import UsageError
from photogist.scoring.ontology import Concept
from photogist.tags.normalization import compute_tag_key

MAX_FILE_BYTES = 200 * 2**20
MAX_DEPTH = 12  # Deeper concepts are flattened into the last level.


def read_skos(path: str) -> Concept:
    """Read the SKOS file at `path` as a concept tree. Raise `UsageError` if it is invalid or has no concepts."""
    graph = _parse_graph(Path(path))
    edges = set(graph.subject_objects(SKOS.narrower))
    edges.update((parent, child) for child, parent in graph.subject_objects(SKOS.broader))
    nodes = {*graph.subjects(RDF.type, SKOS.Concept), *(node for edge in edges for node in edge)}
    if not nodes:
        raise UsageError(
            f"semantics.ontology: {path} has no skos:Concept, skos:broader or skos:narrower. Pass a SKOS file."
        )
    roots, children = _build_spanning_forest(nodes, edges)

    def build_concept(node: Node) -> Concept:
        labels = _get_labels(graph, node)
        subtrees = (build_concept(child) for child in children[node] if "List_of_" not in str(child))
        return Concept(labels[0], frozenset(filter(None, map(compute_tag_key, labels))), tuple(subtrees))

    return Concept("", children=tuple(map(build_concept, roots)), curated=True)


def _build_spanning_forest(
    nodes: set[Node], edges: set[tuple[Node, Node]]
) -> tuple[list[Node], dict[Node, list[Node]]]:
    """Return the roots and each node's children, by a deterministic breadth-first search of (parent, child) `edges`.

    A node with several parents keeps the one nearest to the root, which also breaks cycles.
    """
    successors: dict[Node, list[Node]] = {node: [] for node in nodes}
    for parent, child in sorted(edges, key=str):
        successors[parent].append(child)
    non_roots = {child for _, child in edges}
    roots: list[Node] = []
    children: dict[Node, list[Node]] = {}
    for root in sorted(nodes, key=lambda node: (node in non_roots, -len(successors[node]), str(node))):
        if root in children:
            continue
        roots.append(root)
        children[root] = []
        queue = deque([(root, root, 1)])
        while queue:
            node, parent, depth = queue.popleft()
            for child in successors[node]:
                if child not in children:
                    children[child] = []
                    children[parent].append(child)
                    queue.append((child, child if depth < MAX_DEPTH else parent, depth + 1))
    return roots, children


def _parse_graph(path: Path) -> Graph:
    rdf_format = guess_format(path.name) or "turtle"
    if rdf_format == "json-ld":  # Its parser would download any context URL in the file.
        raise UsageError(f"semantics.ontology: JSON-LD is not supported. Save {path} as Turtle, N-Triples or RDF/XML.")
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"semantics.ontology: {path} is not a file of at most {MAX_FILE_BYTES // 2**20} MB.")
    try:
        return Graph().parse(data=path.read_bytes(), format=rdf_format, publicID=path.resolve().as_uri())
    except Exception as error:  # The exceptions of rdflib's parsers have no common base class.
        raise UsageError(f"semantics.ontology: {path} is not valid {rdf_format}: {error}") from None


def _get_labels(graph: Graph, node: Node) -> list[str]:
    """Return the labels of `node` in all languages, display name first.

    Each label is repeated without its qualifier: `Pantheon (Rome)` and `Pantheon, Rome` also give `Pantheon`.
    """
    labels = [
        str(label)
        for predicate in (SKOS.prefLabel, RDFS.label, SKOS.altLabel, SKOS.hiddenLabel)
        for label in sorted(
            (value for value in graph.objects(node, predicate) if isinstance(value, Literal)),
            key=lambda label: (label.language not in (None, "en"), str(label)),
        )
    ] or [unquote(re.split("[/#:]", str(node))[-1]).replace("_", " ")]
    return [*labels, *(re.split(r" \(|, ", label)[0] for label in labels)]
