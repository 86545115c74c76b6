"""Settings of feature extraction."""

from typing import Annotated, Literal

from msgspec import Meta

from photogist.settings.base import Section

CPU_PROVIDER = "CPUExecutionProvider"
Encoder = Literal["default", "fast"]
Precision = Literal["int8", "float16", "float32"]

DEFAULT_MODELS: dict[Encoder, str] = {
    "default": "facebook/dinov2-small",
    "fast": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
}


class FeatureSettings(Section, frozen=True):
    set: Annotated[
        Literal["learned", "classic"],
        Meta(
            description="`classic` uses only the papers' features and needs no model. `learned` replaces their "
            "interest points with an embedding: the source's `embedding` column, or else the model's."
        ),
    ] = "learned"
    encoder: Annotated[
        Encoder,
        Meta(description="The image encoder: `default` is DINOv2-small, and `fast` MobileNetV4. See images.md."),
    ] = "default"
    model: Annotated[
        str | None,
        Meta(
            description="The encoder's weights: a directory with its `model.safetensors`, or `OWNER/NAME@COMMIT` on "
            f"huggingface.co. Default: `{DEFAULT_MODELS['default']}`, or for `fast` `{DEFAULT_MODELS['fast']}`."
        ),
    ] = None
    patches: Annotated[
        int,
        Meta(
            ge=16, le=324, description="Patches of 14 × 14 px per image in the default encoder. Time is proportional."
        ),
    ] = 64
    device: Annotated[
        Literal["cpu", "cuda"],
        Meta(description="`cuda` runs the encoder in float16 with PyTorch, from the extra `gpu`. See images.md."),
    ] = "cpu"
    provider: Annotated[
        str, Meta(description="onnxruntime execution provider. Only the default is tested; for a GPU, see `device`.")
    ] = CPU_PROVIDER
    precision: Annotated[
        Literal["int8", "float32"] | None,
        Meta(description="Precision in onnxruntime. Default: `int8` with the default provider, else `float32`."),
    ] = None
    max_images: Annotated[
        int,
        Meta(
            ge=1,
            description="Most images that a lake holds features for. Of a larger corpus, only the topics' candidates "
            "are decoded.",
        ),
    ] = 5_000_000
    thumbnail_px: Annotated[int, Meta(ge=256, le=2048, description="Long side of a thumbnail, in pixels.")] = 400
    thumbnails: Annotated[
        Literal["all", "picks"], Meta(description="Photos that get a thumbnail. Showing similar photos requires `all`.")
    ] = "all"

    def __post_init__(self) -> None:
        if self.device == "cuda" and (self.precision or self.provider != CPU_PROVIDER):
            raise ValueError("device = 'cuda' uses PyTorch, so remove onnxruntime's `provider` and `precision`")

    @property
    def effective_model(self) -> str:
        return self.model or DEFAULT_MODELS[self.encoder]

    @property
    def effective_precision(self) -> Precision:
        if self.device == "cuda":
            return "float16"
        return self.precision or ("int8" if self.provider == CPU_PROVIDER else "float32")
