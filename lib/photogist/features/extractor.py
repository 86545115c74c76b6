"""Extraction of an image's features and thumbnail, shared by the Spark executors and `summarize`."""

import hashlib
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import batched, tee
from typing import Any, NamedTuple

from photogist.array_types import PixelArray
from photogist.errors import PhotogistError
from photogist.features.encoder_input import FAST_INPUT_PX, list_input_sizes
from photogist.features.encoders import BATCH_SIZE, create_encoder
from photogist.features.encoding import FEATURES_VERSION
from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE
from photogist.features.model_cache import ENCODER_SPECS, EmbeddingModel, get_model_digest, prepare_model
from photogist.features.preprocessing import DecodeRequest, Preprocessor
from photogist.images.formats import ImageError
from photogist.images.isolation import map_isolated
from photogist.images.prefetch import ImageReader, prefetch_images
from photogist.numerics.vectors import quantize_rows
from photogist.settings import Settings
from photogist.storage.threads import check_cancellation, create_thread_pool

PREFETCH_READ_COUNT = 16
DECODE_GROUP_BYTES = 2**20  # The images of a batch go to a decoder process together until they have this size.

type Row = dict[str, Any]
type ContentCheck = Callable[[bytes], None]


class ImageRequest(NamedTuple):
    """An image to extract, with the digests for which each output is already stored. None skips that output."""

    path: str
    feature_digests: Container[str] | None = ()
    thumbnail_digests: Container[str] | None = None


@dataclass(frozen=True)
class ExtractorVersion:
    """Everything that features depend on besides the image. Field names and values are hashed into stored digests."""

    space: str
    name: str


def choose_extractor_version(settings: Settings, precomputed_dimension: int | None) -> ExtractorVersion:
    """Return the version for `settings`, downloading the model if it is needed.

    `precomputed_dimension` is the dimension of the source's `embedding` column, or None if it has none.
    """
    features = settings.features
    if features.set == "classic":
        space = encoder = CLASSIC_SPACE
    elif precomputed_dimension:
        space, encoder = f"{PRECOMPUTED_SPACE}-{precomputed_dimension}", PRECOMPUTED_SPACE
    else:
        space = f"{ENCODER_SPECS[features.encoder].space_prefix}-{get_model_digest(features)}"
        input_size = f"{features.patches} patches" if features.encoder == "default" else f"{FAST_INPUT_PX} px"
        encoder = f"{space} {features.effective_precision} {input_size}"
    return ExtractorVersion(space, f"v{FEATURES_VERSION} {encoder} {features.thumbnail_px} px")


def load_extractor_model(settings: Settings, version: ExtractorVersion) -> EmbeddingModel | None:
    """Load the model for `version`, or return None if it uses none. The driver sends the result to the executors."""
    if version.space.startswith((CLASSIC_SPACE, PRECOMPUTED_SPACE)):
        return None
    model = prepare_model(settings.features)
    if not version.space.endswith(model.digest):
        raise PhotogistError(f"The weights of features.model = {model.name!r} changed during the build. Run it again.")
    return model


def compute_image_digest(version_name: str, data: bytes) -> str:
    """Return the column `digest` for the encoded image `data` under the extractor version `version_name`."""
    digest = hashlib.sha256(version_name.encode())
    digest.update(data)  # Concatenation would copy up to `source.max_bytes`.
    return digest.hexdigest()[:24]


class FeatureExtractor:
    """Thread-safe. Each batch uses one core: first a decoder process, and then the thread for inference."""

    def __init__(self, settings: Settings, version: ExtractorVersion, model: EmbeddingModel | None) -> None:
        self._source_settings, self._version_name = settings.source, version.name
        self._encoder = create_encoder(model, settings.features) if model else None
        self._preprocessor = Preprocessor(
            settings=settings.source,
            thumbnail_px=settings.features.thumbnail_px,
            include_keypoints=version.space == CLASSIC_SPACE,
            input_sizes=list_input_sizes(settings.features) if model else (),
        )

    def extract_images(
        self, requests: Iterable[ImageRequest], thread_count: int = 1, check_content: ContentCheck | None = None
    ) -> Generator[Row]:
        """Yield a row for each of `requests` in order, on `thread_count` cores. Closing the generator stops the work.

        A row has the image's `digest`, plus its feature columns and `jpeg` thumbnail unless they are already stored.
        A file that was only moved keeps its digest and is not decoded. A rejected image has only `reason` and `detail`.
        `check_content` receives the encoded image before it is decoded, and can reject it by raising ImageError.
        """
        requests, prefetched_requests = tee(requests)
        paths = (request.path for request in prefetched_requests)
        extract_batch = partial(self._extract_batch, check_content=check_content)
        batch_size = self._encoder.batch_size if self._encoder else BATCH_SIZE
        with (
            create_thread_pool(thread_count) as pool,
            closing(prefetch_images(paths, self._source_settings, PREFETCH_READ_COUNT)) as readers,
        ):
            batches = batched(zip(requests, readers, strict=True), batch_size, strict=False)
            for rows in pool.map(extract_batch, batches, buffersize=2 * thread_count):
                yield from rows

    def _extract_batch(
        self, batch: Sequence[tuple[ImageRequest, ImageReader]], check_content: ContentCheck | None
    ) -> list[Row]:
        rows: list[Row] = []
        inputs: list[tuple[Row, PixelArray]] = []
        group: list[tuple[Row, DecodeRequest]] = []
        for index, (request, read_image) in enumerate(batch, 1):
            row, decode_request = self._read_image(request, read_image, check_content)
            rows.append(row)
            if decode_request:
                group.append((row, decode_request))
            if index == len(batch) or sum(len(item.data) for _, item in group) >= DECODE_GROUP_BYTES:
                inputs += self._preprocess_images(group)
                group.clear()
        if self._encoder and inputs:
            check_cancellation()
            vectors = quantize_rows(self._encoder.encode_images([pixels for _, pixels in inputs]))
            for (row, _), (embedding, appearance) in zip(inputs, vectors, strict=True):
                row.update(embedding=embedding.tobytes(), look=appearance.tobytes())
        return rows

    def _read_image(
        self, request: ImageRequest, read_image: ImageReader, check_content: ContentCheck | None
    ) -> tuple[Row, DecodeRequest | None]:
        """Return a row with the image's `digest` or rejection, and a request to decode it unless all is stored."""
        try:
            data = read_image()
            if check_content:
                check_content(data)
        except ImageError as error:
            return {"reason": error.reason, "detail": error.detail}, None
        digest = compute_image_digest(self._version_name, data)
        needs_features = request.feature_digests is not None and digest not in request.feature_digests
        needs_thumbnail = request.thumbnail_digests is not None and digest not in request.thumbnail_digests
        decode_request = DecodeRequest(request.path, data, needs_features, needs_thumbnail)
        return {"digest": digest}, decode_request if needs_features or needs_thumbnail else None

    def _preprocess_images(self, group: Sequence[tuple[Row, DecodeRequest]]) -> Iterator[tuple[Row, PixelArray]]:
        """Complete each row of `group` except for its vectors, and yield those that need them with their pixels."""
        outcomes = map_isolated(self._source_settings, self._preprocessor.process_image, [item for _, item in group])
        for (row, _), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, ImageError):
                del row["digest"]
                row.update(reason=outcome.reason, detail=outcome.detail)
                continue
            columns, pixels = outcome
            row.update(columns)
            if pixels is not None:
                yield row, pixels
