from typing import TYPE_CHECKING

import click

from photogist.cli.commands.show import print_topic, print_topics
from photogist.cli.options import OUTPUT_DIRECTORY_TYPE, add_settings_options
from photogist.cli.output import print_build_summary

if TYPE_CHECKING:
    from photogist.settings import Settings

TOPIC_COUNT = 12
PICK_COUNT = 5
SHEET_NAME = "topics.jpg"


@click.command("demo")
@click.argument("source", required=False)
@click.option(
    "--out",
    "output_directory",
    type=OUTPUT_DIRECTORY_TYPE,
    default="photogist-demo",
    show_default=True,
    help="Directory for the sample dataset, the lake and topics.jpg.",
)
@add_settings_options
def run_demo(source: str | None, output_directory: str, settings: Settings) -> None:
    """Build the sample dataset, or SOURCE, and show the result."""
    import hashlib
    import shlex
    from pathlib import Path

    from photogist.demo import generate_corpus
    from photogist.lake.reader import open_lake
    from photogist.pipeline.build import build
    from photogist.reports.contact_sheet import encode_contact_sheet, topics_sheet
    from photogist.reports.files import check_outputs, prepare_output_directory, write_outputs

    directory = Path(output_directory)
    # One lake per source. In a shared lake, a second source would fail the source.max_lost_share check.
    lake_uri = str(directory / (f"lake-{hashlib.sha256(source.encode()).hexdigest()[:6]}" if source else "lake"))
    check_outputs(directory, [SHEET_NAME])
    with prepare_output_directory(directory):
        source = source or str(generate_corpus(directory / "corpus"))
    build(None, source, lake_uri, settings=settings)
    lake = open_lake(lake_uri)
    print_build_summary(lake.build, lake_uri)
    topics = lake.topics()[:TOPIC_COUNT]
    click.echo()
    print_topics(lake, TOPIC_COUNT)
    click.echo()
    print_topic(lake, topics[0], PICK_COUNT)
    click.echo()
    if lake.build.counts["picks"]:
        write_outputs(directory, {SHEET_NAME: encode_contact_sheet(topics_sheet(lake, topics))})
        click.echo(f"Each topic's top picks are in {directory / SHEET_NAME}.")
    click.echo(f"Browse the lake with: photogist explore --lake {shlex.quote(lake_uri)}")
