"""One topic's selection as rows of the summary tables."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photogist.features.feature_set import FeatureSet
from photogist.selection.covers import rank_cover_candidates
from photogist.selection.duplicate_search import find_duplicates
from photogist.selection.inventory import build_inventory
from photogist.selection.summary import Selection
from photogist.stages.shared_inputs import SharedTopicInputs
from photogist.tables import CANDIDATES, CLUSTERS, DUPLICATES, MODELS, REPRESENTATIVES, SCREENED
from photogist.tables.schema import Table
from photogist.topic_constants import CORPUS_TOPIC

# A task returns the rows of several tables. Each row fills only the struct column that is named for its table.
SUMMARY_TABLES = (MODELS, CLUSTERS, CANDIDATES, SCREENED, DUPLICATES, REPRESENTATIVES)
SUMMARY_SCHEMA = pa.schema((table.name, pa.struct(table.schema)) for table in SUMMARY_TABLES)

type Columns = Mapping[str, Any]  # A list or array per column. A column that is left out is null.


def convert_to_summary_rows(
    topic_id: str, photos: FeatureSet, selection: Selection | None, inputs: SharedTopicInputs, stores_vectors: bool
) -> pa.Table:
    """Return the rows of `SUMMARY_SCHEMA` for the `selection` from `photos`."""
    tables = {SCREENED: _list_screened_photos(photos, selection)}
    if selection:
        photo_counts = np.bincount(selection.cluster_ids)
        tables[MODELS] = _list_models(selection, inputs)
        tables[CLUSTERS] = {
            "cluster_id": np.arange(len(photo_counts)),
            "photo_count": photo_counts,
            "coverage": photo_counts / photo_counts.sum(),
        }
        tables[CANDIDATES] = _list_candidates(selection, stores_vectors)
        picks = list(map(vars, selection.picks))
        tables[REPRESENTATIVES] = {name: [pick[name] for pick in picks] for name in picks[0]}
    if topic_id == CORPUS_TOPIC:
        pairs = find_duplicates(photos)
        tables[DUPLICATES] = {
            "photo_id": photos.photo_ids[pairs.indices],
            "duplicate_of": photos.photo_ids[pairs.original_indices],
            "similarity": pairs.similarities,
        }
    return pa.Table.from_batches([_create_batch(topic_id, *item) for item in tables.items()])


def _list_screened_photos(photos: FeatureSet, selection: Selection | None) -> Columns:
    reasons = build_inventory(photos, selection).screening_reasons
    is_screened = reasons.astype(bool)
    return {"photo_id": photos.photo_ids[is_screened], "reason": reasons[is_screened]}


def _list_models(selection: Selection, inputs: SharedTopicInputs) -> Columns:
    analysis = selection.analysis
    models = analysis.models.get_models_by_kind()
    shared_values = {
        "space": inputs.space,
        "basis": inputs.training_hash,
        "refitted": analysis.is_refitted,
        "fingerprint": inputs.fingerprints[analysis.context.topic_id],
    }
    return {
        "kind": list(models),
        "examples": [model.example_count for model in models.values()],
        "parameters": [msgspec.json.encode(model).decode() for model in models.values()],
    } | {name: [value] * len(models) for name, value in shared_values.items()}


def _list_candidates(selection: Selection, stores_vectors: bool) -> Columns:
    analysis = selection.analysis
    photo_ids, covers = analysis.photos.photo_ids, rank_cover_candidates(analysis)
    cover_indices = pc.index_in(
        pa.array(photo_ids, pa.string()), pa.array([cover.photo_id for cover in covers], pa.string())
    )
    columns = {
        "photo_id": photo_ids,
        "cluster_id": selection.cluster_ids,
        "shown_by": selection.representative_ranks,
        "cover_rank": pc.add(cover_indices, 1),
        "cover_signature": pa.array([cover.signature for cover in covers], pa.binary()).take(cover_indices),
    }
    return columns | {"vector": [vector.tobytes() for vector in analysis.vectors]} if stores_vectors else columns


def _create_batch(topic_id: str, table: Table, columns: Columns) -> pa.RecordBatch:
    """Return `columns` as rows of `SUMMARY_SCHEMA` in which only the column of `table` is not null."""
    row_count, struct_type = len(next(iter(columns.values()))), SUMMARY_SCHEMA.field(table.name).type
    columns = {"topic_id": pa.repeat(topic_id, row_count), **columns}
    arrays = [
        pa.array(columns[field.name], field.type) if field.name in columns else pa.nulls(row_count, field.type)
        for field in struct_type
    ]
    rows = pa.StructArray.from_arrays(arrays, type=struct_type)
    structs = [rows if field.name == table.name else pa.nulls(row_count, field.type) for field in SUMMARY_SCHEMA]
    return pa.record_batch(structs, schema=SUMMARY_SCHEMA)
