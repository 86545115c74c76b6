"""Download, ONNX conversion and caching of the encoders' models.

safetensors and onnx are imported inside functions, because executors do not have them.
"""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from photogist.array_types import FloatArray
from photogist.cache import get_cache_path
from photogist.errors import PhotogistError, UsageError
from photogist.features.hub import compute_sha256, download_file
from photogist.settings.features import DEFAULT_MODELS, Encoder, FeatureSettings, Precision


@dataclass(frozen=True)
class EncoderSpec:
    architecture: str
    space_prefix: str
    # New upstream weights would change the digest, which the built-in prior and text maps are keyed by.
    revision: str
    sha256: str
    graph_version: str  # Change it when the encoder's `build_onnx_model` produces a different graph.


ENCODER_SPECS: dict[Encoder, EncoderSpec] = {
    "default": EncoderSpec(
        architecture="DINOv2-small",
        space_prefix="dinov2",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        graph_version="v2",
    ),
    "fast": EncoderSpec(
        architecture="MobileNetV4-Conv-Small",
        space_prefix="mobilenetv4",
        revision="331fb803779522b685cf942e15f914fb6741c1eb",
        sha256="7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
        graph_version="fast-v1",
    ),
}
WEIGHTS_FILE, POSITIONS_FILE, DIGEST_FILE = "model.safetensors", "positions.npy", "digest"
_NAME_WITH_REVISION = re.compile(r"\w[\w.-]*/[\w.-]+@[0-9a-f]{40}")


@dataclass(frozen=True)
class EmbeddingModel:
    """The whole model in memory, up to 24 MB in int8. Spark tasks carry it, so executors need no network or cache."""

    name: str  # The value of `features.model`.
    encoder: Encoder
    precision: Precision
    directory: Path  # Holds the converted files, unless it is not writable.
    digest: str  # Of the weights file, so it does not depend on where the file came from.
    graph: bytes = field(repr=False, compare=False)  # ONNX, or for float16 an .npz file of weights for PyTorch.
    position_embeddings: FloatArray = field(repr=False, compare=False)  # Empty for a convolutional network.


def prepare_model(settings: FeatureSettings) -> EmbeddingModel:
    """Return the converted `settings.model`. Only a cache miss downloads or converts it."""
    check_model_name(settings)
    directory = _get_model_directory(settings)
    if _is_converted(directory, settings):
        return _load_model(settings, directory)
    model = _convert_weights(settings, find_weights(settings), directory)
    with suppress(OSError):  # The cache is read-only, or another process wrote it first. Conversion takes seconds.
        save_model(model)
    return model


def get_model_digest(settings: FeatureSettings) -> str:
    """Return `prepare_model(settings).digest`, without loading a model that is already converted."""
    directory = _get_model_directory(settings)
    if not _is_converted(directory, settings):
        return prepare_model(settings).digest
    with _translate_read_errors(directory):
        return (directory / DIGEST_FILE).read_text()


def is_model_available(settings: FeatureSettings) -> bool:
    """Return whether `settings.model` is converted or in a local directory, so that it needs no network access."""
    return _get_local_weights(settings).is_file() or _is_converted(_get_model_directory(settings), settings)


def check_model_name(settings: FeatureSettings) -> None:
    """Raise `UsageError` if `settings.model` is neither a model directory nor a hub name with a pinned revision.

    A relative path such as `environment/model` has the form of a hub name, and must not be requested from the hub.
    """
    name = settings.effective_model
    if settings.set != "learned" or name == DEFAULT_MODELS[settings.encoder] or _NAME_WITH_REVISION.fullmatch(name):
        return
    weights_path = _get_local_weights(settings).absolute()
    if not weights_path.is_file() and not _is_converted(weights_path.parent, settings):
        raise UsageError(
            f"features.model = {name!r} is not a directory with a {WEIGHTS_FILE}: {weights_path} does not exist. For "
            f"a model on huggingface.co, pass OWNER/NAME@COMMIT with the full hash. {_format_hint(settings)}"
        )


def find_weights(settings: FeatureSettings) -> Path:
    """Return the weights file of `settings.model`, and download it if it is a name on the hub."""
    if (local_weights := _get_local_weights(settings)).is_file():
        return local_weights
    spec, (repository, _, revision) = ENCODER_SPECS[settings.encoder], settings.effective_model.partition("@")
    sha256 = None if revision else spec.sha256
    return download_file(repository, WEIGHTS_FILE, revision or spec.revision, sha256, _format_hint(settings))


