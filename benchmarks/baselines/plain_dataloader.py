"""Baseline: embed a directory of images on a GPU in half precision, with a PyTorch DataLoader.

Usage: plain_dataloader.py MODEL_NAME IMAGE_DIRECTORY

It prints the seconds from the start of the workers to the last embedding, after one batch of warm-up.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import torch
from models import load_model
from PIL import Image

BATCH_SIZE = 64


class ImageDataset:
    def __init__(self, directory: str, transform: Any) -> None:
        self.paths, self.transform = sorted(Path(directory).iterdir()), transform

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Any:
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def main(model_name: str, image_directory: str) -> None:
    model, transform = load_model(model_name)
    model, dataset = model.cuda().half(), ImageDataset(image_directory, transform)
    model(torch.stack([dataset[0]] * BATCH_SIZE).cuda().half()).cpu()
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, num_workers=os.process_cpu_count() or 1, pin_memory=True, multiprocessing_context="fork"
    )
    start_time = time.perf_counter()
    embeddings = torch.cat([model(batch.cuda(non_blocking=True).half()) for batch in loader]).cpu()
    assert len(embeddings) == len(dataset)
    print(time.perf_counter() - start_time)


if __name__ == "__main__":
    with torch.inference_mode():
        main(*sys.argv[1:])
