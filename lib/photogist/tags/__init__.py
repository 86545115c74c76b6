"""Single tags: normalization, stop tags, WordNet senses and string similarity."""
