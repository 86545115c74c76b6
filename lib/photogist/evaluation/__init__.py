"""Scoring of summaries against reference summaries and class labels."""
