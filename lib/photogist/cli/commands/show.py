from typing import TYPE_CHECKING, Any

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json, print_table, replace_control_characters
from photogist.topic_constants import COMPUTED_KINDS, VISUAL_KIND

if TYPE_CHECKING:
    from photogist.lake.reader import Lake
    from photogist.settings import Settings

DEFAULT_TOPIC_COUNT = 30
DEFAULT_PICK_COUNT = 10
MAX_NAMES_PER_LINE = 12


@click.command("show")
@click.argument("topic", required=False)
@lake_option
@click.option(
    "-n",
    "row_count",
    type=click.IntRange(min=1),
    help=f"Rows to list.  [default: {DEFAULT_PICK_COUNT} picks; {DEFAULT_TOPIC_COUNT} topics, or all with --json]",
)
@json_option
@add_settings_options
def show_topics(topic: str | None, lake_uri: str, row_count: int | None, as_json: bool, settings: Settings) -> None:
    """List the topics by interestingness, or show one topic's picks and neighbors.

    TOPIC is a topic's id, its label or any of its tags. `_all` is the whole corpus.
    """
    from photogist.lake.reader import open_lake
    from photogist.lake.topic_search import find_topic

    lake = open_lake(lake_uri)
    if topic is None:
        print_topics(lake, row_count, as_json)
    else:
        print_topic(lake, find_topic(lake, topic), row_count or DEFAULT_PICK_COUNT, as_json)


def print_topics(lake: Lake, topic_count: int | None = None, as_json: bool = False) -> None:
    topics = lake.topics()
    if as_json:
        print_json(topics[:topic_count])
        return
    rows = [
        (f"{topic['photo_count']:,}", f"{topic['interestingness']:.2f}", _format_label(topic))
        for topic in topics[: topic_count or DEFAULT_TOPIC_COUNT]
    ]
    print_table([("photos", "interest", "topic"), *rows], numeric_column_count=2)
    if len(rows) < len(topics):
        click.echo(f"{len(rows)} of {len(topics):,} topics; -n lists more, and `_all` is the whole corpus.", err=True)


def print_topic(lake: Lake, topic: dict[str, Any], pick_count: int, as_json: bool = False) -> None:
    picks = lake.picks(topic["topic_id"], pick_count)
    if as_json:
        print_json(picks)
    else:
        _print_topic_header(lake, topic)
        if picks:
            click.echo()
            rows = [(str(pick["rank"]), pick["path"], pick["reason"]) for pick in picks]
            print_table([("rank", "path", "reason"), *rows], numeric_column_count=1)
    if not picks:
        has_images = bool(lake.build.counts["pictures"])
        cause = "none of its photos has a usable image" if has_images else "the corpus has no images"
        if has_images and lake.get_excluded_ids(topic["topic_id"]):
            cause += " that is neither banned nor removed"
        click.echo(f"No picks: {cause}.", err=as_json)


def _print_topic_header(lake: Lake, topic: dict[str, Any]) -> None:
    """Print the label, photo count, tags, WordNet sense and neighbors of `topic`."""
    from photogist.lake.topic_search import list_neighbors

    tags = sorted(lake.rows("topic_tags", topic_id=topic["topic_id"]), key=lambda row: (-row["weight"], row["tag"]))
    links = list_neighbors(lake, topic["topic_id"])
    names_by_title = {
        "tags": [row["tag"] + (f" ({row['weight']:.0%})" if row["weight"] < 1 else "") for row in tags],
        "sense": [topic["sense"]] if topic["sense"] else [],
        "neighbors": [f"{link['label']} ({link['association']:.2f})" for link in links],
    }
    click.secho(replace_control_characters(f"{_format_label(topic)}: {topic['photo_count']:,} photos"), bold=True)
    for title, names in names_by_title.items():
        suffix = f" and {len(names) - MAX_NAMES_PER_LINE} more" if len(names) > MAX_NAMES_PER_LINE else ""
        if names:
            click.echo(replace_control_characters(f"{title}: {', '.join(names[:MAX_NAMES_PER_LINE])}{suffix}"))


def _format_label(topic: dict[str, Any]) -> str:
    """Return the label of `topic`, followed by its id for `_all` and `_rest`, and by its kind if that is visual."""
    suffixes = dict.fromkeys(COMPUTED_KINDS, topic["topic_id"]) | {VISUAL_KIND: VISUAL_KIND}
    return f"{topic['label']} ({suffixes[topic['kind']]})" if topic["kind"] in suffixes else topic["label"]
