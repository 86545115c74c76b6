"""The sample dataset: synthetic images with generated tags, owners and faves."""

from photogist.demo.corpus import generate_corpus

__all__ = ["generate_corpus"]
