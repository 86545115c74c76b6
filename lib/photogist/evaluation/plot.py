"""Evaluation scores as a plot and a CSV file."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from photogist.evaluation.metrics import Score, compute_method_means, get_available_metrics
from photogist.reports.files import format_csv, write_outputs

METRIC_TITLES = {
    "mu": "Agreement with people, μ (higher is better)",
    "redundancy": "Redundancy (lower is better)",
    "concept_recall": "Concept recall (higher is better)",
    "relevance": "Relevance (higher is better)",
    "rating_quantile": "Quantile of the picks' ratings (higher is better)",
    "rating_correlation": "Rank correlation with the ratings (higher is better)",
}
METHOD_COLORS = {"combined": "#d1495b", "people": "#222222", "sampling": "#00798c", "multi_criteria": "#edae49"}
BASELINE_MARKERS = {
    "random": "x",
    "most faved": "+",
    "greedy k-means": "^",
    "VisualRank": "v",
    "attractiveness only": "s",
    "semantics only": "d",
}

Points = list[tuple[int, float, float]]  # The summary size, mean and margin of each point.


def save_scores(scores: Sequence[Score], output_directory: Path, input_paths: Sequence[str]) -> None:
    """Write `evaluation.csv` and `evaluation.png` to `output_directory`, unless they would replace a foreign file."""
    csv_bytes = format_csv([field.name for field in fields(Score)], map(asdict, scores))
    write_outputs(output_directory, {"evaluation.csv": csv_bytes, "evaluation.png": render_png(scores)}, input_paths)


def render_png(scores: Sequence[Score]) -> bytes:
    plot_scores(scores).savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def plot_scores(scores: Sequence[Score]) -> Figure:
    """Plot the means of `scores` and their margins, with a row of subplots per subset size and a column per metric."""
    means = compute_method_means(scores)
    metrics, subset_sizes = get_available_metrics(means), list(dict.fromkeys(score.subset_size for score in means))
    figure = Figure(figsize=(5.5 * len(metrics), 4.4 * len(subset_sizes)), layout="constrained")
    has_one_size = len({score.size for score in means}) == 1
    for row, subset_size in zip(
        figure.subplots(len(subset_sizes), len(metrics), squeeze=False), subset_sizes, strict=True
    ):
        for axes, metric in zip(row, metrics, strict=True):
            subtitle = f"\nSubsets of {subset_size:,} photos" if subset_size else ""
            axes.set_title(METRIC_TITLES[metric] + subtitle, loc="left", fontsize=11)
            axes.spines[["top", "right"]].set_visible(False)
            points_by_method = defaultdict(list)
            for score in sorted(means, key=lambda score: score.size):
                if score.subset_size == subset_size and (value := score.metrics[metric]) is not None:
                    points_by_method[score.method].append((score.size, value, score.margins[metric] or 0.0))
            (_plot_bars if has_one_size else _plot_lines)(axes, points_by_method)
    if not has_one_size:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def _plot_bars(axes: Axes, points_by_method: Mapping[str, Points]) -> None:
    for method, ((size, value, margin),) in points_by_method.items():
        bars = axes.barh(method, value, xerr=margin or None, color=METHOD_COLORS.get(method, "#b8b8b8"))
        axes.bar_label(bars, [f" {value:.3f}"])
        axes.set_xlabel(f"mean for {size} picks")
    axes.invert_yaxis()
    axes.set_xlim(right=1.12)


def _plot_lines(axes: Axes, points_by_method: Mapping[str, Points]) -> None:
    for method, points in points_by_method.items():
        sizes, values, margins = zip(*points, strict=True)
        style = "o-" if method in METHOD_COLORS else f"{BASELINE_MARKERS[method]}:"
        axes.errorbar(sizes, values, margins, fmt=style, color=METHOD_COLORS.get(method, "#8a8a8a"), label=method)
    axes.set_xlabel("picks")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
