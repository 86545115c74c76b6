"""All the work on one image's pixels except inference. It runs in a decoder process, which returns only the results."""

from dataclasses import dataclass
from typing import NamedTuple

from photogist.array_types import PixelArray
from photogist.features.encoder_input import Size, resize_for_encoder
from photogist.features.handcrafted import compute_handcrafted_features, resize_to_working_size
from photogist.images.loader import decode_stored_image
from photogist.images.thumbnail import encode_thumbnail
from photogist.settings.source import SourceSettings


class DecodeRequest(NamedTuple):
    path: str
    data: bytes
    needs_features: bool
    needs_thumbnail: bool


@dataclass(frozen=True)
class Preprocessor:
    settings: SourceSettings
    thumbnail_px: int
    include_keypoints: bool
    input_sizes: tuple[Size, ...]  # Of the encoder. Empty if no model runs.

    def process_image(self, request: DecodeRequest) -> tuple[dict[str, int | bytes | None], PixelArray | None]:
        """Return the columns of the image, with null vectors, and the encoder's input if any."""
        image = decode_stored_image(request.path, request.data, self.thumbnail_px, self.settings)
        jpeg = encode_thumbnail(image.pixels, self.thumbnail_px) if request.needs_thumbnail else None
        if not request.needs_features:
            return {"jpeg": jpeg}, None
        pixels = resize_to_working_size(image.pixels)
        columns: dict[str, int | bytes | None] = {
            "width": image.width,
            "height": image.height,
            "byte_count": image.byte_count,
            "embedding": None,
            "look": None,
            "handmade": compute_handcrafted_features(pixels, self.include_keypoints).tobytes(),
            "jpeg": jpeg,
        }
        return columns, resize_for_encoder(pixels, self.input_sizes) if self.input_sizes else None
