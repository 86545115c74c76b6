"""Baseline: print SemHash's representatives of a directory, configured as in the image example of its README.

Usage: semhash_images.py IMAGE_DIRECTORY PICK_COUNT
"""

import sys
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from models import embed_images
from semhash import SemHash

BATCH_SIZE = 128


class ImageEncoder:
    """Implements SemHash's `Encoder` protocol for image paths."""

    def encode(self, inputs: list[str], **_: Any) -> Any:
        # The example keeps every decoded image in memory. Decoding per batch is no slower, and bounds the memory.
        return np.vstack([embed_images(batch) for batch in batched(inputs, BATCH_SIZE, strict=False)])


if __name__ == "__main__":
    records = [{"path": str(path)} for path in sorted(Path(sys.argv[1]).rglob("*.jpg"))]
    index = SemHash.from_records(records, columns=["path"], model=ImageEncoder())
    for record in index.self_find_representative(selection_size=int(sys.argv[2])).selected:
        print(record["path"])
