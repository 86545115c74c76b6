"""Spark infrastructure: the session, JARs, configuration, staging and Delta writes."""
