"""The only I/O layer: local and remote file systems, object stores and Delta tables."""
