"""When a run registers a lake's catalog views, and what it does if it cannot."""

import logging
from collections.abc import Sequence

import msgspec
from pyspark.sql import SparkSession

from photogist.errors import PhotogistError, UsageError
from photogist.lake.builds import Build
from photogist.lake.directory import MARKER, LakeDirectory
from photogist.spark.errors import translate_spark_errors
from photogist.spark.views import LakeViews

logger = logging.getLogger(__name__)

REGISTRATION_FILE = f"{MARKER}/views.json"


class Registration(msgspec.Struct, frozen=True):
    """Where a lake has views, so that a run without `spark.view_schema` maintains them too."""

    lake_uri: str  # A copy of the lake has no views.
    schema: str


def open_views(
    spark: SparkSession, directory: LakeDirectory, schema: str | None, owns_session: bool, is_required: bool
) -> LakeViews | None:
    """Return the views that a run maintains: those in `schema`, or the recorded ones if it is None, or none for "".

    If `spark` cannot maintain them, raise PhotogistError, or only warn unless `is_required`. `owns_session` means that
    the session ends with the run.
    """
    try:
        with translate_spark_errors():
            if schema is None:
                return _open_recorded_views(spark, directory)
            if not schema:
                directory.delete_files(REGISTRATION_FILE)
                return None
            if owns_session and _is_in_memory(spark, schema):
                raise UsageError(
                    f"spark.view_schema is {schema}, but this session has no metastore, so its views would end with "
                    "the run. Add --set spark.conf.spark.sql.catalogImplementation=hive."
                )
            views = LakeViews(spark, directory.uri, schema)
            views.read_definitions()
            views.create_schema()
            return views
    except PhotogistError as error:
        if is_required:
            raise
        logger.warning("The lake's views will fail until a build updates them: %s", error)
        return None


def prepare_registration(views: LakeViews, directory: LakeDirectory, builds: Sequence[Build]) -> None:
    """Make `views` cover `builds`, before the last of them is committed. `finish_registration` retries a failure."""
    try:
        _register_builds(views, directory, builds)
    except PhotogistError as error:
        logger.warning("The views in %s were not prepared for the new build: %s", views.schema, error)


def finish_registration(views: LakeViews, directory: LakeDirectory, build: Build) -> None:
    """Make `views` cover only the committed `build`, so that a query scans one version of each table."""
    try:
        _register_builds(views, directory, [build])
    except PhotogistError as error:
        raise PhotogistError(
            f"The build {build.build_id} is published, but its views in {views.schema} can fail until the next build. "
            f"{error}"
        ) from error


def _register_builds(views: LakeViews, directory: LakeDirectory, builds: Sequence[Build]) -> None:
    directory.check_lock()
    with translate_spark_errors():
        views.register_builds(builds)
        directory.write_file(REGISTRATION_FILE, msgspec.json.encode(Registration(directory.uri, views.schema)))


def _open_recorded_views(spark: SparkSession, directory: LakeDirectory) -> LakeViews | None:
    if not directory.file_exists(REGISTRATION_FILE):
        return None
    registration = msgspec.json.decode(directory.read_file(REGISTRATION_FILE), type=Registration)
    if registration.lake_uri != directory.uri:
        return None
    views = LakeViews(spark, directory.uri, registration.schema)
    if not views.read_definitions():
        raise UsageError(
            f"{directory.uri} has views in the schema {views.schema}, which this session's catalog lacks. "
            "Pass the Spark settings of the last build, or --set spark.view_schema= to stop maintaining them."
        )
    return views


def _is_in_memory(spark: SparkSession, schema: str) -> bool:
    catalog_name = schema.rpartition(".")[0].strip("`") or spark.catalog.currentCatalog()
    return catalog_name == "spark_catalog" and spark.conf.get("spark.sql.catalogImplementation") == "in-memory"
