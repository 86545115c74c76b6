"""Search of one build by tags, topics and free text (docs/search.md)."""
