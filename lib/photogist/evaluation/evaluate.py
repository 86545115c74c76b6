"""`photogist.evaluate`: scores every strategy, the baselines and the references on the same collections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from photogist.errors import UsageError
from photogist.evaluation.datasets import (
    EvaluationSet,
    create_class_topics,
    get_held_out_prior,
    load_evaluation_sets,
    sample_subsets,
)
from photogist.evaluation.methods import create_evaluation_context, get_default_size, score_methods
from photogist.evaluation.metrics import Score, compute_method_means
from photogist.features.model_cache import check_model_name
from photogist.local.setting_warnings import iter_ignored_setting_warnings, iter_unknown_id_warnings
from photogist.scoring.resources import load_scoring_resources
from photogist.selection.analysis import TopicContext
from photogist.settings import Settings


@dataclass(frozen=True)
class Evaluation:
    scores: list[Score]  # One per collection, subset size, method and size.
    references: int  # The number of reference summaries in all collections.
    space: str  # The feature space in which redundancy was measured.
    refitted: list[str]  # Collections that the prior was trained on, which were scored with a held-out prior.
    warnings: list[str]  # Messages about the settings that had no effect.

    @property
    def means(self) -> list[Score]:
        """The mean over collections, for each subset size, method and size."""
        return compute_method_means(self.scores)

    def _repr_png_(self) -> bytes:
        from photogist.evaluation.plot import render_png  # matplotlib is slow to import.

        return render_png(self.scores)


def evaluate(
    source: str | Path,
    *,
    references: str | Path | None = None,
    labels: str | None = None,
    group: str | None = None,
    sizes: Sequence[int] = (),
    ordered: bool = False,
    use_tags: bool = True,
    settings: Settings | None = None,
    ratings: str | None = None,
    relevance: bool = False,
    subset_sizes: Sequence[int] = (),
    repeats: int = 20,
) -> Evaluation:
    """Score summaries of each of `sizes` against the CSV file `references` and the columns `labels` and `ratings`.

    The column `group` splits `source` into collections. `sizes` defaults to `get_default_size`. `ordered` takes the row
    order of `references` as positions. `use_tags=False` hides the tags from every method, and `ratings` hides the
    engagement signal. `relevance` scores each class as a topic with mistagged photos. With `subset_sizes`, a score is
    the mean over `repeats` random subsets. Raise `UsageError` for an invalid argument, setting or source.
    """
    if not (references or labels or ratings):
        raise UsageError("There is no ground truth. Pass --references FILE, --labels COLUMN or --ratings COLUMN.")
    if relevance and (references or not labels):
        raise UsageError("--relevance scores each class as a topic. Pass it with --labels and without --references.")
    for option, values in {"The summary size, -n,": sizes, "--subset": subset_sizes, "--repeats": [repeats]}.items():
        if min(values, default=1) < 1:
            raise UsageError(f"{option} must be at least 1, not {min(values)}.")
    settings = settings or Settings()
    check_model_name(settings.features)
    resources = load_scoring_resources(settings)
    evaluation_sets = load_evaluation_sets(str(source), settings, references, labels, group, ordered, use_tags, ratings)
    if relevance:
        evaluation_sets = [topic for whole in evaluation_sets for topic in create_class_topics(whole, settings.seed)]
    max_photo_count = max((len(evaluation_set.photos) for evaluation_set in evaluation_sets), default=0)
    if not max_photo_count:
        raise UsageError(f"No photo of {source} with a value in the --labels column {labels!r} has a usable image.")
    if max(subset_sizes, default=0) > max_photo_count:
        raise UsageError(
            f"--subset {max(subset_sizes)} exceeds the largest collection. Pass at most {max_photo_count}."
        )
    scores, refitted_names = [], []
    for evaluation_set in evaluation_sets:
        prior = get_held_out_prior(resources.prior, evaluation_set, evaluation_sets)
        if prior is not resources.prior:
            refitted_names.append(evaluation_set.name)
        sorted_sizes = sorted(set(sizes)) or [get_default_size(evaluation_set)]
        context = create_evaluation_context(evaluation_set, prior, resources.ontology)
        if subset_sizes:
            scores += score_subsets(evaluation_set, context, sorted_sizes, settings, subset_sizes, repeats)
        else:
            scores += score_methods(evaluation_set, context, sorted_sizes, settings)
    reference_count = sum(len(evaluation_set.references) for evaluation_set in evaluation_sets)
    warnings = list(_iter_warnings(evaluation_sets, settings))
    return Evaluation(scores, reference_count, evaluation_sets[0].photos.space, refitted_names, warnings)


def score_subsets(
    evaluation_set: EvaluationSet,
    context: TopicContext,
    sizes: Sequence[int],
    settings: Settings,
    subset_sizes: Sequence[int],
    repeats: int,
) -> list[Score]:
    """Return each method's mean over `repeats` subsets at each of `subset_sizes` that `evaluation_set` can supply."""
    scores = [
        replace(score, subset_size=subset_size)
        for subset_size in sorted(set(subset_sizes))
        if subset_size <= len(evaluation_set.photos)
        for subset in sample_subsets(evaluation_set, subset_size, repeats, settings.seed)
        for score in score_methods(subset, context, sizes, settings)
    ]
    return compute_method_means(scores, evaluation_set.name)


def _iter_warnings(evaluation_sets: Sequence[EvaluationSet], settings: Settings) -> Iterator[str]:
    photo_ids = {photo_id for evaluation_set in evaluation_sets for photo_id in evaluation_set.photos.photo_ids}
    yield from iter_ignored_setting_warnings("evaluate", settings, evaluation_sets[0].photos.space)
    yield from iter_unknown_id_warnings("selection.pin", settings.selection.pin, photo_ids)
    yield from iter_unknown_id_warnings("selection.ban", settings.selection.ban, photo_ids)
