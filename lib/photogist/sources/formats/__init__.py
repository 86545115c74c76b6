"""One reader per source format. Each defines `plan_scan(source)` and is listed in `sources.registry`."""
