"""The time of `photogist edit` and `photogist show` as edits accumulate, each in a new process.

python -m benchmarks.edits WORK_DIRECTORY

The synthetic lake has 100,000 photos in 500 topics. Half of the edits are bans, and half pins spread over the topics.
"""

import secrets
import statistics
import sys
from datetime import UTC, datetime
from pathlib import Path

import photogist
from benchmarks.timing import measure_command
from photogist.features.feature_set import CLASSIC_SPACE
from photogist.lake.edit_writer import lock_edits, write_edit_rows
from photogist.lake.editing import MAX_EDIT_COUNT
from tools.harness.lake_factory import write_small_lake

PHOTO_COUNT, TOPIC_COUNT = 100_000, 500
COMMIT_COUNT = 1000  # Before the first measurement with edits, to grow the log.
RUN_COUNT = 3
COMMANDS = (("show", "topic1"), ("edit", "list"), ("edit", "pin", "p099001", "--topic", "topic1"))


def write_edits(lake_path: Path, edit_count: int, commit_count: int = 1) -> None:
    rows = [
        {"edit_id": secrets.token_hex(6), "created_at": datetime.now(UTC), "photo_id": f"p{index:06}"}
        | ({"action": "pin", "topic_id": f"topic{index % TOPIC_COUNT}"} if index % 2 else {"action": "ban"})
        for index in range(edit_count)
    ]
    with lock_edits(str(lake_path)) as directory:
        for commit_index in range(commit_count):
            write_edit_rows(directory, rows[: edit_count - commit_count + commit_index + 1])


def measure_commands(lake_path: Path) -> str:
    """Return the median time of each of `COMMANDS` as a line of text."""
    medians = {}
    for command in COMMANDS:
        runs = (
            measure_command(sys.executable, "-m", "photogist", *command, "--lake", lake_path) for _ in range(RUN_COUNT)
        )
        medians[" ".join(command[:2])] = statistics.median(run.seconds for run in runs)
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in medians.items())


def main(work_directory: Path) -> None:
    photo_ids = [f"p{index:06}" for index in range(PHOTO_COUNT)]
    topics = {f"topic{index}": photo_ids[index::TOPIC_COUNT] for index in range(TOPIC_COUNT)}
    settings = photogist.load_settings(None, {"features.thumbnails": "picks"})
    lake_path = write_small_lake(work_directory / "lake", topics, space=CLASSIC_SPACE, settings=settings)
    print(f"0 edits: {measure_commands(lake_path)}")
    for edit_count, commit_count in ((COMMIT_COUNT, COMMIT_COUNT), (MAX_EDIT_COUNT - 1, 1)):
        write_edits(lake_path, edit_count, commit_count)
        file_count = sum(path.is_file() for path in (lake_path / "edits").rglob("*"))
        print(f"{edit_count:,} edits in {file_count} files: {measure_commands(lake_path)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
