"""Checks that need no Spark session. Each returns a description of its result, or raises PhotogistError with a fix."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import requires, version
from itertools import islice
from pathlib import Path
from typing import Literal

import pyspark
from packaging.requirements import Requirement

from photogist.errors import PhotogistError
from photogist.features.encoders import check_encoder
from photogist.features.model_cache import EmbeddingModel
from photogist.images.formats import ImageError
from photogist.images.loader import load_image
from photogist.lake.directory import LakeDirectory
from photogist.lake.integrity import inspect_lake
from photogist.settings import Settings
from photogist.sources.fingerprints import Fingerprinter
from photogist.sources.rows import BROKEN_FILE, Split

MAX_SAMPLE_ROWS = 200
MAX_SAMPLE_IMAGES = 5

type Check = Callable[[], str]


@dataclass(frozen=True)
class CheckResult:
    name: str
    status: Literal["ok", "FAILED", "skipped"]
    message: str


def run_check(subject: str, check: Check) -> CheckResult:
    """Call `check`, and convert a PhotogistError to a failed result with a single-line message."""
    try:
        return CheckResult(subject, "ok", check())
    except PhotogistError as error:
        return CheckResult(subject, "FAILED", " ".join(str(error).split()))


def check_versions() -> str:
    """Check that Delta supports the imported PySpark. Under `spark-submit` that is the cluster's, not pip's."""
    requirements = map(Requirement, requires("delta-spark") or ())
    supported_versions = next(requirement.specifier for requirement in requirements if requirement.name == "pyspark")
    if not supported_versions.contains(pyspark.__version__, prereleases=True):
        raise PhotogistError(
            f"Delta {version('delta-spark')} does not support Spark {pyspark.__version__}. "
            f"Use Spark {supported_versions}."
        )
    return f"Spark {pyspark.__version__}, Delta {version('delta-spark')}"


def check_python(driver_version: str) -> str:
    """Check that photogist has `driver_version`, and that the modules that tasks use can be imported."""
    if version("photogist") != driver_version:
        raise PhotogistError(
            f"photogist is version {version('photogist')} here and {driver_version} on the driver. "
            "Install the same version on both."
        )
    try:
        import pandas  # noqa: F401  # Spark's Arrow functions import it.

        from photogist.stages import features, ingest, signals, summaries, topics  # noqa: F401
    except ImportError as error:
        raise PhotogistError(f"{error}. Reinstall photogist, or run deploy/pack.sh again.") from None
    return f"Python {platform.python_version()}, photogist {driver_version}"


def check_model(model: EmbeddingModel, settings: Settings) -> str:
    """Check that `model` can embed a blank image."""
    try:
        check_encoder(model, settings.features)
    except PhotogistError:
        raise
    except Exception as error:  # ONNX Runtime's exceptions have no common base class.
        raise PhotogistError(f"{model.name} does not run: {error} Delete {model.directory} on the driver.") from None
    return f"{model.name} ({model.digest}) runs"


def check_source(splits: list[Split], settings: Settings) -> str:
    """Read the first rows of `splits`, and check that at least one of their images decodes."""
    first_rows = islice((row for split in splits for row in split()), MAX_SAMPLE_ROWS)
    rows = list(Fingerprinter(settings.source).iter_rows(first_rows))
    if broken_row := next((row for row in rows if row.reason == BROKEN_FILE), None):
        raise PhotogistError(str(broken_row.detail))
    image_rows = sorted((row for row in rows if row.path), key=lambda row: row.reason is not None)
    if not image_rows:
        return "the first rows have no image paths"
    for row in image_rows[:MAX_SAMPLE_IMAGES]:
        try:
            load_image(str(row.path), settings.features.thumbnail_px, settings.source)
            return f"decoded {row.path}"
        except ImageError as error:
            last_failure = f"{error.reason}: {error.detail}"
    raise PhotogistError(
        f"None of the first images can be read ({last_failure}). Check source.root. "
        "On a cluster, images must be in an object store, or at the same path on every node."
    )


def check_lake(lake: LakeDirectory) -> str:
    """Check that `lake` is new, empty or an undamaged lake, and that it is writable if it is local."""
    inspection = inspect_lake(lake) if lake.validate_directory() else None
    if lake.is_local:
        existing_path = next(path for path in (Path(lake.uri), *Path(lake.uri).parents) if path.exists())
        if not existing_path.is_dir() or not os.access(existing_path, os.W_OK):
            raise PhotogistError(f"Cannot write to {existing_path}. Pass another --lake, or grant write permission.")
    if inspection is None:
        return f"{lake.uri} is new or empty"
    builds = inspection.builds
    damaged_names = {*inspection.damaged_files, *inspection.damaged_logs}.union(*inspection.damaged_tables.values())
    if damaged_names:
        raise PhotogistError(
            f"{lake.uri} has missing or damaged files in {', '.join(sorted(damaged_names))}, which affects "
            f"{len(inspection.damaged_tables)} of {len(builds)} builds. Run a build, which recomputes them."
        )
    return f"{lake.uri} has {f'the build {builds[-1].build_id}' if builds else 'no finished build'}"
