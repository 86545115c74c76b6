"""Per-photo scores: attractiveness, and the semantic score from a topic's concepts."""
