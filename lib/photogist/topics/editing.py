"""Merges, renames, hides and promotes the topics of a finished network, whatever their kind.

Edits come after every limit and after inference, so no other topic takes the rank of one that is hidden or merged.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import compute_tag_key, normalize_tag
from photogist.tags.stop_tags import BANNED_REASON
from photogist.topic_constants import COLUMN_KIND, TAGS_KIND, VISUAL_KIND
from photogist.topics.column_topics import escape_value
from photogist.topics.names import TopicFinder
from photogist.topics.network import SPECIAL_TOPICS, TableRow, TopicNetwork, warn_about_unknown_tags
from photogist.topics.synonym_groups import Topic
from photogist.topics.twins import count_shared_votes
from photogist.topics.vocabulary import DroppedTag

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EditedNetwork:
    network: TopicNetwork  # The published topics.
    published_ids: list[str | None]  # For each topic before the edits, the topic that gets its photos, if any.
    pending: TopicNetwork  # The topics that await approval.
    pending_ids: list[str | None]  # Like `published_ids`.


def edit_network(
    network: TopicNetwork, settings: TopicSettings, approved_names: Collection[str] | None = None
) -> EditedNetwork:
    """Apply `merge`, `ban`, `rename` and `promote` of `settings` to `network`, and log the names that match no topic.

    Unless `approved_names` is None, a topic is pending if it is none of them, not promoted, and no merge's result.
    """
    topics = {topic.topic_id: topic for topic in network.topics}
    finder = TopicFinder({topic_id: topic.kind for topic_id, topic in topics.items()}, network.tag_rows)
    root_ids, new_topics = _resolve_merges(topics, finder, settings.merge)
    topics |= new_topics

    def find_roots(*names: str) -> list[str]:
        """Return the ids that the topics `names` have after the merges."""
        found_ids = [finder.find_ids(name) or _find_new_ids(name, new_topics) for name in names]
        return list(dict.fromkeys(root_ids[topic_id] for topic_ids in found_ids for topic_id in topic_ids))

    warn_about_unknown_tags(network)
    _warn_about_unknown_names(settings, find_roots)
    promoted_ids, hidden_ids = find_roots(*settings.promote), set(find_roots(*settings.ban))
    for topic in filter(_has_qualified_id, network.topics):
        if root_ids[topic.topic_id] == topic.topic_id and topic.topic_id not in promoted_ids:
            base_ids = find_roots(topic.topic_id.partition(".")[0])
            if hidden_ids.intersection(base_ids):
                hidden_ids.add(topic.topic_id)
            elif topic.kind != VISUAL_KIND and topic.topic_id in hidden_ids and base_ids:
                root_ids[topic.topic_id] = base_ids[0]  # Without its second sense, a homonym has one topic.
    for name, label in settings.rename.items():
        for topic in map(topics.__getitem__, find_roots(name)[:1]):
            is_generic = topic.is_generic and topic.kind != VISUAL_KIND  # An unnamed group now has a name.
            topics[topic.topic_id] = replace(topic, label=label, is_generic=is_generic)

    visible_ids, pending_ids = set(root_ids.values()) - hidden_ids, set[str]()
    if approved_names is not None:
        pending_ids = visible_ids.difference(promoted_ids, find_roots(*approved_names, *settings.merge))
    published_outputs, pending_outputs = (
        [root_ids[topic_id] if root_ids[topic_id] in output_ids else None for topic_id in network.topic_ids]
        for output_ids in (visible_ids - pending_ids, pending_ids)
    )
    published, pending = (_combine_topics(network, topics, ids) for ids in (published_outputs, pending_outputs))
    banned_tags = _list_banned_tags(network, {key for key, root_id in root_ids.items() if root_id in hidden_ids})
    tag_rows = _sum_tag_weights([*published.tag_rows, *map(_create_name_row, new_topics.values())])
    published = replace(
        published,
        tag_rows=[row for row in tag_rows if row["tag"] not in banned_tags],
        dropped_tags=list((banned_tags | {tag.tag: tag for tag in network.dropped_tags}).values()),
        promoted_ids=promoted_ids,
    )
    return EditedNetwork(published, published_outputs, pending, pending_outputs)


def _has_qualified_id(topic: Topic) -> bool:
    """Return whether the id extends the name of another topic, as `crane.animal` and `temple.2` do."""
    return topic.kind != COLUMN_KIND and "." in topic.topic_id


def _resolve_merges(
    topics: Mapping[str, Topic], finder: TopicFinder, merges: Mapping[str, Sequence[str]]
) -> tuple[dict[str, str], dict[str, Topic]]:
    """Return the id that each topic has after `merges`, and a new topic for each target that is none of `topics`."""
    root_ids, new_topics = {topic_id: topic_id for topic_id in topics}, dict[str, Topic]()
    for target, sources in merges.items():
        target_ids = finder.find_ids(target) or _find_new_ids(target, new_topics)
        source_ids = [topic_id for source in sources for topic_id in finder.find_ids(source)]
        if source_ids and not target_ids:
            topic = _create_target(target, topics[source_ids[0]].kind)
            new_topics[topic.topic_id], target_ids = topic, [topic.topic_id]
            root_ids.setdefault(topic.topic_id, topic.topic_id)
        merged_ids = {root_ids[topic_id] for topic_id in (*target_ids, *source_ids)}
        root_ids |= {key: root_ids[target_ids[0]] for key, root_id in root_ids.items() if root_id in merged_ids}
    return root_ids, new_topics


def _create_target(name: str, kind: str) -> Topic:
    if kind == COLUMN_KIND:
        return Topic(escape_value(name), name, None, kind=kind)
    return Topic(".".join(map(compute_tag_key, name.split("."))), name, None, kind=kind)


def _create_name_row(topic: Topic) -> TableRow:
    return {"topic_id": topic.topic_id, "tag": normalize_tag(topic.label), "weight": 1.0}


def _find_new_ids(name: str, new_topics: Mapping[str, Topic]) -> list[str]:
    return [key for key, topic in new_topics.items() if compute_tag_key(topic.label) == compute_tag_key(name)]


def _warn_about_unknown_names(settings: TopicSettings, find_ids: Callable[[str], list[str]]) -> None:
    """A topic can disappear between builds, so do not raise."""
    merged_names = [name for target, sources in settings.merge.items() for name in (target, *sources)]
    names_by_action = {
        "merge": merged_names,
        "rename": settings.rename.keys() - SPECIAL_TOPICS.keys(),
        "hide": settings.ban,
        "promote": settings.promote,
    }
    for action, names in names_by_action.items():
        if unknown_names := sorted(name for name in names if not find_ids(name)):
            logger.warning("Cannot %s these names, which match no topic: %s.", action, ", ".join(unknown_names))


def _list_banned_tags(network: TopicNetwork, hidden_ids: Collection[str]) -> dict[str, DroppedTag]:
    """Return, by tag, the first name of each hidden visual topic and all tags of the other hidden topics."""
    indices = {topic_id: index for index, topic_id in enumerate(network.topic_ids)}
    first_rows: dict[str | tuple[str], TableRow] = {}
    for row in network.tag_rows:
        if network.topics[indices[row["topic_id"]]].kind != VISUAL_KIND:
            first_rows.setdefault(row["tag"], row)  # A homonym's second row is that of its secondary topic.
        elif row["weight"] == 1:
            first_rows.setdefault((row["topic_id"],), row)
    return {
        row["tag"]: DroppedTag(row["tag"], BANNED_REASON, int(network.vote_counts[indices[row["topic_id"]]]))
        for row in first_rows.values()
        if row["topic_id"] in hidden_ids
    }


def _combine_topics(
    network: TopicNetwork, topics: Mapping[str, Topic], output_ids: Sequence[str | None]
) -> TopicNetwork:
    """Return the network of the distinct `output_ids`, each the union of the topics of `network` at its indices."""
    groups = defaultdict[str, list[int]](list)
    for index, topic_id in enumerate(output_ids):
        if topic_id is not None:
            groups[topic_id].append(index)
    vote_counts = np.array([_estimate_union_votes(network, group) for group in groups.values()], int)
    new_ids = dict(zip(network.topic_ids, output_ids, strict=True))
    tag_rows = [row | {"topic_id": new_ids[row["topic_id"]]} for row in network.tag_rows if new_ids[row["topic_id"]]]
    gamma = _combine_gamma(network, list(groups.values()), vote_counts)
    return TopicNetwork([topics[topic_id] for topic_id in groups], vote_counts, gamma, tag_rows)


def _sum_tag_weights(rows: Sequence[TableRow]) -> list[TableRow]:
    """Return one row per topic and tag. The weights of a homonym's two topics add up if they are merged."""
    weights = defaultdict[tuple[str, str], float](float)
    for row in rows:
        weights[row["topic_id"], row["tag"]] += row["weight"]
    return [{"topic_id": topic_id, "tag": tag, "weight": min(weight, 1)} for (topic_id, tag), weight in weights.items()]


