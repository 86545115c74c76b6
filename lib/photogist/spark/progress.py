"""Progress of the running Spark jobs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from photogist.progress import create_progress_bar
from photogist.spark.conf import is_connect_session

POLL_SECONDS = 1


@contextmanager
def report_progress(spark: SparkSession, description: str) -> Iterator[None]:
    """Show the task counts of the active stages within the block. Spark Connect does not expose them."""
    finished = threading.Event()

    def poll_tasks() -> None:
        tracker = spark.sparkContext.statusTracker()
        with create_progress_bar(description, 0, " tasks") as progress_bar:
            while not finished.wait(POLL_SECONDS):
                if stages := [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]:
                    progress_bar.total = sum(stage.numTasks for stage in stages)
                    progress_bar.update(sum(stage.numCompletedTasks for stage in stages) - progress_bar.n)

    thread = threading.Thread(target=None if is_connect_session(spark) else poll_tasks, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
