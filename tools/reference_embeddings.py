"""Embed test patterns with `transformers` and `timm`, as the oracle for the encoders. Requires PyTorch.

python tools/reference_embeddings.py tests/features/reference.npz
"""

import sys

import numpy as np
import timm
import torch
from transformers import AutoImageProcessor, AutoModel

MODEL_NAME = "facebook/dinov2-small"
APPEARANCE_LAYER_INDEX = 9
FAST_MODEL_NAME = "mobilenetv4_conv_small.e2400_r224_in1k"


def draw_pattern(height: int, width: int) -> np.ndarray:
    y, x = np.mgrid[:height, :width]
    channels = [2 * x, 255 * (np.hypot(x - 40, y - 50) < 30), x // 14 * 20 + y // 7 % 2 * 60]
    return np.dstack(channels).astype(np.uint8)


def run_fast_model(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Return the activations of the head and the mean of the appearance layer, before centering."""
    model = timm.create_model(FAST_MODEL_NAME, pretrained=True, num_classes=0).eval().requires_grad_(False)
    activations = []
    model.blocks[2][5].pw_exp.register_forward_hook(lambda _module, _inputs, output: activations.append(output))
    mean, std = (torch.tensor(model.pretrained_cfg[name]) for name in ("mean", "std"))
    head = model(((torch.tensor(pixels) / 255 - mean) / std).permute(2, 0, 1)[None])[0]
    return {"fast_pixels": pixels, "fast_head": head.numpy(), "fast_appearance": activations[0].mean((0, 2, 3)).numpy()}


if __name__ == "__main__":
    model, processor = AutoModel.from_pretrained(MODEL_NAME).eval(), AutoImageProcessor.from_pretrained(MODEL_NAME)
    arrays = run_fast_model(draw_pattern(192, 192))
    for shape, (height, width) in {"square": (112, 112), "wide": (98, 126)}.items():
        pixels = draw_pattern(height, width)
        with torch.no_grad():
            inputs = processor(pixels, do_resize=False, do_center_crop=False, return_tensors="pt")
            output = model(**inputs, output_hidden_states=True)
            patch_tokens = output.hidden_states[1 + APPEARANCE_LAYER_INDEX][0, 1:]
            appearance = torch.nn.functional.layer_norm(patch_tokens, patch_tokens.shape[1:]).mean(dim=0)
        arrays[f"{shape}_pixels"] = pixels
        arrays[f"{shape}_vectors"] = torch.stack([output.pooler_output[0], appearance]).numpy()
    np.savez_compressed(sys.argv[1], allow_pickle=False, **arrays)
