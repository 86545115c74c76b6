"""Latency and memory of search on a synthetic lake: `python -m benchmarks.search WORK --photos 1000000`."""

import logging
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np

from benchmarks.timing import measure_command
from photogist import open_lake
from photogist.settings.text import TextSettings
from photogist.text.clip import is_text_encoder_available
from photogist.text.vocabulary import load_vocabulary
from tools.harness.lake_factory import (
    DEFAULT_SPACE,
    DIGEST,
    Columns,
    generate_corpus_model,
    generate_features,
    generate_network,
    generate_subject_vectors,
    publish_tables,
)

BATCH_SIZE = 2000
TAGS_PER_PHOTO = 10
TOPIC_COUNT = 1000
SUBJECT_COUNT = 500
SUBJECTS = ("dog", "beach", "zebra", "castle", "waterfall")
# The tag `tagN` has rank N in a Zipf distribution. Each query is timed once, so none profits from an earlier run.
QUERIES = {
    "topic": [f"tag{rank}" for rank in (0, 1, 5, 50, 500)],
    "rare tag": [f"tag{rank}" for rank in range(2000, 2005)],
    "two tags": [f"tag{rank} tag{rank + 1}" for rank in range(2, 7)],
    "vocabulary word": SUBJECTS,
    "two vocabulary words": [f"{subject} in the snow" for subject in SUBJECTS],
    "no match": ["xqzvk", "qwrtpsd", "zzyyxx", "bnmvc", "hjklq"],
}


def write_lake(lake_path: Path, photo_count: int) -> None:
    """Write photos with Zipf-distributed tags, the commonest of which are topics, and vectors of vocabulary words."""
    rng = np.random.default_rng(0)
    photo_ids = np.array([f"{index:011}" for index in range(photo_count)], object)
    tag_ranks = (
        np.exp(rng.uniform(np.log(10), np.log(photo_count // 2), (photo_count, TAGS_PER_PHOTO))).astype(int) - 10
    )
    tag_names = np.array([f"tag{rank}" for rank in range(tag_ranks.max() + 1)], object)
    photo_rows, positions = np.nonzero(tag_ranks < TOPIC_COUNT)
    member_ranks, member_rows = np.divmod(
        np.unique(tag_ranks[photo_rows, positions] * photo_count + photo_rows), photo_count
    )
    vocabulary = load_vocabulary()
    other_subjects = rng.choice([entry.label for entry in vocabulary.entries], SUBJECT_COUNT, replace=False)
    subjects = np.array([*SUBJECTS, *other_subjects], object)
    batches = [slice(start, start + BATCH_SIZE) for start in range(0, photo_count, BATCH_SIZE)]

    def iter_photos() -> Iterator[Columns]:
        for batch in batches:
            batch_ids = photo_ids[batch]
            yield {
                "photo_id": batch_ids,
                "path": [f"s3://photos/originals/{photo_id}.jpg" for photo_id in batch_ids],
                "owner": [f"owner-{owner:08}" for owner in rng.integers(photo_count // 20, size=len(batch_ids))],
                "source_url": [f"https://photos.example/photos/{photo_id}" for photo_id in batch_ids],
                "tags": tag_names[tag_ranks[batch]].tolist(),
                "digest": [DIGEST] * len(batch_ids),
            }

    def iter_features() -> Iterator[Columns]:
        for batch in batches:
            batch_ids = photo_ids[batch].tolist()
            embedding, look = generate_subject_vectors(rng.choice(subjects, len(batch_ids)), rng)
            yield generate_features(batch_ids, embedding, DEFAULT_SPACE, look)

    topic_ids = tag_names[member_ranks]
    order = np.argsort(tag_names[:TOPIC_COUNT]).argsort()[member_ranks].argsort(kind="stable")  # By id, as in a build.
    tables = {
        **generate_network(dict(zip(tag_names, np.bincount(member_ranks).tolist(), strict=False))),
        "memberships": [{"topic_id": topic_ids[order], "photo_id": photo_ids[member_rows[order]]}],
        "photos": iter_photos(),
        "features": iter_features(),
        "models": [generate_corpus_model(DEFAULT_SPACE)],
    }
    publish_tables(lake_path, tables, {"kept": photo_count, "pictures": photo_count}, space=DEFAULT_SPACE)


def measure_queries(lake_path: Path) -> list[str]:
    """Return report lines for `QUERIES`, after one query of each kind has loaded the indexes. Nothing is downloaded."""
    lake = open_lake(lake_path)
    logging.getLogger("photogist").setLevel(logging.ERROR)  # A query without results logs a warning.

    def measure_kind(kind: str, queries: Sequence[str]) -> str:
        wall_seconds, cpu_start, photo_counts = [], time.process_time(), []
        for query in queries:
            start = time.perf_counter()
            photo_counts.append(len(lake.search(query)))
            wall_seconds.append(time.perf_counter() - start)
        cpu_seconds = (time.process_time() - cpu_start) / len(queries)
        times = f"median {statistics.median(wall_seconds):.3f} s, max {max(wall_seconds):.3f} s"
        return f"{kind:32} {times}, mean CPU {cpu_seconds:.3f} s, photos {photo_counts}"

    lines = [measure_kind("first query, a topic", ["tag100"]), measure_kind("then the first by appearance", ["cat"])]
    lines += [measure_kind(kind, queries) for kind, queries in QUERIES.items()]
    lines.append(format_memory())
    if is_text_encoder_available(TextSettings()):
        lines.append(measure_kind("first free text", ["a cat dozing"]))
        lines += [measure_kind("free text", [f"a distant {subject}" for subject in SUBJECTS]), format_memory()]
    return lines


def format_memory() -> str:
    status = Path("/proc/self/status").read_text()
    peak, current = (int(kilobytes) / 1000 for kilobytes in re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status))
    return f"resident memory: peak {peak:,.0f} MB, now {current:,.0f} MB"


@click.command(help=__doc__)
@click.argument("work_directory", metavar="WORK", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--photos", "photo_count", type=click.IntRange(min=10_000), default=100_000, show_default=True)
def main(work_directory: Path, photo_count: int) -> None:
    lake_path = work_directory / f"search-lake-{photo_count}"
    if not (lake_path / "builds").exists():
        write_lake(lake_path, photo_count)
    # A new process, so that the peak memory excludes the writing of the lake.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        click.echo("\n".join(executor.submit(measure_queries, lake_path).result()))
    for query in ("tag2000", "zebra"):
        measurement = measure_command(sys.executable, "-m", "photogist", "search", query, "--lake", lake_path)
        click.echo(f"{'photogist search ' + query:32} {measurement}")


if __name__ == "__main__":
    main()
