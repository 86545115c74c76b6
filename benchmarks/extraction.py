"""Feature extraction without Spark, compared with plain OpenCV and with the processor's peak int8 rate."""

import os
import threading
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.inputs import Inputs
from benchmarks.timing import Measurement, compare_with_baseline, measure_command
from photogist import load_settings
from photogist.features.dinov2_inputs import HIDDEN_SIZE, LAYER_COUNT
from photogist.features.encoder_input import list_input_sizes
from photogist.features.encoders import create_encoder
from photogist.features.extractor import FeatureExtractor, ImageRequest, choose_extractor_version, load_extractor_model
from photogist.features.model_cache import prepare_model
from photogist.features.runtime import create_session
from photogist.images.isolation import start_decoders
from photogist.settings import Settings
from photogist.settings.features import FeatureSettings

CORE_COUNT = os.process_cpu_count() or 1
WARMUP_IMAGES_PER_THREAD = 32


def list_images(directory: Path) -> list[str]:
    return sorted(map(str, directory.iterdir()))


def create_extractor(settings: Settings) -> FeatureExtractor:
    version = choose_extractor_version(settings, None)
    return FeatureExtractor(settings, version, load_extractor_model(settings, version))


def time_extraction(
    paths: Sequence[str],
    settings: Settings,
    with_thumbnails: bool,
    thread_count: int = CORE_COUNT,
    start_barrier: threading.Barrier | None = None,
) -> float:
    """Return the seconds that `thread_count` threads take to extract `paths`, after loading and a warm-up."""
    start_decoders(thread_count)
    extractor = create_extractor(settings)
    requests = [ImageRequest(path, (), () if with_thumbnails else None) for path in paths]
    list(extractor.extract_images(requests[: WARMUP_IMAGES_PER_THREAD * thread_count], thread_count))
    if start_barrier:
        start_barrier.wait()
    start_time = time.perf_counter()
    for row in extractor.extract_images(requests, thread_count):
        assert "handmade" in row, row
    return time.perf_counter() - start_time


def benchmark_classic_features(inputs: Inputs) -> Iterator[str]:
    """Time `classic` features of 100 images, decoding included, against plain OpenCV and PyWavelets."""
    directory, baseline_command = inputs.prepare_image_directory(100), inputs.prepare_baseline_command("plain_classic")
    settings = load_settings(None, ["features.set=classic"])
    yield compare_with_baseline(
        lambda: Measurement(time_extraction(list_images(directory), settings, with_thumbnails=False, thread_count=1)),
        lambda: Measurement(float(measure_command(*baseline_command, directory).stdout)),
        pair_count=3,
    )


def benchmark_embedding(_: Inputs) -> Iterator[str]:
    """Time both models on one core, and the default against onnxruntime's peak rate for int8 matrix multiplication."""
    yield f"fast: {_time_encoder(FeatureSettings(encoder='fast')) * 1000:.2f} ms per image"
    feature_settings = FeatureSettings()
    # A layer has 12 * WIDTH**2 weights. In the last layer, 9 * WIDTH**2 of them multiply only the class token.
    operation_count = 2 * HIDDEN_SIZE**2 * ((12 * LAYER_COUNT - 9) * (feature_settings.patches + 1) + 9)
    seconds = _time_encoder(feature_settings)
    rate, peak_rate = operation_count / seconds, max(map(_measure_matmul_rate, (256, 512, 768, 1024)))
    yield f"default: {seconds * 1000:.2f} ms per image, {rate / 1e9:.0f} of {peak_rate / 1e9:.0f} GOP/s"


def _time_encoder(settings: FeatureSettings) -> float:
    encoder, (width, height) = create_encoder(prepare_model(settings), settings), list_input_sizes(settings)[0]
    return _measure_min_seconds(partial(encoder.encode_images, [np.zeros((height, width, 3), np.uint8)]))


def _measure_matmul_rate(dimension: int) -> float:
    """Return operations per second for an int8 product of two `dimension` x `dimension` matrices on one thread."""
    shape = (dimension, dimension)
    weights = numpy_helper.from_array(np.ones(shape, np.int8), "weights")
    input_info = helper.make_tensor_value_info("input", TensorProto.UINT8, shape)
    output_info = helper.make_tensor_value_info("output", TensorProto.INT32, shape)
    node = helper.make_node("MatMulInteger", ["input", "weights"], ["output"])
    graph = helper.make_graph([node], "matmul", [input_info], [output_info], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    session = create_session(model.SerializeToString())
    return 2 * dimension**3 / _measure_min_seconds(partial(session.run, None, {"input": np.ones(shape, np.uint8)}))


def _measure_min_seconds(function: Callable[[], object]) -> float:
    """Return the seconds per call of `function` in the fastest of 10 repeats of 20 calls."""
    return min(timeit.repeat(function, number=20, repeat=10)) / 20
