"""Summarization of one collection in memory, without a JVM, by the same selection code as a build."""
