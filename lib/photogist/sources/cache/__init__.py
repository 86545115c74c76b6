"""The source cache, through which a build avoids opening unchanged files (docs/sources.md).

`plans` caches what the driver learns from headers and footers, and `entries` the parsed rows of each split. A row is
stored only after deduplication has shown whether its photo is withheld, in which case `redaction` removes its values.
"""
