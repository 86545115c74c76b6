"""The source's rows, read in parallel through the source cache, and deduplicated by id."""

import pickle
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from photogist.errors import UsageError
from photogist.lake.erasure import FORGOTTEN_REASON, compute_digest
from photogist.sources import Source
from photogist.sources.cache import shuffle
from photogist.sources.cache.entries import PersonKeys, RowCache, evict_photos, list_entries
from photogist.sources.cache.redaction import RedactionPolicy
from photogist.sources.cache.shuffle import PHOTO_SCHEMA, REPORT_SCHEMA, RESOLVED_SCHEMA, IngestSteps
from photogist.sources.people import filter_tags
from photogist.sources.rows import Split
from photogist.sources.tasks import Task, run_serially
from photogist.spark.arrow import Batches, Materializer, create_dataframe, to_spark_schema
from photogist.stages.erasure import Blocklist

INGESTED_ROWS = "ingested_rows"
MAX_TASK_COUNT = 10_000
MAX_DRIVER_TASK_COUNT = 16  # Reading this many headers or chunks takes less time than a Spark job.
CALLS_PER_TASK = 8

_RESULT_SCHEMA = pa.schema({"index": pa.int32(), "result": pa.binary()})
_CALL_SCHEMA = pa.schema({"index": pa.int32(), "call": pa.binary()})


def ingest_source(spark: SparkSession, source: Source, blocklist: Blocklist, materialize: Materializer) -> DataFrame:
    """Return one row of `PHOTO_SCHEMA` per row of `source`, in which forgotten and rejected rows are redacted.

    One shuffle groups duplicate ids and joined rows, and a second one brings the new rows to their cache entries.
    The driver collects one digest per forgotten photo or owner, and one per distinct name of a person.
    """
    entries = [] if blocklist.entries is None else blocklist.entries.where(F.col("recipe").isNull()).collect()
    policy = RedactionPolicy(blocklist.keys, {row.digest for row in entries}, compute_digest, FORGOTTEN_REASON)
    cache = RowCache.open(source.plan_cache.directory, policy)
    steps, splits = IngestSteps(cache, source.settings), list(source.iter_splits(partial(_run_tasks, spark)))
    source.plan_cache.save()
    # A stub is stale if its photo is no longer withheld. Its segment is then deleted, and the next pass reads the file.
    # That pass has stale stubs only if the source changed meanwhile, and the last one has no stubs.
    for used_splits in (splits, splits, []):
        cache.delete_other_entries(used_splits)
        resolved_rows = materialize(INGESTED_ROWS, _resolve_rows(spark, source, splits, steps))
        reports = resolved_rows.where(F.col("report").isNotNull()).select(*REPORT_SCHEMA.names)
        person_digests = _collect_person_digests(reports) if source.can_mark_people else set()
        if not cache.directory or not _write_entries(reports, steps, person_digests):
            break
    rows = resolved_rows.where(F.col("report").isNull()).select(*PHOTO_SCHEMA.names)
    if not person_digests:
        return rows
    remove_names = partial(_remove_names, PersonKeys(person_digests, policy), source.settings.people)
    return rows.mapInArrow(remove_names, rows.schema)


def evict_forgotten_images(source_rows: DataFrame, final_rows: DataFrame, cache_directory: str) -> None:
    """Remove from the cache each photo of `source_rows` whose id `final_rows` lacks, because its image is forgotten.

    The driver collects one id per copy of a forgotten image that is still in the source.
    """
    forgotten_rows = source_rows.where(F.col("photo_id").isNotNull()).join(final_rows, on="photo_id", how="anti")
    photo_ids = [row.photo_id for row in forgotten_rows.select("photo_id").collect()]
    tasks = (Task(partial(evict_photos, location, photo_ids)) for location in list_entries(cache_directory))
    list(_run_tasks(source_rows.sparkSession, tasks))


def _resolve_rows(spark: SparkSession, source: Source, splits: Sequence[Split], steps: IngestSteps) -> DataFrame:
    split_rows = _distribute(spark, splits, shuffle.SPLIT_SCHEMA, len(splits))
    keyed_schema, resolved_schema = to_spark_schema(shuffle.KEYED_SCHEMA), to_spark_schema(RESOLVED_SCHEMA)
    if source.has_unique_ids:
        return split_rows.mapInArrow(steps.resolve_unique, resolved_schema)
    if source.lists_s3_images and len(splits) > 1:
        rows_by_path = split_rows.mapInArrow(steps.read_by_path, to_spark_schema(shuffle.PATH_SCHEMA))
        rows_by_path = rows_by_path.repartition("prefix").sortWithinPartitions("key")
        keyed_rows = rows_by_path.mapInArrow(steps.fingerprint_keyed, keyed_schema)
    else:
        keyed_rows = split_rows.mapInArrow(steps.read_keyed, keyed_schema)
    return keyed_rows.repartition("key").sortWithinPartitions("key").mapInArrow(steps.resolve_keyed, resolved_schema)


def _collect_person_digests(reports: DataFrame) -> set[str]:
    return {row.digest for row in reports.select(F.explode("person_digests").alias("digest")).distinct().collect()}


def _write_entries(reports: DataFrame, steps: IngestSteps, person_digests: Set[str]) -> bool:
    """Update the cache, and return whether it had a stale stub."""
    sorted_reports = reports.repartition("split_index").sortWithinPartitions("split_index")
    write_entries = partial(steps.write_entries, person_digests)
    return bool(sorted_reports.mapInArrow(write_entries, to_spark_schema(shuffle.STATUS_SCHEMA)).collect())


def _remove_names(person_keys: PersonKeys, keep_names: bool, batches: Batches) -> Batches:
    for batch in batches:
        tags = [tags and filter_tags(tags, person_keys, keep_names) for tags in batch["tags"].to_pylist()]
        index = batch.schema.get_field_index("tags")
        yield batch.set_column(index, batch.field(index), pa.array(tags, batch.field(index).type))


def _distribute(spark: SparkSession, values: Sequence[object], schema: pa.Schema, task_count: int) -> DataFrame:
    """Return the index and pickle of each of `values`, in `task_count` partitions."""
    table = pa.table([list(range(len(values))), list(map(pickle.dumps, values))], schema=schema)
    # Otherwise there would be one task for each core that the cluster has at this moment.
    return create_dataframe(spark, table).repartition(max(min(task_count, MAX_TASK_COUNT), 1))


def _run_tasks(spark: SparkSession, tasks: Iterable[Task[Any]]) -> Iterator[Any]:
    """Yield the small result of each of `tasks`, from one job."""
    calls = list(tasks)
    if len(calls) <= MAX_DRIVER_TASK_COUNT:
        yield from run_serially(calls)
        return
    call_rows = _distribute(spark, calls, _CALL_SCHEMA, len(calls) // CALLS_PER_TASK)
    for _, content in sorted(call_rows.mapInArrow(_execute_calls, to_spark_schema(_RESULT_SCHEMA)).collect()):
        if isinstance(result := pickle.loads(content), UsageError):
            raise result
        yield result


def _execute_calls(batches: Batches) -> Batches:
    """Return a UsageError as a result, so that the driver reports it instead of a task's traceback."""
    for batch in batches:
        results = []
        for call in batch["call"].to_pylist():
            try:
                results.append(pickle.dumps(pickle.loads(call)()))
            except UsageError as error:
                results.append(pickle.dumps(error))
        yield pa.record_batch([batch["index"], results], schema=_RESULT_SCHEMA)
