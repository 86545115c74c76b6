"""Looking up a topic by id, label or tag, and its linked topics."""

import difflib
from typing import Any

from photogist.errors import UsageError
from photogist.lake.reader import Lake
from photogist.search.keys import compute_search_key
from photogist.search.topic_names import TopicNames
from photogist.topic_constants import PENDING_REASON

MAX_SUGGESTIONS = 3
_DEFAULT_ADVICE = "Add it to topics.keep_tags, or run `photogist edit promote`."
_ADVICE_BY_DROP_REASON = {
    "banned": "Remove it from topics.ban, or undo the edit that hides it.",
    PENDING_REASON: "`photogist edit approve` publishes it.",
}


def find_topic(lake: Lake, query: str) -> dict[str, Any]:
    """Return the row of `lake.topics()` that `TopicNames` finds for `query`. Raises UsageError if there is none."""
    topics = lake.topics()
    if id_match := next((topic for topic in topics if topic["topic_id"] == query), None):
        return id_match
    topic_names = TopicNames([*topics, *list_hidden_topics(lake)], lake.rows("topic_tags"))
    if not (topic := topic_names.find_topic(query)):
        raise UsageError(explain_unknown_topic(lake, query, topic_names))
    if topic["topic_id"] in lake.get_corrections().hidden:
        raise UsageError(f"The topic {topic['topic_id']!r} is hidden. `photogist edit list` shows the edit to undo.")
    return topic


def list_hidden_topics(lake: Lake) -> list[dict[str, Any]]:
    """Return the rows of `topics` that were hidden after the build."""
    hidden_ids = lake.get_corrections().hidden
    return lake.rows("topics", topic_id=hidden_ids) if hidden_ids else []


def explain_unknown_topic(lake: Lake, query: str, topic_names: TopicNames) -> str:
    """Return why `topic_names` has no topic for `query`, or which names are similar."""
    query_key, names_by_key = compute_search_key(query), topic_names.names_by_key
    for row in lake.rows("dropped_tags", ["tag", "reason"]):
        if compute_search_key(row["tag"]) == query_key:
            advice = _ADVICE_BY_DROP_REASON.get(row["reason"], _DEFAULT_ADVICE)
            return f"{query!r} is not a topic: the tag was dropped ({row['reason']}). {advice}"
    similar_keys = difflib.get_close_matches(query_key, names_by_key, n=MAX_SUGGESTIONS, cutoff=0.75)
    similar_keys = similar_keys or [key for key in names_by_key if query_key and query_key in key]
    suggestions = " or ".join(repr(names_by_key[key]) for key in similar_keys[:MAX_SUGGESTIONS])
    advice = f"Did you mean {suggestions}?" if suggestions else "`photogist show` lists the topics."
    return f"No topic has the name or tag {query!r}. {advice} `photogist search` finds photos by any text."


def list_neighbors(lake: Lake, topic_id: str) -> list[dict[str, Any]]:
    """Return the `topic_links` rows of `topic_id`, strongest first, each with the linked topic's `label`."""
    links = lake.rows("topic_links", topic_id=topic_id)
    labels = {topic["topic_id"]: topic["label"] for topic in lake.topics()}
    links.sort(key=lambda link: (-link["association"], link["linked_topic_id"]))
    return [link | {"label": labels[link["linked_topic_id"]]} for link in links if link["linked_topic_id"] in labels]
