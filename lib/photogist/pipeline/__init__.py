"""A build from end to end: the Spark session, and the stages in order."""

STAGES = ("ingest", "features", "topics", "summaries", "publish")