def _estimate_union_votes(network: TopicNetwork, indices: Sequence[int]) -> int:
    """Return an upper bound on the voters for any of the topics `indices`, from their overlaps in pairs."""
    indices = sorted(indices, key=lambda index: -network.vote_counts[index])
    tag_indices = [index for index in indices if network.topics[index].kind == TAGS_KIND]  # Others share no photo.
    shared_count = sum(
        max(count_shared_votes(network, index, earlier_index) for earlier_index in tag_indices[:position])
        for position, index in enumerate(tag_indices)
        if position
    )
    return int(network.vote_counts[indices].sum()) - shared_count


def _combine_gamma(network: TopicNetwork, groups: Sequence[Sequence[int]], vote_counts: IntArray) -> FloatArray:
    """Return γ between `groups` of topics. γ²·√votes is proportional to the shared votes, which add up."""
    gamma, first_indices = network.gamma, [group[0] for group in groups]
    merged_groups = {position: list(group) for position, group in enumerate(groups) if len(group) > 1}
    for _ in ("rows", "columns"):
        combined = gamma[first_indices]
        for position, group in merged_groups.items():
            weights = np.sqrt(network.vote_counts[group].clip(min=1) / max(vote_counts[position], len(group)))
            combined[position] = np.sqrt(weights @ gamma[group] ** 2).clip(max=1)
        gamma = combined.T
    np.fill_diagonal(gamma, 0)
    return gamma
