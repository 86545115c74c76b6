"""The reserved topic ids and the enumerated values of the network's tables. Importing `tables` would load PyArrow."""

CORPUS_TOPIC = "_all"
REST_TOPIC = "_rest"

# Values of `topics.kind`.
TAGS_KIND, COLUMN_KIND, VISUAL_KIND = "tags", "column", "visual"
CORPUS_KIND, REST_KIND = "corpus", "rest"
COMPUTED_KINDS = (CORPUS_KIND, REST_KIND)  # Their photos follow from those of the other topics.

# Values of `memberships.origin`.
TAG_ORIGIN, COLUMN_ORIGIN, INFERRED_ORIGIN, MANUAL_ORIGIN = "tag", "column", "inferred", "manual"

PENDING_REASON = "pending"  # The `dropped_tags.reason` of a topic that awaits approval.
