"""`photogist.summarize`: the picks of one collection, computed in this process."""

from collections import Counter
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import get_args

import msgspec

from photogist.cache import get_feature_cache_directory
from photogist.edits.photo_references import resolve_photo_references
from photogist.errors import UsageError
from photogist.features.feature_set import FeatureSet
from photogist.features.model_cache import check_model_name
from photogist.images.isolation import start_decoders
from photogist.local.feature_cache import FeatureCache
from photogist.local.inventory import list_inventory_rows
from photogist.local.loader import LocalDataset, create_dataset, encode_photos, get_image_rows, read_rows
from photogist.local.setting_warnings import iter_ignored_setting_warnings, iter_selection_warnings
from photogist.local.summary import Order, Representative, Summary
from photogist.local.two_pass import plan_two_passes, select_in_two_passes
from photogist.scoring.attractiveness import AttractivenessModel
from photogist.scoring.concepts import ConceptClassifier
from photogist.scoring.resources import ScoringResources, load_scoring_resources
from photogist.selection.analysis import TopicContext
from photogist.selection.duplicate_search import find_duplicates
from photogist.selection.inventory import build_inventory
from photogist.selection.summary import Pick, summarize_collection
from photogist.settings import Settings
from photogist.sources.rows import PhotoRow
from photogist.topic_constants import CORPUS_TOPIC

MAX_PICK_COUNT = 2000

ModelRows = dict[str, dict[str, str]]  # Rows of the `models` table, by `kind`.


def summarize(
    source: str | Path,
    n: int = 10,
    *,
    lake: str | Path | None = None,
    topic: str | None = None,
    settings: Settings | None = None,
    order: Order = "rank",
    use_cache: bool = True,
    use_shortlist: bool = True,
) -> Summary:
    """Pick `n` photos from the directory or table `source`, without a JVM, and list them in `order`.

    With `lake`, use the models that its last build trained for `topic`, by default for the whole corpus.
    If `use_cache` is False, neither read nor write the feature cache. If `use_shortlist` is False, the encoder sees
    every image of a large collection too. Raise `UsageError` for an invalid argument, setting or source.
    """
    source, settings = str(source), settings or Settings()
    if not 1 <= n <= MAX_PICK_COUNT:
        raise UsageError(f"The number of picks, -n, must be from 1 to {MAX_PICK_COUNT:,}, not {n}.")
    if order not in get_args(Order):
        raise UsageError(f"order must be one of {', '.join(get_args(Order))}, not {order!r}.")
    if topic and not lake:
        raise UsageError(f"--topic {topic} selects models from a lake. Pass --lake too.")
    check_model_name(settings.features)
    resources = load_scoring_resources(settings)
    model_rows = _load_pretrained_models(lake, topic) if lake else {}
    cache = FeatureCache(get_feature_cache_directory()) if use_cache else None

    if not use_cache or settings.selection.pin:  # A pin outside the last run's shortlist has to be decoded.
        start_decoders(1)  # It starts while the source is read.
    rows = read_rows(source, settings)
    settings = resolve_photo_references(settings, ((str(row.photo_id), row.path) for row in rows if not row.reason))
    # A lake's models read the features of one encoder, so that encoder must see every image.
    plan = plan_two_passes(get_image_rows(rows), n, settings) if use_shortlist and not lake else None
    dataset = create_dataset(source, rows, plan.first_pass_settings if plan else settings, cache)
    duplicates = find_duplicates(dataset.photos)
    create_context = partial(_create_context, dataset, resources, model_rows)
    if plan:
        encode_shortlist = partial(encode_photos, dataset, settings=settings, cache=cache)
        selection, inventory = select_in_two_passes(
            dataset.photos, duplicates.indices, encode_shortlist, create_context, settings, n, plan.shortlist_size
        )
    else:
        selection = summarize_collection(dataset.photos, create_context(dataset.photos), settings, n)
        inventory = build_inventory(dataset.photos, selection)

    picks = selection.picks if selection else []
    inventory_rows = list_inventory_rows(source, dataset, inventory, duplicates, [pick.photo_id for pick in picks])
    represented_counts = Counter(row.represented_by for row in inventory_rows)
    representatives = [
        _create_representative(replace(pick, stands_for=represented_counts[pick.photo_id]), dataset.rows[pick.photo_id])
        for pick in picks
    ]
    warnings = [
        *iter_ignored_setting_warnings("summarize", settings, dataset.photos.space),
        *iter_selection_warnings(dataset.rows, selection, settings),
    ]
    if order == "time":
        representatives.sort(key=lambda pick: (pick.date_taken is None, pick.date_taken or ""))
        if not any(pick.date_taken for pick in representatives):
            warnings.append("--order time had no effect: no pick has a date.")
    return Summary(
        source=source,
        picks=representatives,
        kept=len(dataset.rows),
        set_aside=dict(Counter(str(row.reason) for row in dataset.rejected_rows).most_common()),
        settings=settings,
        warnings=warnings,
        order=order,
        inventory=inventory_rows,
        image_paths=[row.path for row in rows if row.path],
    )


def _create_context(
    dataset: LocalDataset, resources: ScoringResources, model_rows: ModelRows, photos: FeatureSet
) -> TopicContext:
    """Return the context of `dataset` as one topic. Raise `UsageError` if `model_rows` cannot read `photos`."""
    for model_row in model_rows.values():
        if model_row["space"] != photos.space:
            raise UsageError(
                f"The lake's models read {model_row['space']} features, but this source has {photos.space}. Use the "
                "build's features.set, features.encoder and features.model, and an embedding column only if it had one."
            )
    base_model, classifier = resources.prior.get_model(photos), None
    if "attractiveness" in model_rows:
        base_model = msgspec.json.decode(model_rows["attractiveness"]["parameters"], type=AttractivenessModel)
    if "concepts" in model_rows and not resources.ontology:
        classifier = msgspec.json.decode(model_rows["concepts"]["parameters"], type=ConceptClassifier)
    return TopicContext(CORPUS_TOPIC, base_model, dataset.threshold, dataset.signal, resources.ontology, classifier)


def _create_representative(pick: Pick, row: PhotoRow) -> Representative:
    return Representative(
        **asdict(pick),
        path=str(row.path),
        owner=row.owner,
        license=row.license,
        source_url=row.source_url,
        date_taken=row.date_taken,
    )


def _load_pretrained_models(lake_uri: str | Path, topic: str | None) -> ModelRows:
    """Return the models of `topic`, or of the whole corpus if it is None. Raise `UsageError` if there are none."""
    from photogist.lake.reader import open_lake
    from photogist.lake.topic_search import find_topic

    lake = open_lake(lake_uri)
    rows = lake.rows("models", topic_id=find_topic(lake, topic)["topic_id"] if topic else CORPUS_TOPIC)
    if not rows:
        subject = f"the topic {topic}" if topic else "its corpus"
        raise UsageError(f"--lake {lake_uri} has no models to load, because {subject} has no images.")
    return {row["kind"]: row for row in rows}
