"""JPEG decoding time of photogist, Pillow and OpenCV."""

import io
import time
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from PIL import Image

from benchmarks.inputs import Inputs
from photogist.images.decoder import decode_image
from photogist.settings.source import SourceSettings

MIN_LONG_SIDE = 256
REPEAT_COUNT = 7


def decode_with_pillow_draft(data: bytes) -> object:
    image = Image.open(io.BytesIO(data))
    long_side = max(image.size)
    image.draft("RGB", (image.width * MIN_LONG_SIDE // long_side, image.height * MIN_LONG_SIDE // long_side))
    return np.asarray(image.convert("RGB"))


DECODERS: dict[str, Callable[[bytes], object]] = {
    "photogist": lambda data: decode_image(data, MIN_LONG_SIDE, SourceSettings()),
    "Pillow, reduced": decode_with_pillow_draft,
    "Pillow, full size": lambda data: np.asarray(Image.open(io.BytesIO(data)).convert("RGB")),
    "OpenCV, full size": lambda data: cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR),
}


def measure_decoding_ms(decoder: Callable[[bytes], object], jpegs: list[bytes]) -> float:
    """Return the mean CPU time of `decoder` per element of `jpegs`, in milliseconds."""
    start_time = time.thread_time()
    for data in jpegs:
        decoder(data)
    return (time.thread_time() - start_time) / len(jpegs) * 1000


def benchmark_decoding(inputs: Inputs) -> Iterator[str]:
    """Time JPEG decoding to a long side of 256 px on one core, against Pillow and OpenCV."""
    cv2.setNumThreads(1)
    small_jpegs = [path.read_bytes() for path in inputs.prepare_image_directory(100).iterdir()]
    large_jpegs = [(inputs.prepare_mosaic_directory(1) / "0.jpg").read_bytes()]
    for name, decoder in DECODERS.items():
        small_ms, large_ms = (
            min(measure_decoding_ms(decoder, jpegs) for _ in range(REPEAT_COUNT))
            for jpegs in (small_jpegs, large_jpegs)
        )
        yield f"{name}: {small_ms:.2f} ms at 500 px, {large_ms:.1f} ms at 12 megapixels"
