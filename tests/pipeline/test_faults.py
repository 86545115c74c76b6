"""Builds that are killed or run out of disk space."""

import json
import shutil
import signal
import subprocess

import pytest

import photogist
from photogist.pipeline import STAGES
from tests.pipeline.scenario import SETTING_OVERRIDES, read_photo_ids
from tests.processes import skip_or_fail
from tools.harness.fault_injection import (
    find_inconsistent_reads,
    hash_tables,
    kill_when,
    limit_free_space,
    record_reads,
    watch_next_commit,
)

pytestmark = pytest.mark.slow


def read_status(lake):
    return json.loads((lake / "_metrics.json").read_text())["status"]


def test_rerun_after_a_kill_equals_a_build_into_an_empty_lake(scenario, tmp_path):
    scenario.rows["p003"]["image"] = scenario.unused_rows.pop()["image"]
    del scenario.rows["p004"]
    scenario.build(f"nightly.models_from={scenario.lake}", lake=tmp_path / "empty")
    old_digests = hash_tables(scenario.open_lake())
    expected_digests = hash_tables(photogist.open_lake(tmp_path / "empty"))
    with record_reads(scenario.lake) as reads:
        for stage in STAGES[:-1]:
            scenario.build(stage=stage)
        options = ["--stage=publish", *(f"--set={override}" for override in SETTING_OVERRIDES)]
        kill_when(
            watch_next_commit(scenario.lake, "topics"), "build", scenario.source, "--lake", scenario.lake, *options
        )
        assert hash_tables(scenario.open_lake()) == old_digests
        assert read_status(scenario.lake) == "running"
        assert scenario.build().counts["decoded"] == 0
    assert hash_tables(scenario.open_lake()) == expected_digests != old_digests
    assert find_inconsistent_reads(reads, old_digests, expected_digests) == []
    assert "p004" not in read_photo_ids(scenario.open_lake(), "thumbnails")


def test_sigterm_is_handled_like_an_interrupt(scenario):
    scenario.write_source()
    arguments = ("build", scenario.source, "--lake", scenario.lake)
    kill_when(
        (scenario.lake / "_staging" / "source_rows" / "_SUCCESS").exists, *arguments, signal_number=signal.SIGTERM
    )
    assert read_status(scenario.lake) == "failed" and not (scenario.lake / "_staging").exists()


@pytest.fixture
def small_disk(tmp_path_factory):
    mount_point = tmp_path_factory.mktemp("disk")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "small", mount_point], check=False).returncode:
        skip_or_fail("permission to mount a tmpfs")
    yield mount_point
    subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_full_disk_leaves_the_last_build_intact(scenario, small_disk):
    lake = shutil.copytree(scenario.lake, small_disk / "lake")
    with limit_free_space(small_disk, 40_000), pytest.raises(photogist.PhotogistError, match="No space left on device"):
        scenario.build(lake=lake)
    assert hash_tables(photogist.open_lake(lake)) == hash_tables(scenario.open_lake())
    assert read_status(lake) == "failed"
