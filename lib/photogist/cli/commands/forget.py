from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_build_summary
from photogist.errors import UsageError

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("forget")
@click.argument("photo_ids", metavar="[PHOTO_ID]...", nargs=-1)
@click.option("--owner", "owners", multiple=True, metavar="NAME", help="Erase all of this owner's photos; repeatable.")
@lake_option
@click.option("--yes", "skip_prompt", is_flag=True, help="Do not ask for confirmation.")
@json_option
@add_settings_options
def forget_photos(
    photo_ids: tuple[str, ...],
    owners: tuple[str, ...],
    lake_uri: str,
    skip_prompt: bool,
    as_json: bool,
    settings: Settings,
) -> None:
    """Erase photos or owners permanently, and delete all earlier builds."""
    import sys

    from photogist.pipeline.forget import ForgetPlan, forget

    def confirm_plan(plan: ForgetPlan) -> None:
        click.echo(
            f"This publishes a build without {plan.photos:,} of {plan.builds[-1].counts['kept']:,} photos, and "
            f"excludes them from later builds. It deletes every earlier build ({len(plan.builds)}) with its files, "
            "so it cannot be rolled back.",
            err=True,
        )
        if skip_prompt:
            return
        if not sys.stdin.isatty():
            raise UsageError("Nothing was changed, because stdin is not a terminal. Pass --yes to confirm.")
        click.confirm("Continue?", abort=True, err=True)

    build = forget(None, lake_uri, photos=photo_ids, owners=owners, settings=settings, confirm=confirm_plan)
    print_build_summary(build, lake_uri, as_json)
