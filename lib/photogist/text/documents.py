"""Recognition of screenshots, receipts and pages from the stored vectors."""

from photogist.array_types import BoolArray, IntArray
from photogist.text.space import TextSpace, apply_linear_model


def find_documents(text_space: TextSpace, embedding: IntArray, look: IntArray) -> BoolArray:
    """Return a mask (n,) of the images that are screenshots, receipts or pages rather than photographs."""
    return apply_linear_model(embedding, look, text_space.document_weights[:, None], text_space.document_bias)[:, 0] > 0
