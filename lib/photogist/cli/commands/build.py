from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, format_option, json_option
from photogist.cli.output import print_build_summary, replace_control_characters
from photogist.pipeline import STAGES

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("build")
@click.argument("source")
@click.option(
    "--lake", "lake_uri", metavar="DIR", help="Directory or URI of the Delta tables. Required without --dry-run."
)
@click.option("--dry-run", is_flag=True, help="Show how the source is parsed, without starting Spark.")
@click.option("--accept-losses", is_flag=True, help="Publish even if many photos failed or are missing.")
@click.option("--accept-disclosures", is_flag=True, help="Publish even if many withheld photos are no longer flagged.")
@click.option("--accept-changes", is_flag=True, help="Publish even if many topics or covers changed.")
@click.option("--stage", type=click.Choice(STAGES), help="Run only this stage. The earlier stages must have run.")
@format_option
@json_option
@add_settings_options
def build_lake(
    source: str,
    lake_uri: str | None,
    dry_run: bool,
    accept_losses: bool,
    accept_disclosures: bool,
    accept_changes: bool,
    stage: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Find the topics of SOURCE and summarize each, on Spark."""
    from msgspec.structs import replace

    from photogist.sources import open_source

    if accept_losses:
        settings = replace(settings, source=replace(settings.source, accept_losses=True))
    if accept_disclosures:
        settings = replace(settings, source=replace(settings.source, accept_disclosures=True))
    if accept_changes:
        settings = replace(settings, nightly=replace(settings.nightly, accept_changes=True))
    if dry_run:
        from photogist.sources.preview import preview_source

        for line in preview_source(open_source(source, settings), settings):
            click.echo(replace_control_characters(line))
    elif lake_uri:
        from photogist.pipeline.build import build

        if published_build := build(None, source, lake_uri, settings=settings, stage=stage):
            print_build_summary(published_build, lake_uri, as_json)
    else:
        raise click.UsageError("Missing option '--lake'.")
