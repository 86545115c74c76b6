"""`photogist.forget`: a build of the lake's own photos without some of them, after which no file holds those."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import msgspec
from pyspark.sql import SparkSession

from photogist.errors import UsageError
from photogist.lake.builds import Build, open_build_table
from photogist.lake.directory import LakeDirectory
from photogist.lake.erasure import commit_erasure, ensure_keys
from photogist.lake.erasure_plan import resolve_targets
from photogist.lake.reader import open_lake
from photogist.lake.scan import read_table_rows
from photogist.pipeline.commit import commit_build
from photogist.pipeline.lifecycle import Workspace, execute_command, lock_lake
from photogist.pipeline.preparation import load_blocklist, prepare_lake
from photogist.pipeline.republish import check_republishable, read_build_settings, recompute_build
from photogist.scoring.resources import load_scoring_resources
from photogist.settings import Settings
from photogist.spark.conf import tune_for_row_count
from photogist.tables import PHOTOS


@dataclass(frozen=True)
class ForgetPlan:
    photos: int  # The number that leave the current build.
    builds: list[Build]  # Those that are removed.


def forget(
    spark: SparkSession | None,
    lake: str | Path,
    *,
    photos: Collection[str] = (),
    owners: Collection[str] = (),
    settings: Settings | None = None,
    confirm: Callable[[ForgetPlan], None] = lambda plan: None,
) -> Build:
    """Permanently remove `photos`, all photos of `owners`, and their exact copies, together with every earlier build.

    The source's rows are not read. The build uses the last build's settings, except for each section in which
    `settings` differs from the default. `confirm` is called before any change, and can raise to cancel.
    """
    if isinstance(photos, str) or isinstance(owners, str) or not (photos or owners):
        raise UsageError("Name the photos or owners to forget, as a list of ids or of names.")
    directory = LakeDirectory(open_lake(lake).uri)
    with lock_lake(directory) as inspection:
        last_build, row_count = inspection.builds[-1], inspection.builds[-1].counts["read"]
        settings = _merge_settings(last_build, settings or Settings())
        load_scoring_resources(settings)  # Raises for a missing file, before anything is changed.
        check_republishable(last_build, inspection)
        targets = resolve_targets(directory, inspection, photos, owners)
        current_photos = open_build_table(directory.uri, last_build, PHOTOS.name)
        confirm(
            ForgetPlan(
                len(read_table_rows(current_photos, ["photo_id"], photo_id=targets.photo_ids)), inspection.builds
            )
        )

        def erase_photos(workspace: Workspace) -> Build:
            with tune_for_row_count(workspace.spark, row_count, settings.spark):
                prepared_lake = prepare_lake(workspace, inspection)
                workspace.staging.clear()  # A stage that runs later must not publish these rows.
                commit_erasure(directory, targets.to_erasure(ensure_keys(directory)[0]))
                blocklist = load_blocklist(workspace)
                draft = recompute_build(workspace, "forget", last_build, prepared_lake, blocklist, settings)
                return commit_build(workspace, draft, prepared_lake, max_build_count=1)

        return execute_command("forget", spark, directory, settings.spark, row_count, erase_photos)


def _merge_settings(build: Build, overrides: Settings) -> Settings:
    defaults = msgspec.structs.asdict(Settings())
    sections = {name: value for name, value in msgspec.structs.asdict(overrides).items() if value != defaults[name]}
    return msgspec.structs.replace(read_build_settings(build, overrides), **sections)
