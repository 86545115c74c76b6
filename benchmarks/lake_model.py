"""A long random sequence of changes, builds, kills, rollbacks and forgets, checked against a model after each step.

python -m benchmarks.lake_model WORK_DIRECTORY [STEP_COUNT] [SEED]
"""

import sys
import time
from pathlib import Path

from photogist.settings.spark import SparkSettings
from photogist.spark.session import open_spark_session
from tools.harness.lake_model import LakeModel


def run_sequence(work_directory: Path, step_count: int = 200, seed: int = 0) -> None:
    """Print each step and the counts of all outcomes. Raises AssertionError at the first violation."""
    work_directory.mkdir(parents=True)
    with open_spark_session(SparkSettings(conf={"spark.sql.shuffle.partitions": 2}), "", True) as spark:
        model = LakeModel(spark, work_directory, seed)
        for index, name in enumerate(model.draw_steps(step_count), 1):
            started_at = time.monotonic()
            model.run_step(name)
            print(f"{index:>4} {name:<18}{time.monotonic() - started_at:5.1f} s")
    print(dict(model.outcome_counts.most_common()))


if __name__ == "__main__":
    run_sequence(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
