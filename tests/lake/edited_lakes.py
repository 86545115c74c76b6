"""A small synthetic lake for the tests of edits, written without Spark."""

from photogist.features.feature_set import CLASSIC_SPACE
from tools.harness.lake_factory import (
    generate_corpus_model,
    generate_features,
    generate_network,
    generate_summary,
    generate_vectors,
    publish_tables,
)

PHOTO_IDS = [f"p{index:02}" for index in range(20)]
# The first `PICK_COUNT` photos of a topic are its picks.
TOPICS = {"cat": PHOTO_IDS[:10], "dog": [*PHOTO_IDS[10:], "p08"], "pet": ["p05", "p06", "p01"], "_all": PHOTO_IDS}
PICK_COUNT = 4
COVERS = {"cat": "p00", "dog": "p10", "pet": "p05", "_all": "p03"}
COVER_CANDIDATES = {"cat": ["p00", "p05", "p07"]}
DUPLICATES = {"p06": "p02", "p09": "p02"}
OWNERS = {"p01": "zz-owner", "p11": "zz-owner"}  # The others belong to `ann`.
IMAGELESS_ID = "no-image"
PENDING_TOPICS = {
    "tag": ["heron", "selfie"],
    "reason": ["pending"] * 2,
    "label": ["Grey heron", "selfie"],
    "kind": ["tags"] * 2,
    "photo_count": [2, 1],
    "sample_photo_ids": [["p17", "p18"], ["p16"]],
}


def write_lake(lake_path, settings=None, topics=TOPICS, absent_ids=()):
    """Publish a build of `topics` without the photos `absent_ids`, and return `lake_path`."""
    photo_ids = [photo_id for photo_id in PHOTO_IDS if photo_id not in absent_ids]
    topics = {topic_id: [key for key in member_ids if key in photo_ids] for topic_id, member_ids in topics.items()}
    features = generate_features(photo_ids, generate_vectors(len(photo_ids)), CLASSIC_SPACE)
    photos = {
        "photo_id": photo_ids,
        "path": [f"/photos/{photo_id}.jpg" for photo_id in photo_ids],
        "owner": [OWNERS.get(photo_id, "ann") for photo_id in photo_ids],
        "tags": [[topic_id for topic_id in topics if photo_id in topics[topic_id]] for photo_id in photo_ids],
        "digest": features["digest"],
    }
    tables = generate_network({topic_id: len(member_ids) for topic_id, member_ids in topics.items()})
    tables["topics"][0] |= {
        "kind": ["corpus" if topic_id == "_all" else "tags" for topic_id in topics],
        "cover_photo_id": [COVERS[topic_id] for topic_id in topics],
    }
    tables |= {
        "photos": [photos, {"photo_id": [IMAGELESS_ID], "tags": [["Old Tram"]]}],
        "features": [features],
        "models": [generate_corpus_model(CLASSIC_SPACE)],
        "duplicates": [{"photo_id": list(DUPLICATES), "duplicate_of": list(DUPLICATES.values())}],
        "dropped_tags": [PENDING_TOPICS],
        "memberships": [{"topic_id": [key] * len(ids), "photo_id": ids} for key, ids in topics.items()],
    }
    for topic_id, member_ids in topics.items():
        summary = generate_summary(topic_id, member_ids, generate_vectors(len(member_ids)), PICK_COUNT, {})
        cover_ranks = {photo_id: rank for rank, photo_id in enumerate(COVER_CANDIDATES.get(topic_id, ()), 1)}
        summary["candidates"]["cover_rank"] = list(map(cover_ranks.get, member_ids))
        for name, columns in summary.items():
            tables.setdefault(name, []).append(columns)
    counts = {"kept": len(photo_ids) + 1, "pictures": len(photo_ids)}
    publish_tables(lake_path, tables, counts, settings, space=CLASSIC_SPACE)
    return lake_path


def list_pick_ids(lake, topic_id):
    return [pick["photo_id"] for pick in lake.picks(topic_id)]


def get_covers(lake):
    return {topic["topic_id"]: topic["cover_photo_id"] for topic in lake.topics()}
