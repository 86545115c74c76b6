from typing import TYPE_CHECKING

import click

from photogist.cli.options import OUTPUT_DIRECTORY_TYPE, add_settings_options, format_option, json_option
from photogist.cli.output import print_json, print_table, replace_control_characters

if TYPE_CHECKING:
    from photogist.evaluation.metrics import Score
    from photogist.settings import Settings


@click.command("evaluate")
@click.argument("source")
@click.option(
    "--references",
    "references_path",
    metavar="FILE.csv",
    help="Reference summaries, with the columns summary, photo_id and optionally position.",
)
@click.option("--ordered", is_flag=True, help="The references have no position column, and their rows are best first.")
@click.option(
    "--labels",
    "label_column",
    metavar="COLUMN",
    help="Column of class labels. `tags` uses the tags or directory names, and hides them from every method.",
)
@click.option("--relevance", is_flag=True, help="Score each class of --labels as a topic with mistagged photos.")
@click.option(
    "--ratings", "rating_column", metavar="COLUMN", help="Column of numeric ratings. Hides the engagement signal."
)
@click.option("--group", "group_column", metavar="COLUMN", help="Column that splits the source into collections.")
@click.option("-n", "sizes", type=int, multiple=True, help="Summary size; repeatable. Default: as the references.")
@click.option(
    "--subset", "subset_sizes", type=int, multiple=True, help="Score random subsets of this many photos; repeatable."
)
@click.option("--repeats", type=int, default=20, show_default=True, help="Number of subsets of each size.")
@click.option("--without-tags", is_flag=True, help="Hide the tags from every method.")
@click.option(
    "--out", "output_directory", type=OUTPUT_DIRECTORY_TYPE, help="Write evaluation.png and evaluation.csv here."
)
@format_option
@json_option
@add_settings_options
def evaluate_strategies(
    source: str,
    references_path: str | None,
    ordered: bool,
    label_column: str | None,
    relevance: bool,
    rating_column: str | None,
    group_column: str | None,
    sizes: tuple[int, ...],
    subset_sizes: tuple[int, ...],
    repeats: int,
    without_tags: bool,
    output_directory: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Score each strategy and baseline against reference summaries, labels or ratings."""
    from pathlib import Path

    from photogist.evaluation.evaluate import evaluate

    evaluation = evaluate(
        source,
        references=references_path,
        labels=label_column,
        group=group_column,
        sizes=sizes,
        ordered=ordered,
        use_tags=not without_tags,
        settings=settings,
        ratings=rating_column,
        relevance=relevance,
        subset_sizes=subset_sizes,
        repeats=repeats,
    )
    if as_json:
        print_json([*evaluation.scores, *evaluation.means])
    else:
        _print_scores(evaluation.means)
    scope = f"{len({score.collection for score in evaluation.scores})} collection(s)"
    scope += f" and {evaluation.references} reference summaries" if evaluation.references else ""
    click.echo(f"Means over {scope}. Redundancy is in {evaluation.space} space.", err=True)
    if evaluation.refitted:
        names = ", ".join(evaluation.refitted)
        click.echo(f"The appeal prior was trained on {names}, so each was scored with a held-out prior.", err=True)
    for warning in evaluation.warnings:
        click.echo(replace_control_characters(warning), err=True)
    if output_directory:
        from photogist.evaluation.plot import save_scores

        save_scores(evaluation.scores, Path(output_directory), [*filter(None, (source, references_path))])
        click.echo(f"Wrote evaluation.png and evaluation.csv to {output_directory}.", err=True)


def _print_scores(scores: list[Score]) -> None:
    from photogist.evaluation.metrics import get_available_metrics

    metrics = get_available_metrics(scores)
    has_subsets = scores[0].subset_size is not None
    rows = [("photos", "picks", *(name.replace("_", " ") for name in metrics), "method")]
    for score in scores:
        cells = (_format_interval(score.metrics[name], score.margins[name]) for name in metrics)
        rows.append((str(score.subset_size), str(score.size), *cells, score.method))
    rows = rows if has_subsets else [row[1:] for row in rows]
    print_table(rows, numeric_column_count=len(rows[0]) - 1)


def _format_interval(mean: float | None, margin: float | None) -> str:
    return "-" if mean is None else f"{mean:.3f}" if margin is None else f"{mean:.3f}±{margin:.3f}"