def save_model(model: EmbeddingModel) -> None:
    """Write the converted files to `model.directory` atomically."""
    model.directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model.directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "model")
        staging_directory.mkdir()
        (staging_directory / _format_graph_file(model.encoder, model.precision)).write_bytes(model.graph)
        np.save(staging_directory / POSITIONS_FILE, model.position_embeddings)
        (staging_directory / DIGEST_FILE).write_text(model.digest)
        staging_directory.rename(model.directory)


def _get_local_weights(settings: FeatureSettings) -> Path:
    return Path(settings.effective_model).expanduser() / WEIGHTS_FILE


def _get_model_directory(settings: FeatureSettings) -> Path:
    """Return `settings.model` if it is a directory of converted files, or else its directory in the cache."""
    local_weights = _get_local_weights(settings)
    if _is_converted(local_weights.parent, settings):
        return local_weights.parent
    if local_weights.is_file():
        fingerprint = f"{local_weights.resolve()} {local_weights.stat().st_size} {local_weights.stat().st_mtime_ns}"
        cache_key = hashlib.sha256(fingerprint.encode()).hexdigest()[:16]
    else:
        cache_key = settings.effective_model.replace("/", "--")
    return get_cache_path(f"models/{cache_key}-{_format_graph_name(settings.encoder, settings.effective_precision)}")


def _format_graph_name(encoder: Encoder, precision: Precision) -> str:
    return f"{precision}-{ENCODER_SPECS[encoder].graph_version}"


def _format_graph_file(encoder: Encoder, precision: Precision) -> str:
    return f"{_format_graph_name(encoder, precision)}.{'npz' if precision == 'float16' else 'onnx'}"


def _get_graph_path(directory: Path, settings: FeatureSettings) -> Path:
    return directory / _format_graph_file(settings.encoder, settings.effective_precision)


def _is_converted(directory: Path, settings: FeatureSettings) -> bool:
    return os.access(_get_graph_path(directory, settings), os.F_OK)  # False in another user's home directory.


def _format_hint(settings: FeatureSettings) -> str:
    return (
        f"Put {WEIGHTS_FILE} from {DEFAULT_MODELS[settings.encoder]} in a directory and pass "
        "--set features.model=DIRECTORY, or pass --set features.set=classic, which needs no model."
    )


def _convert_weights(settings: FeatureSettings, weights_path: Path, directory: Path) -> EmbeddingModel:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    encoder, precision, sha256 = settings.encoder, settings.effective_precision, compute_sha256(weights_path)
    spec = ENCODER_SPECS[encoder]
    error = UsageError(
        f"{weights_path} does not contain {spec.architecture} weights for features.encoder = {encoder!r}. "
        f"{_format_hint(settings)}"
    )
    if encoder == "fast" and sha256 != spec.sha256:  # Its calibration holds only for the published weights.
        raise error
    try:
        weights = {name: array.astype(np.float32, copy=False) for name, array in load_file(weights_path).items()}
        positions = weights["embeddings.position_embeddings"][0, 1:] if encoder == "default" else np.empty(0)
        graph = _serialize_network(weights, encoder, precision)
    except SafetensorError, KeyError, ValueError:
        raise error from None
    return EmbeddingModel(settings.effective_model, encoder, precision, directory, sha256[:12], graph, positions)


def _serialize_network(weights: Mapping[str, FloatArray], encoder: Encoder, precision: Precision) -> bytes:
    from photogist.features import dinov2, mobilenet

    if precision != "float16":
        build_onnx_model = mobilenet.build_onnx_model if encoder == "fast" else dinov2.build_onnx_model
        return build_onnx_model(weights, precision == "int8")
    dtype = np.float32 if encoder == "fast" else np.float16  # Batch normalization is folded in before rounding.
    np.savez(file := io.BytesIO(), allow_pickle=False, **{name: array.astype(dtype) for name, array in weights.items()})
    return file.getvalue()


def _load_model(settings: FeatureSettings, directory: Path) -> EmbeddingModel:
    with _translate_read_errors(directory):
        return EmbeddingModel(
            name=settings.effective_model,
            encoder=settings.encoder,
            precision=settings.effective_precision,
            directory=directory,
            digest=(directory / DIGEST_FILE).read_text(),
            graph=_get_graph_path(directory, settings).read_bytes(),
            position_embeddings=np.load(directory / POSITIONS_FILE),
        )


@contextmanager
def _translate_read_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        raise PhotogistError(f"The converted model is corrupt ({error}). Delete the directory {directory}.") from None
