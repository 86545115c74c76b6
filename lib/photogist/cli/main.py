"""The `photogist` command group."""

import atexit
import gc
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from photogist.cli.commands.build import build_lake
from photogist.cli.commands.builds import show_builds
from photogist.cli.commands.demo import run_demo
from photogist.cli.commands.diff import show_diff
from photogist.cli.commands.doctor import run_doctor
from photogist.cli.commands.edit import edit_lake
from photogist.cli.commands.evaluate import evaluate_strategies
from photogist.cli.commands.explore import explore_lake
from photogist.cli.commands.export import export_explorer
from photogist.cli.commands.forget import forget_photos
from photogist.cli.commands.graphml import export_graphml
from photogist.cli.commands.rollback import restore_build
from photogist.cli.commands.search import search_photos
from photogist.cli.commands.show import show_topics
from photogist.cli.commands.summarize import summarize_source
from photogist.cli.commands.urls import list_urls
from photogist.errors import PhotogistError

# Each command has its command-line name in its decorator.
COMMANDS = (
    build_lake,
    show_builds,
    run_demo,
    show_diff,
    run_doctor,
    edit_lake,
    evaluate_strategies,
    explore_lake,
    export_explorer,
    forget_photos,
    export_graphml,
    restore_build,
    search_photos,
    show_topics,
    summarize_source,
    list_urls,
)


class CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Run the subcommand, and convert a `PhotogistError` to one line on stderr and its exit code."""
        try:
            with _log_to_stderr(), _interrupt_on_sigterm():
                return super().invoke(ctx)
        except PhotogistError as error:
            click.echo(f"photogist: {error}", err=True)
            ctx.exit(error.exit_code)


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    """Write the `photogist` logger's records of level INFO and higher to stderr as bare messages, until exit."""
    logger, handler = logging.getLogger("photogist"), logging.StreamHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """Handle SIGTERM like Ctrl-C, so that a scheduler's cancellation also cleans up and records the failure."""

    def raise_interrupt(signal_number: int, frame: Any) -> None:
        sigint_handler = signal.getsignal(signal.SIGINT)  # PySpark's handler cancels the running jobs.
        (sigint_handler if callable(sigint_handler) else signal.default_int_handler)(signal.SIGINT, frame)

    if threading.current_thread() is not threading.main_thread():  # Only the main thread can set a handler.
        yield
        return
    previous_handler = signal.signal(signal.SIGTERM, raise_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


@click.group("photogist", cls=CommandGroup, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="photogist")
def main() -> None:
    """Find what a photo corpus is about, and show each topic in a few typical, attractive, varied photos."""
    atexit.register(gc.freeze)  # The interpreter's final garbage collections would traverse every imported module.
