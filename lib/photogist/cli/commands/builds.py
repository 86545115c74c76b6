from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json, print_table

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("builds")
@lake_option
@json_option
@add_settings_options
def show_builds(lake_uri: str, as_json: bool, settings: Settings) -> None:
    """List the retained builds of a lake, newest first."""
    from photogist.lake.builds import list_builds
    from photogist.lake.reader import open_lake

    # If there is no build, `open_lake` raises the error that says so.
    builds = list_builds(lake_uri)[::-1] or [open_lake(lake_uri).build]
    if as_json:
        print_json(builds)
        return
    rows: list[tuple[str, ...]] = [("photos", "rejected", "decoded", "topics", "picks", "seconds", "build", "")]
    for build in builds:
        counts, seconds = build.counts, round(sum(build.seconds.values()))
        rejected_count = counts["read"] - counts["kept"]
        values = (counts["kept"], rejected_count, counts["decoded"], counts["topics"], counts["picks"], seconds)
        annotations = ["current"] * (build is builds[0]) + [build.kind] * (build.kind in ("forget", "withdrawal"))
        annotations += [f"rollback to {build.restores}"] * (build.kind == "rollback")
        rows.append((*(f"{value:,}" for value in values), build.build_id, ", ".join(annotations)))
    print_table(rows, numeric_column_count=6)
