"""The baselines' pretrained models in PyTorch, each with its preprocessing.

`mobilenet` is timm's MobileNetV3-small, configured as in SemHash's image example. `dinov2` and `mobilenetv4` have the
weights and input sizes of photogist's default and fast encoders. The variable BASELINE_WEIGHTS can name the weights
file, which replaces the download.
"""

import functools
import os
from collections.abc import Iterable
from typing import IO, Any

import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from torchvision import transforms

# With a pinned revision, a cached file needs no request.
HUB_MODELS = {
    "mobilenet": ("timm/mobilenetv3_small_100.lamb_in1k", "76b303ec28c466e9df37f4745dfb7aef20ab87ae"),
    "mobilenetv4": ("timm/mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb"),
    "dinov2": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
}
INPUT_PX = {"mobilenetv4": 192, "dinov2": 112}


class _ClassToken(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, pixels: Any) -> Any:
        return self.transformer(pixel_values=pixels).pooler_output


def embed_images(image_files: Iterable[str | IO[bytes]], model_name: str = "mobilenet") -> Any:
    """Return a NumPy array with one embedding per element of `image_files`."""
    model, transform = load_model(model_name)
    with torch.no_grad():
        return model(torch.stack([transform(Image.open(file).convert("RGB")) for file in image_files])).numpy()


@functools.cache
def load_model(model_name: str) -> tuple[Any, Any]:
    """Return the model and its preprocessing transform."""
    repository, revision = HUB_MODELS[model_name]
    path = os.environ.get("BASELINE_WEIGHTS") or hf_hub_download(repository, "model.safetensors", revision=revision)
    if model_name == "dinov2":
        from safetensors.torch import load_file
        from transformers import Dinov2Config, Dinov2Model

        config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14)
        weights = load_file(path)
        model = _ClassToken(Dinov2Model.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32))
    else:
        import timm

        name = repository.removeprefix("timm/")
        model = timm.create_model(name, pretrained=True, num_classes=0, pretrained_cfg_overlay={"file": path})
        if model_name == "mobilenet":
            return model.eval(), timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return model.eval(), transforms.Compose(
        [
            transforms.Resize(INPUT_PX[model_name]),
            transforms.CenterCrop(INPUT_PX[model_name]),
            transforms.ToTensor(),
            transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )
