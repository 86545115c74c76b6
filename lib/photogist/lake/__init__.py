"""A lake without Spark: its directory and lock, reading its builds, and retention."""
