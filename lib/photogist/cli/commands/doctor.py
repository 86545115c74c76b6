from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, format_option
from photogist.cli.output import replace_control_characters
from photogist.errors import PhotogistError

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("doctor")
@click.argument("source", required=False)
@click.option("--lake", "lake_uri", metavar="DIR", help="Directory or URI of the Delta tables. They are not modified.")
@click.option(
    "--wait",
    "timeout_seconds",
    type=click.IntRange(min=1),
    default=300,
    show_default=True,
    help="Timeout of each Spark job, in seconds.",
)
@format_option
@add_settings_options
def run_doctor(source: str | None, lake_uri: str | None, timeout_seconds: int, settings: Settings) -> None:
    """Check Java, Spark, Delta, the model, the source and the lake, on the driver and the executors."""
    from photogist.doctor.runner import run_checks

    failed_subjects = []
    for check in run_checks(source, lake_uri, settings, timeout_seconds):
        click.echo(replace_control_characters(f"{check.status:<8}{check.name:<20}{check.message}"))
        if check.status == "FAILED":
            failed_subjects.append(check.name)
    if failed_subjects:
        raise PhotogistError(f"A build would fail. Fix: {', '.join(failed_subjects)}.")
