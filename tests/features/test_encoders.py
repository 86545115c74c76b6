import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

from photogist import UsageError, load_settings
from photogist.features.encoder_input import list_input_sizes, resize_for_encoder
from photogist.features.encoders import create_encoder
from photogist.features.mobilenet_layers import APPEARANCE_LAYER, HEAD_LAYER, compute_projection, load_calibration
from photogist.features.model_cache import find_weights, prepare_model
from photogist.numerics.vectors import normalize_rows, quantize_rows
from photogist.settings.features import FeatureSettings

FAST_SETTINGS = FeatureSettings(encoder="fast")
DEFAULT_SETTINGS = FeatureSettings()
REFERENCE = np.load(Path(__file__).with_name("reference.npz"))  # Written by tools/reference_embeddings.py.

INFERENCE_SCRIPT = """
import os, sys
from photogist.features.encoders import check_encoder
from photogist.features.model_cache import prepare_model
from photogist.settings.features import FeatureSettings
settings = FeatureSettings(encoder="fast", model=sys.argv[1])
check_encoder(prepare_model(settings), settings)
print(os.environ.get("ORT_DISABLE_TELEMETRY"))
"""


def load_encoder(settings):
    return create_encoder(prepare_model(settings), settings)


def compute_min_cosine(actual, expected):
    return (normalize_rows(quantize_rows(actual)) * normalize_rows(expected)).sum(axis=1).min()


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(DEFAULT_SETTINGS)


@pytest.fixture(scope="module")
def fast_vectors():
    """The expected output of the fast encoder for `fast_pixels`, from timm's activations."""
    calibration, projection = load_calibration(), compute_projection(load_file(find_weights(FAST_SETTINGS)))
    embedding = projection @ (REFERENCE["fast_head"] - calibration[f"{HEAD_LAYER}/mean"])
    appearance = REFERENCE["fast_appearance"] - calibration[f"{APPEARANCE_LAYER}/mean"]
    return np.stack([embedding, appearance / calibration[f"{APPEARANCE_LAYER}/std"]])


@pytest.fixture(scope="module")
def inference_run(tmp_path_factory):
    """The output and home directory of a new process that embeds an image. onnxruntime disables telemetry under CI."""
    home_directory = tmp_path_factory.mktemp("home")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    command = [sys.executable, "-c", INFERENCE_SCRIPT, prepare_model(FAST_SETTINGS).directory]
    return subprocess.check_output(command, env=environment | {"HOME": str(home_directory)}, text=True), home_directory


def test_float32_default_encoder_matches_transformers():
    images = [REFERENCE["square_pixels"], REFERENCE["wide_pixels"]]
    actual = load_encoder(FeatureSettings(precision="float32")).encode_images(images)
    np.testing.assert_allclose(actual, [REFERENCE["square_vectors"], REFERENCE["wide_vectors"]], atol=2e-3)


@pytest.mark.parametrize("shape", ["square", "wide"])
def test_int8_default_encoder_is_close_to_transformers(encoder, shape):
    actual = encoder.encode_images([REFERENCE[f"{shape}_pixels"]])[0]
    assert compute_min_cosine(actual, REFERENCE[f"{shape}_vectors"]) > 0.96


def test_default_encoder_output_is_independent_of_batch(encoder):
    images = [np.full((126, 98, 3), 255, np.uint8), REFERENCE["wide_pixels"]]
    assert np.array_equal(encoder.encode_images(images)[1:], encoder.encode_images(images[1:]))


def test_float32_fast_encoder_matches_timm(fast_vectors):
    encoder = load_encoder(FeatureSettings(encoder="fast", precision="float32"))
    np.testing.assert_allclose(encoder.encode_images([REFERENCE["fast_pixels"]])[0], fast_vectors, atol=2e-3)


def test_int8_fast_encoder_is_close_to_timm(fast_vectors):
    actual = load_encoder(FAST_SETTINGS).encode_images([REFERENCE["fast_pixels"]])[0]
    assert compute_min_cosine(actual, fast_vectors) > 0.85  # Photos, which the scales suit, average 0.97.


def test_int8_fast_weights_cannot_saturate_int16_without_vnni():
    tensors = onnx.load_from_string(prepare_model(FAST_SETTINGS).graph).graph.initializer
    kernels = [tensor for tensor in tensors if tensor.data_type == onnx.TensorProto.INT8 and len(tensor.dims) == 4]
    dense_kernels = [onnx.numpy_helper.to_array(kernel) for kernel in kernels if kernel.dims[1] > 1]
    assert 2 * 255 * max(int(np.abs(kernel).max()) for kernel in dense_kernels) <= 2**15 - 1


@pytest.mark.parametrize("encoder_name", ["default", "fast"])
def test_torch_encoder_matches_reference(encoder_name, fast_vectors):
    torch = pytest.importorskip("torch", reason="The extra `gpu` is not installed.")
    from photogist.features.torch_encoders import TorchEncoder

    settings = FeatureSettings(encoder=encoder_name, device="cuda")
    device, dtype = ("cuda", torch.float16) if torch.cuda.is_available() else ("cpu", torch.float32)
    shape, expected = ("fast", fast_vectors) if encoder_name == "fast" else ("wide", REFERENCE["wide_vectors"])
    encoder = TorchEncoder(prepare_model(settings), settings, device, dtype)
    assert compute_min_cosine(encoder.encode_images([REFERENCE[f"{shape}_pixels"]])[0], expected) > 0.999


@pytest.mark.parametrize(
    ("shape", "expected_shape"), [((192, 256), (98, 126)), ((256, 240), (112, 112)), ((256, 32), (126, 98))]
)
def test_resize_for_encoder_chooses_nearest_aspect_ratio(shape, expected_shape):
    resized = resize_for_encoder(np.zeros((*shape, 3), np.uint8), list_input_sizes(DEFAULT_SETTINGS))
    assert resized.shape == (*expected_shape, 3)


def test_precision_defaults_to_float32_for_other_provider():
    assert FeatureSettings(provider="CUDAExecutionProvider").effective_precision == "float32"


def test_create_encoder_rejects_unavailable_provider():
    with pytest.raises(UsageError, match="install onnxruntime-gpu"):
        create_encoder(prepare_model(FAST_SETTINGS), FeatureSettings(encoder="fast", provider="CUDAExecutionProvider"))


def test_create_encoder_names_missing_gpu_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r"photogist\[gpu\]"):
        load_encoder(FeatureSettings(encoder="fast", device="cuda"))


def test_settings_reject_precision_on_cuda():
    with pytest.raises(UsageError, match="`precision`"):
        load_settings(None, ["features.device=cuda", "features.precision=int8"])


def test_encoder_disables_onnxruntime_telemetry(inference_run):
    _, home_directory = inference_run
    assert list(home_directory.rglob("deviceid")) == []


def test_runtime_import_restores_environment(inference_run):
    output, _ = inference_run
    assert output == "None\n"
