"""Baseline: embed every image of a directory with CLIP ViT-B/32 in PyTorch, and print the count.

Usage: clip_images.py IMAGE_DIRECTORY

It does not group or name the images, which would only add to its time.
"""

import sys
from itertools import batched
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms
from transformers import CLIPModel

MODEL_NAME = "laion/CLIP-ViT-B-32-laion2B-s34B-b79K"
BATCH_SIZE = 32
PREPROCESSING = transforms.Compose(
    [
        transforms.Resize(224, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ]
)

if __name__ == "__main__":
    model, vectors = CLIPModel.from_pretrained(MODEL_NAME).eval(), []
    with torch.inference_mode():
        for paths in batched(sorted(Path(sys.argv[1]).rglob("*.jpg")), BATCH_SIZE, strict=False):
            pixels = torch.stack([PREPROCESSING(Image.open(path).convert("RGB")) for path in paths])
            vectors.append(model.visual_projection(model.vision_model(pixel_values=pixels).pooler_output))
    print(len(torch.cat(vectors)))
