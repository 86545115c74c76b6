"""Settings of the text space."""

from typing import Annotated

from msgspec import Meta

from photogist.settings.base import Section


class TextSettings(Section, frozen=True):
    model: Annotated[
        str | None,
        Meta(
            description="Directory with `model.safetensors` and `tokenizer.json` of "
            "laion/CLIP-ViT-B-32-laion2B-s34B-b79K, for free-text search and `text.refine_images`. "
            "Default: download them on first use (605 MB)."
        ),
    ] = None
    refine_images: Annotated[
        int,
        Meta(
            ge=0,
            le=4096,
            description="Images of the corpus that a build encodes with CLIP to refine the text space, at about "
            "0.1 s each. 0 uses the built-in map.",
        ),
    ] = 0
