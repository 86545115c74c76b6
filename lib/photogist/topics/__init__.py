"""Builds the topic network from tag counts; see docs/topics.md. This package does not import Spark."""
