"""The tables of each topic's picks, candidates, clusters and models."""

import pyarrow as pa

from photogist.tables.corpus import ATTRIBUTES, CREDIT_COLUMNS, DATE_TAKEN, PATH
from photogist.tables.schema import PHOTO_ID, TOPIC_ID, Column, Table

CLUSTER_ID = Column("cluster_id", pa.int32(), "Visual cluster within the topic; 0 is the largest.")

# The columns that `representatives` copies from `photos` and from `features`.
PICK_PHOTO_COLUMNS = tuple(column.name for column in (PATH, *CREDIT_COLUMNS, DATE_TAKEN, ATTRIBUTES))
PICK_FEATURE_COLUMNS = ("width", "height")

THRESHOLDS = Table(
    name="thresholds",
    grain="topic",
    key=("topic_id",),
    columns=(
        TOPIC_ID,
        Column("threshold", pa.float64(), "Mean signal of the rated photos. A photo above it is a positive."),
        Column("rated_photos", pa.int64(), "Photos whose signal is known."),
        Column("signal", pa.string(), "Engagement signal: `faves`, `views`, `rating` or `awards`. Null without one."),
    ),
)

MODELS = Table(
    name="models",
    grain="trained model",
    key=("topic_id", "kind"),
    columns=(
        TOPIC_ID,
        Column(
            "kind", pa.string(), "`attractiveness`, `concepts` or `clusters`; `text_space` for `text.refine_images`."
        ),
        Column("space", pa.string(), "Feature space of its inputs."),
        Column("basis", pa.string(), "Hash of the training settings. If they change, the model is refitted."),
        Column("refitted", pa.bool_(), "True if this build fitted the topic's models, false if it reused them."),
        Column("examples", pa.int64(), "Number of training photos."),
        Column("parameters", pa.string(), "Coefficients, as JSON."),
        Column(
            "fingerprint",
            pa.string(),
            "Hash of the topic's photos and settings. While it is unchanged, builds keep the topic's rows.",
        ),
    ),
)

CLUSTERS = Table(
    name="clusters",
    grain="cluster in a topic",
    key=("topic_id", "cluster_id"),
    columns=(
        TOPIC_ID,
        CLUSTER_ID,
        Column("photo_count", pa.int64(), "Candidates in the cluster."),
        Column("coverage", pa.float64(), "Their fraction of the topic's candidates."),
    ),
)

CANDIDATES = Table(
    name="candidates",
    grain="candidate for a topic's summary, including the picks",
    key=("topic_id", "photo_id"),
    columns=(
        TOPIC_ID,
        PHOTO_ID,
        CLUSTER_ID,
        Column("shown_by", pa.int32(), "Rank of the pick that represents it."),
        Column(
            "vector",
            pa.binary(),
            "Null unless `nightly.store_vectors` is set. One int8 per dimension; within a topic, the cosine of two is "
            "their similarity.",
        ),
        Column("cover_rank", pa.int32(), "Rank as the topic's cover, from 1. Null for all but the best few."),
        Column("cover_signature", pa.binary(), "With `cover_rank`: a short vector that tells similar covers apart."),
    ),
)

SCREENED = Table(
    name="screened",
    grain="image that was screened out of a topic's picks",
    key=("topic_id", "photo_id"),
    columns=(
        TOPIC_ID,
        PHOTO_ID,
        Column(
            "reason", pa.string(), "`banned`, `blank` or `placeholder`; or, for a candidate, `document` or `off_topic`."
        ),
    ),
)

DUPLICATES = Table(
    name="duplicates",
    grain="near-duplicate among the candidates of the whole corpus",
    key=("photo_id",),
    columns=(
        PHOTO_ID,
        Column("duplicate_of", pa.string(), "The copy that stands for it, which has no row of its own."),
        Column("similarity", pa.float64(), "Similarity of the two images, from 0 to 1."),
    ),
)

REPRESENTATIVES = Table(
    name="representatives",
    grain="pick",
    key=("topic_id", "rank"),
    columns=(
        TOPIC_ID,
        Column("label", pa.string(), "The topic's label."),
        Column("rank", pa.int32(), "From 1. Every prefix of the ranking is itself a summary."),
        PHOTO_ID,
        PATH,
        CLUSTER_ID,
        Column("score", pa.float64(), "The strategy's marginal score when the photo was picked."),
        Column("representativeness", pa.float64(), "Closeness to its cluster's center, from 0 to 1."),
        Column("attractiveness", pa.float64(), "Fraction of the topic's photos that score no higher."),
        Column("semantic_score", pa.float64(), "Coverage of the topic's concepts, from 0 to 1."),
        Column("stands_for", pa.int64(), "Candidates nearer to it than to any other pick, itself included."),
        Column("reason", pa.string(), "Human-readable explanation of the pick."),
        *CREDIT_COLUMNS,
        Column("x", pa.float64(), "Position on the Poincaré disk, by kernel PCA of the topic's picks."),
        Column("y", pa.float64(), "Position on the Poincaré disk."),
        Column("width", pa.int32(), "Upright width of the image in pixels."),
        Column("height", pa.int32(), "Upright height of the image in pixels."),
        DATE_TAKEN,
        ATTRIBUTES,
    ),
)
