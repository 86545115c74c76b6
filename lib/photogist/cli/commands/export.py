from typing import TYPE_CHECKING

import click

from photogist.cli.options import OUTPUT_DIRECTORY_TYPE, add_settings_options, lake_option

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("export")
@lake_option
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=OUTPUT_DIRECTORY_TYPE,
    metavar="SITE",
    help="A new directory, or an earlier export.",
)
@click.option(
    "--similar",
    "similar_count",
    type=click.IntRange(1, 50),
    default=8,
    show_default=True,
    help="Similar photos exported per pick.",
)
@click.option(
    "--represented",
    "represented_count",
    type=click.IntRange(0, 200),
    default=0,
    show_default=True,
    help="Also export up to this many of the photos that each pick stands for.",
)
@add_settings_options
def export_explorer(
    lake_uri: str, output_directory: str, similar_count: int, represented_count: int, settings: Settings
) -> None:
    """Write the explorer as a static site."""
    import shlex
    from pathlib import Path

    from photogist.explorer.export import export_site
    from photogist.lake.reader import open_lake

    lake = open_lake(lake_uri)
    photo_count = export_site(lake, Path(output_directory), similar_count, represented_count)
    topic_count = len(lake.topics())
    click.echo(f"Exported {topic_count:,} topics and {photo_count:,} photos to {output_directory}.")
    click.echo(f"Serve it with: python -m http.server --bind 127.0.0.1 --directory {shlex.quote(output_directory)}")
