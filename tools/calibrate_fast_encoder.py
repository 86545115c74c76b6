"""Measure the activations of the `fast` encoder on a directory of JPEG photos, for its quantization and centering.

python tools/calibrate_fast_encoder.py DIRECTORY lib/photogist/features/mobilenet_calibration.npz

The shipped file is from 750 photos of BIQ2021 (Nisar Ahmed et al.). Another file changes the encoder's vectors, so it
needs a new feature space.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from photogist.array_types import FloatArray
from photogist.features.encoder_input import list_input_sizes, resize_for_encoder
from photogist.features.handcrafted import resize_to_working_size
from photogist.features.mobilenet import PIXELS_INFO, add_float_layers
from photogist.features.mobilenet_layers import APPEARANCE_LAYER, Layer, list_layers
from photogist.features.model_cache import find_weights
from photogist.features.onnx_graph import GraphBuilder, make_value_info
from photogist.features.runtime import create_session
from photogist.images.decoder import decode_image
from photogist.settings.features import FeatureSettings
from photogist.settings.source import SourceSettings

SETTINGS = FeatureSettings(encoder="fast")
IMAGE_COUNT = 750
RANGE_QUANTILE = 0.995  # Of the images' largest magnitudes. Rarer values saturate.
MIN_RELATIVE_STD = 0.25  # To the median, so that standardization does not amplify a channel that is rarely active.


def measure_activations(layers: list[Layer], image_paths: list[Path]) -> dict[str, FloatArray]:
    """Return the arrays that `mobilenet_layers.load_calibration` describes."""
    builder = GraphBuilder(is_quantized=False)
    outputs = add_float_layers(builder, layers)
    output_infos = [make_value_info(name, "n", f"{name}_c", f"{name}_h", f"{name}_w") for name in outputs.values()]
    session = create_session(builder.serialize_model("calibration", [PIXELS_INFO], output_infos))
    means, maxima = defaultdict(list), defaultdict(list)
    for path in image_paths:
        pixels = resize_to_working_size(decode_image(path.read_bytes(), SETTINGS.thumbnail_px, SourceSettings()).pixels)
        tensors = session.run(None, {"pixels": resize_for_encoder(pixels, list_input_sizes(SETTINGS))[None]})
        for name, tensor in zip(outputs, tensors, strict=True):
            means[name].append(tensor.mean(axis=(0, 2, 3)))
            maxima[name].append(np.abs(tensor).max(axis=(0, 2, 3)))

    arrays = {f"{name}/mean": np.mean(means[name], axis=0) for name in outputs}
    arrays |= {f"{name}/max": np.quantile(maxima[name], RANGE_QUANTILE, axis=0) for name in outputs}
    for layer in layers:
        if layer.residual_name:  # The operands of a sum are quantized with its range.
            key = f"{layer.name}/max"
            arrays[key] = np.maximum(arrays[key], arrays[f"{layer.residual_name}/max"])
    std = np.std(means[APPEARANCE_LAYER], axis=0)
    return arrays | {f"{APPEARANCE_LAYER}/std": std.clip(min=MIN_RELATIVE_STD * np.median(std))}


def main(image_directory: str, output_path: str) -> None:
    paths = sorted(Path(image_directory).rglob("*.jpg"))
    layers = list_layers(load_file(find_weights(SETTINGS)))
    arrays = measure_activations(layers, paths[:: max(len(paths) // IMAGE_COUNT, 1)])
    half_arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
    np.savez_compressed(output_path, allow_pickle=False, **half_arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
