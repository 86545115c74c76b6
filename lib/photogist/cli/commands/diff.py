from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json, print_table
from photogist.errors import UsageError

if TYPE_CHECKING:
    from photogist.lake.diff import BuildDiff
    from photogist.settings import Settings

MAX_TOPIC_COUNT = 20


@click.command("diff")
@click.argument("before_id", metavar="[BEFORE]", required=False)
@click.argument("after_id", metavar="[AFTER]", required=False)
@lake_option
@click.option(
    "-n", "pick_count", type=click.IntRange(1, 2000), default=10, show_default=True, help="Picks compared per topic."
)
@json_option
@add_settings_options
def show_diff(
    before_id: str | None, after_id: str | None, lake_uri: str, pick_count: int, as_json: bool, settings: Settings
) -> None:
    """Show what changed between two builds, by default the last two."""
    from photogist.lake.builds import find_previous_build, list_builds
    from photogist.lake.diff import compare_builds
    from photogist.lake.reader import open_lake

    after_lake = open_lake(lake_uri, after_id)
    if not before_id:
        if (previous_build := find_previous_build(list_builds(lake_uri), after_lake.build.build_id)) is None:
            raise UsageError(f"--lake {lake_uri} has no build before {after_lake.build.build_id} to compare it with.")
        before_id = previous_build.build_id
    diff = compare_builds(open_lake(lake_uri, before_id), after_lake, pick_count)
    if as_json:
        print_json(diff)
    else:
        _print_diff(diff, pick_count)


def _print_diff(diff: BuildDiff, pick_count: int) -> None:
    click.echo(f"From {diff.before} to {diff.after}:")
    counts = diff.counts | {f"rejected as {reason}": pair for reason, pair in diff.set_aside.items()}
    count_rows = [(name, f"{before:,} -> {after:,}") for name, (before, after) in counts.items()]
    setting_rows = [(key, f"{before!r} -> {after!r}") for key, (before, after) in diff.settings.items()]
    print_table(count_rows + setting_rows)
    click.echo(f"{diff.leading_picks_kept:,} of {diff.leading_picks:,} picks stayed in their top {pick_count}.")
    if not diff.topics:
        click.echo("No topic changed.")
        return
    top_topics = sorted(diff.topics, key=lambda topic: -len(topic.picks_in + topic.picks_out))[:MAX_TOPIC_COUNT]
    topic_rows = [("photos", "picks in", "picks out", "topic")]
    for topic in top_topics:
        sizes = ("none" if size is None else f"{size:,}" for size in (topic.photos_before, topic.photos_after))
        topic_rows.append((" -> ".join(sizes), str(len(topic.picks_in)), str(len(topic.picks_out)), topic.label))
    click.echo()
    print_table(topic_rows, numeric_column_count=3)
    click.echo(f"{len(top_topics):,} of {len(diff.topics):,} changed topics. --json lists all, with photo ids.")
