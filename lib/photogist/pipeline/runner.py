"""Running the stages of a build, all in one process or one per process."""

import logging
import time
from collections.abc import Callable

import msgspec

from photogist.errors import UsageError
from photogist.lake.directory import STAGING, LakeDirectory
from photogist.pipeline import STAGES
from photogist.pipeline.lifecycle import Workspace
from photogist.settings import Settings
from photogist.spark.conf import tune_for_row_count
from photogist.spark.progress import report_progress

logger = logging.getLogger(__name__)

STATE_FILE = f"{STAGING}/state.json"


class FinishedStage(msgspec.Struct, frozen=True):
    settings_json: str
    seconds: float
    result_json: msgspec.Raw


def serialize_settings(settings: Settings) -> str:
    """Return `settings` as JSON, without the keys that do not affect the tables. `spark` may hold credentials."""
    sections = msgspec.to_builtins(settings)
    del sections["spark"], sections["source"]["accept_losses"], sections["source"]["accept_disclosures"]
    del sections["nightly"]["accept_changes"]
    return msgspec.json.encode(sections).decode()


def load_finished_stages(directory: LakeDirectory, stage: str | None, settings: Settings) -> dict[str, FinishedStage]:
    """Return the stages that precede `stage`. Raises UsageError unless all of them have run with `settings`."""
    required_names = STAGES[: STAGES.index(stage)] if stage else ()
    stages = {}
    if required_names and directory.file_exists(STATE_FILE):
        stages = msgspec.json.decode(directory.read_file(STATE_FILE), type=dict[str, FinishedStage])
    for name in required_names:
        if name not in stages:
            raise UsageError(f"The stage {name} must run before {stage}.")
        if stages[name].settings_json != serialize_settings(settings):
            raise UsageError(f"The stage {name} ran with other settings. Use the same ones, or restart from ingest.")
    return {name: stages[name] for name in required_names}


class StageRunner:
    """Runs and times each stage, or returns its stored result if it is among `finished_stages`."""

    def __init__(self, workspace: Workspace, settings: Settings, finished_stages: dict[str, FinishedStage]) -> None:
        self._workspace, self._settings, self._finished_stages = workspace, settings, dict(finished_stages)

    @property
    def seconds_by_stage(self) -> dict[str, float]:
        return {name: stage.seconds for name, stage in self._finished_stages.items()}

    def run[Result](self, name: str, result_type: type[Result], row_count: int, step: Callable[[], Result]) -> Result:
        """Return the result of `step`, which runs with the Spark properties for `row_count` rows."""
        if name in self._finished_stages:
            return msgspec.json.decode(self._finished_stages[name].result_json, type=result_type)
        logger.info("[%d/%d] %s", STAGES.index(name) + 1, len(STAGES), name)
        spark, started_at = self._workspace.spark, time.monotonic()
        with report_progress(spark, name), tune_for_row_count(spark, row_count, self._settings.spark):
            result = step()
        self._finished_stages[name] = FinishedStage(
            serialize_settings(self._settings),
            round(time.monotonic() - started_at, 2),
            msgspec.Raw(msgspec.json.encode(result)),
        )
        self._workspace.directory.write_file(STATE_FILE, msgspec.json.encode(self._finished_stages))
        return result
