"""The declaration of every table of the lake."""

from photogist.tables.builds import BUILDS
from photogist.tables.corpus import FORGOTTEN, PHOTOS, REJECTS
from photogist.tables.edits import EDITS
from photogist.tables.features import FEATURES, THUMBNAILS
from photogist.tables.network import NETWORK_TABLES
from photogist.tables.summaries import CANDIDATES, CLUSTERS, DUPLICATES, MODELS, REPRESENTATIVES, SCREENED, THRESHOLDS

# The tables that belong to a build, in data-flow order.
TABLES = (
    PHOTOS,
    REJECTS,
    FEATURES,
    THUMBNAILS,
    *NETWORK_TABLES,
    THRESHOLDS,
    MODELS,
    CLUSTERS,
    CANDIDATES,
    SCREENED,
    DUPLICATES,
    REPRESENTATIVES,
    BUILDS,
)
DATA_TABLES = tuple(table for table in TABLES if table != BUILDS)
ALL_TABLES = (*TABLES, EDITS, FORGOTTEN)
