from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("rollback")
@click.argument("build_id", metavar="[BUILD]", required=False)
@lake_option
@json_option
@add_settings_options
def restore_build(build_id: str | None, lake_uri: str, as_json: bool, settings: Settings) -> None:
    """Restore the tables of a retained build, by default the previous one."""
    from photogist.pipeline.rollback import rollback

    build = rollback(None, lake_uri, build_id, settings=settings)
    if as_json:
        print_json(build)
    else:
        click.echo(f"Restored the tables of {build.restores} in {lake_uri}, and published them as {build.build_id}.")
        click.echo(
            f"Photos that are published again: {build.counts['restored']:,}. "
            f"Photos that were withdrawn since, and stay out: {build.counts['withdrawn']:,}."
        )
