"""Selection of a topic's ranked representatives. The entry point is `summary.summarize_collection`."""
