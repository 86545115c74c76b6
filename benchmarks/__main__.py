"""Command line of the benchmarks in docs/performance.md: `python -m benchmarks ORIGINALS WORK`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from benchmarks.builds import benchmark_default_build, benchmark_fast_build, benchmark_sampled_build
from benchmarks.comparisons import benchmark_small_build, benchmark_startup, benchmark_summarize
from benchmarks.decoding import benchmark_decoding
from benchmarks.explorer import benchmark_explorer
from benchmarks.extraction import benchmark_classic_features, benchmark_embedding
from benchmarks.frameworks import benchmark_frameworks
from benchmarks.inputs import Inputs
from benchmarks.interfaces import benchmark_interfaces
from benchmarks.object_store import benchmark_object_store
from benchmarks.text_space import benchmark_text_space

# Keyed by the value of `--only`, in run order. Each function yields report lines, and its docstring is its help text.
BENCHMARKS: dict[str, Callable[[Inputs], Iterator[str]]] = {
    "decoding": benchmark_decoding,
    "embedding": benchmark_embedding,
    "classic": benchmark_classic_features,
    "frameworks": benchmark_frameworks,
    "object_store": benchmark_object_store,
    "text_space": benchmark_text_space,
    "startup": benchmark_startup,
    "summarize": benchmark_summarize,
    "small_build": benchmark_small_build,
    "fast_build": benchmark_fast_build,
    "default_build": benchmark_default_build,
    "sampled_build": benchmark_sampled_build,
    "interfaces": benchmark_interfaces,
    "explorer": benchmark_explorer,
}
EXISTING_PATH = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(epilog="\n\n".join(f"{name}: {benchmark.__doc__}" for name, benchmark in BENCHMARKS.items()))
@click.argument("originals_directory", metavar="ORIGINALS", type=EXISTING_PATH)
@click.argument("work_directory", metavar="WORK", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option(
    "--only", "benchmark_names", multiple=True, type=click.Choice(list(BENCHMARKS)), default=tuple(BENCHMARKS)
)
@click.option("--small", "small_source", type=EXISTING_PATH, help="Source of small_build. Default: 1,500 images.")
@click.option("--photos", "large_photo_count", default=100_000, show_default=True, help="Images of the large builds.")
@click.option("--released", "released_checkout", type=EXISTING_PATH, help="Checkout of 0.1.0, for default_build.")
def main(
    originals_directory: Path,
    work_directory: Path,
    benchmark_names: tuple[str, ...],
    small_source: Path | None,
    large_photo_count: int,
    released_checkout: Path | None,
) -> None:
    """Time photogist against its baselines. Inputs are generated in WORK from the JPEG files in ORIGINALS."""
    inputs = Inputs(originals_directory, work_directory, small_source, large_photo_count, released_checkout)
    for name in benchmark_names:
        click.echo(f"{name}: {BENCHMARKS[name].__doc__}")
        for line in BENCHMARKS[name](inputs):
            click.echo(f"  {line}")


if __name__ == "__main__":
    main()
