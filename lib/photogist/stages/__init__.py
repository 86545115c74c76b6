"""Spark stages: DataFrames and settings in, DataFrames out. They know no lake paths and start no session."""
