from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, lake_option

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("graphml")
@lake_option
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    metavar="FILE",
    help="Output file.  [default: stdout]",
)
@add_settings_options
def export_graphml(lake_uri: str, output_path: str, settings: Settings) -> None:
    """Export the topic network as GraphML."""
    from pathlib import Path

    from photogist.lake.reader import open_lake
    from photogist.reports.graphml import check_graphml_path, write_graphml

    lake = open_lake(lake_uri)
    if output_path != "-":
        check_graphml_path(Path(output_path))
    with click.open_file(output_path, "wb", lazy=True) as output_file:
        write_graphml(lake, output_file)
