"""Copy the JARs and the converted model into the running virtual environment. Called by pack.sh."""

import logging
import shutil
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from photogist import load_settings
from photogist.cache import BUNDLED_DIRECTORY
from photogist.doctor.checks import check_python, check_versions
from photogist.errors import PhotogistError
from photogist.features.model_cache import prepare_model, save_model
from photogist.spark.jars import find_jars, get_delta_library, get_s3_library


def bundle_assets(encoder: str, device: str, model_directory: str) -> None:
    """Bundle the JARs and the model in `model_directory`, or the published one of `encoder` if that is empty."""
    check_versions()
    check_python(version("photogist"))  # Its imports also write the bytecode of the modules that tasks use.
    for library in (get_delta_library(), get_s3_library()):
        jar_directory = find_jars(library)[0].parent
        shutil.copytree(jar_directory, BUNDLED_DIRECTORY / "jars" / jar_directory.name)
    overrides = {"features.encoder": encoder, "features.device": device, "features.model": model_directory or None}
    settings = load_settings(None, overrides)
    model = prepare_model(settings.features)
    save_model(replace(model, directory=Path(sys.prefix, "model")))
    if not model_directory:  # Link the published model under its cache name, so that builds need no setting.
        (BUNDLED_DIRECTORY / "models").mkdir()
        (BUNDLED_DIRECTORY / "models" / model.directory.name).symlink_to("../../../model")


if __name__ == "__main__":
    logging.getLogger("photogist").addHandler(logging.StreamHandler())
    logging.getLogger("photogist").setLevel(logging.INFO)
    try:
        bundle_assets(*sys.argv[1:])
    except PhotogistError as error:
        sys.exit(f"pack.sh: {error}")
