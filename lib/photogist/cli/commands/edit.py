from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json, print_table
from photogist.errors import UsageError

if TYPE_CHECKING:
    from photogist.edits.records import Edit, PhotoAction, TopicAction

DEFERRED_ACTIONS = ("add", "merge", "promote", "approve")  # Only a build can compute their effect.
NO_PENDING_MESSAGE = "No topic awaits approval."

photos_argument = click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
topics_argument = click.argument("topics", metavar="TOPIC...", nargs=-1, required=True)
topic_option = click.option("--topic", metavar="TOPIC", help="A topic's id, its label or any of its tags.")
all_topics_option = click.option("--all-topics", is_flag=True, help="Every topic that holds the photo.")


@click.group("edit")
def edit_lake() -> None:
    """Correct picks and topics. Edits are stored in the lake, and every later build applies them.

    PHOTO is a photo's id, or its path as `show` prints it. TOPIC is a topic's id, its label or any of its tags.
    """


def add_edit_command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that registers the subcommand `name`, with `--lake`, `--json` and the settings options."""
    return lambda callback: edit_lake.command(name)(lake_option(json_option(add_settings_options(callback))))


@add_edit_command("pin")
@photos_argument
@topic_option
@all_topics_option
def pin_photos(**options: Any) -> None:
    """Rank photos first in a topic, after its earlier pins."""
    _edit_photos("pin", **options)


@add_edit_command("ban")
@photos_argument
@topic_option
@all_topics_option
def ban_photos(**options: Any) -> None:
    """Never show photos or their near-duplicates. Without --topic, in any topic."""
    _edit_photos("ban", **options)


@add_edit_command("cover")
@click.argument("photo")
@topic_option
def set_cover(photo: str, **options: Any) -> None:
    """Make a photo the cover of a topic."""
    _edit_photos("cover", [photo], **options)


@add_edit_command("add")
@photos_argument
@topic_option
def add_photos(**options: Any) -> None:
    """Add photos to a topic."""
    _edit_photos("add", **options)


@add_edit_command("remove")
@photos_argument
@topic_option
@all_topics_option
def remove_photos(**options: Any) -> None:
    """Remove photos from a topic."""
    _edit_photos("remove", **options)


@add_edit_command("rename")
@click.argument("topic")
@click.argument("label")
def rename_topic(topic: str, label: str, **options: Any) -> None:
    """Change the label of a topic. Its id stays."""
    _edit_topics("rename", [topic], value=label, **options)


@add_edit_command("merge")
@topics_argument
@click.option("--into", "value", required=True, metavar="TOPIC", help="The topic that remains.")
def merge_topics(**options: Any) -> None:
    """Merge topics into another."""
    _edit_topics("merge", **options)


@add_edit_command("hide")
@topics_argument
def hide_topics(**options: Any) -> None:
    """Exclude topics with their tags."""
    _edit_topics("hide", **options)


@add_edit_command("promote")
@topics_argument
def promote_topics(**options: Any) -> None:
    """List topics first. Any tag becomes a topic, even a rare one or a stop tag."""
    _edit_topics("promote", **options)


@add_edit_command("approve")
@click.argument("topics", metavar="[TOPIC]...", nargs=-1)
@click.option("--all", "approves_all", is_flag=True, help="Every topic that `pending` lists.")
def approve_topics(topics: Sequence[str], approves_all: bool, **options: Any) -> None:
    """Publish topics that topics.require_approval withholds."""
    from photogist.lake.editing import list_unreviewed_topics

    if approves_all == bool(topics):
        raise UsageError("Pass either topics or --all.")
    topics = topics or [topic["topic_id"] for topic in list_unreviewed_topics(options["lake_uri"])]
    if topics:
        _edit_topics("approve", topics, **options)
    else:
        _print_edits([], options["as_json"], NO_PENDING_MESSAGE)


@add_edit_command("pending")
@click.argument("name", metavar="[TOPIC]", required=False)
def show_pending_topics(name: str | None, lake_uri: str, as_json: bool, settings: object) -> None:
    """List the topics that await approval, or sample photos of one."""
    from photogist.lake.editing import list_unreviewed_topics
    from photogist.search.topic_names import TopicNames

    topics = list_unreviewed_topics(lake_uri)
    topic = None if name is None else TopicNames(topics, ()).find_topic(name)
    if name is not None and not topic:
        raise UsageError(f"No topic that awaits approval has the name {name!r}.")
    if as_json:
        print_json(topic or topics)
    elif topic:
        print_table([("photo", "path"), *((photo["photo_id"], photo["path"] or "") for photo in topic["photos"])])
    elif topics:
        rows = [(f"{row['photo_count']:,}", row["topic_id"], row["label"], row["kind"]) for row in topics]
        print_table([("photos", "topic", "label", "kind"), *rows], numeric_column_count=1)
    else:
        click.echo(NO_PENDING_MESSAGE)


@add_edit_command("list")
def show_edits(lake_uri: str, as_json: bool, settings: object) -> None:
    """List the edits, oldest first."""
    from photogist.lake.editing import list_edits

    edits = list_edits(lake_uri)
    _print_edits(edits, as_json, None if edits else "The lake has no edits.")


@add_edit_command("undo")
@click.argument("edit_ids", metavar="[EDIT_ID]...", nargs=-1)
def delete_edits(edit_ids: tuple[str, ...], lake_uri: str, as_json: bool, settings: object) -> None:
    """Undo edits, by default those of the latest command."""
    from photogist.lake.editing import undo_edits

    message = "Undone. If a build has applied an edit, its effect stays until the next build."
    _print_edits(undo_edits(lake_uri, edit_ids or None), as_json, message)


def _edit_photos(
    action: PhotoAction, photos: Sequence[str], lake_uri: str, as_json: bool, settings: object, **scope: Any
) -> None:
    from photogist.lake.editing import edit_photos

    _print_edits(edit_photos(lake_uri, action, photos, **scope), as_json, _describe_effect(action))


def _edit_topics(
    action: TopicAction, topics: Sequence[str], lake_uri: str, as_json: bool, settings: object, value: str | None = None
) -> None:
    from photogist.lake.editing import edit_topics

    _print_edits(edit_topics(lake_uri, action, topics, value), as_json, _describe_effect(action))


def _describe_effect(action: str) -> str:
    if action in DEFERRED_ACTIONS:
        return "Stored. It takes effect at the next build."
    return "Stored. `show` and the explorer reflect it now, and the tables at the next build."


def _print_edits(edits: Sequence[Edit], as_json: bool, message: str | None) -> None:
    """Print `edits` on stdout, and `message` on stderr."""
    import msgspec

    if as_json:
        print_json(msgspec.to_builtins(edits))
    elif edits:
        print_table([("edit", "time (UTC)", "action", "topic", "photo or value"), *map(_format_edit, edits)])
    if message:
        click.echo(message, err=True)


def _format_edit(edit: Edit) -> tuple[str, ...]:
    from photogist.edits.records import PHOTO_ACTIONS

    subject = (edit.photo_id or "(not in the current build)") if edit.action in PHOTO_ACTIONS else edit.value or ""
    return edit.edit_id, f"{edit.created_at:%Y-%m-%d %H:%M:%S}", edit.action, edit.topic_id or "(all)", subject
