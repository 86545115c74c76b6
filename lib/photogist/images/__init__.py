"""Image loading, decoding, resizing and metadata extraction."""
