"""Formatting of results for the terminal."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from photogist.lake.builds import Build


def format_row_counts(kept_count: int, rejected_counts: Mapping[str, int]) -> str:
    """Return a line such as "13 read: 12 kept, 1 rejected (1 undecodable)." `rejected_counts` is keyed by reason."""
    rejected_count = sum(rejected_counts.values())
    sorted_counts = sorted(rejected_counts.items(), key=lambda item: -item[1])
    reasons = ", ".join(f"{row_count:,} {reason}" for reason, row_count in sorted_counts)
    totals = f"{kept_count + rejected_count:,} read: {kept_count:,} kept, {rejected_count:,} rejected"
    return f"{totals} ({reasons})." if rejected_count else f"{totals}."


def print_build_summary(build: Build, lake_uri: str, as_json: bool = False) -> None:
    if as_json:
        print_json(build)
        return
    counts = build.counts
    if counts["pictures"]:
        images_text = f"{counts['pictures']:,}, of which {counts['decoded']:,} were new or changed."
        picks_text = f"{counts['picks']:,} picks."
    else:
        images_text, picks_text = "none.", "no picks, because the source has no images."
    click.echo(f"Build {build.build_id} is published in {lake_uri}.")
    rows = [
        ("Photos", format_row_counts(counts["kept"], build.set_aside)),
        ("Images", images_text),
        ("Topics", f"{counts['topics']:,}, with {picks_text}"),
        ("Time", ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in build.seconds.items()) + "."),
    ]
    print_table(rows)


def print_json(value: object) -> None:
    """Print `value` as indented JSON, with each dataclass as an object."""
    click.echo(json.dumps(value, indent=2, default=dataclasses.asdict))


def print_table(rows: Sequence[Sequence[str]], numeric_column_count: int = 0) -> None:
    """Print `rows` in columns, with the first `numeric_column_count` right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(widths[index]) if index < numeric_column_count else cell.ljust(widths[index])
            for index, cell in enumerate(row)
        )
        click.echo(replace_control_characters("  ".join(cells).rstrip()))


def replace_control_characters(text: str) -> str:
    """Replace control characters in `text` with U+FFFD. Tags and paths are untrusted and may hold escape sequences."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
