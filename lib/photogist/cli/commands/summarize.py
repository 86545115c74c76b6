import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from photogist.cli.options import OUTPUT_DIRECTORY_TYPE, add_settings_options, format_option, json_option
from photogist.cli.output import format_row_counts, print_json, print_table, replace_control_characters

if TYPE_CHECKING:
    from photogist.local.summary import Order, Summary
    from photogist.settings import Settings


class _PandasBlocker:
    """An import finder under which pandas appears not to be installed. pyarrow crashes on a None in `sys.modules`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("`photogist summarize` does not load pandas.", name=name)


@contextmanager
def _hide_pandas() -> Iterator[None]:
    """Keep pyarrow from importing pandas, which it does on any conversion. That takes a quarter of a cached run."""
    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        yield
    finally:
        sys.meta_path.remove(blocker)


@click.command("summarize")
@click.argument("source")
@click.option("-n", "pick_count", type=int, default=10, show_default=True, help="Number of picks.")
@click.option(
    "--out",
    "output_directory",
    type=OUTPUT_DIRECTORY_TYPE,
    help="Write a contact sheet, an HTML gallery, picks.csv and inventory.csv here.",
)
@click.option(
    "--copy-to",
    "copy_directory",
    type=OUTPUT_DIRECTORY_TYPE,
    help="Copy the picked originals here, with their metadata, GPS included.",
)
@click.option(
    "--order",
    type=click.Choice(["rank", "time"]),
    default="rank",
    show_default=True,
    help="List the picks best first, or by the date taken.",
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the feature cache.")
@click.option("--no-shortlist", is_flag=True, help="Run the encoder on every image of a large collection too.")
@click.option("--lake", "lake_uri", metavar="DIR", help="Use the models that this lake's last build trained.")
@click.option("--topic", help="With --lake: use this topic's models instead of the whole corpus's.")
@format_option
@json_option
@add_settings_options
@_hide_pandas()
def summarize_source(
    source: str,
    pick_count: int,
    output_directory: str | None,
    copy_directory: str | None,
    order: Order,
    no_cache: bool,
    no_shortlist: bool,
    lake_uri: str | None,
    topic: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Pick a few photos from one directory or table, without a JVM."""
    from photogist.local.summarize import summarize
    from photogist.local.summary import check_output_directory

    if output_directory:
        check_output_directory(output_directory, source, settings)  # Before the slow part.
    summary = summarize(
        source,
        pick_count,
        lake=lake_uri,
        topic=topic,
        settings=settings,
        order=order,
        use_cache=not no_cache,
        use_shortlist=not no_shortlist,
    )
    if output_directory:
        summary.save(output_directory)
    if copy_directory:
        summary.copy_originals(copy_directory)
    if as_json:
        print_json(summary.picks)
    else:
        _print_picks(summary)
    click.echo(format_row_counts(summary.kept, summary.set_aside), err=True)
    click.echo(_format_status_counts(summary), err=True)
    if len(summary.picks) < pick_count:
        click.echo(f"Only {len(summary.picks)} picks: no other photo is distinct and eligible.", err=True)
    for warning in summary.warnings:
        click.echo(replace_control_characters(warning), err=True)
    if output_directory:
        click.echo(f"Wrote index.html, contact-sheet.jpg, picks.csv and inventory.csv to {output_directory}.", err=True)


def _print_picks(summary: Summary) -> None:
    """Print the rank, path, date and reason of each pick. The date column is omitted if it is empty."""
    has_dates, rows = any(pick.date_taken for pick in summary.picks), []
    for pick in summary.picks:
        date_cells = [(pick.date_taken or "")[:16].replace("T", " ")] if has_dates else []
        rows.append((str(pick.rank), pick.path, *date_cells, pick.reason))
    print_table(rows, numeric_column_count=1)


def _format_status_counts(summary: Summary) -> str:
    """Return the number of kept photos by status, and of screened photos by reason."""
    counts = Counter(row.status for row in summary.inventory)
    reason_counts = Counter(row.detail for row in summary.inventory if row.status == "screened")
    reasons = ", ".join(f"{photo_count:,} {reason}" for reason, photo_count in reason_counts.most_common())
    totals = (
        f"Of those kept: {counts['pick']:,} picked, {counts['represented']:,} represented, "
        f"{counts['duplicate']:,} duplicate, {counts['screened']:,} screened"
    )
    return f"{totals} ({reasons})." if reasons else f"{totals}."
