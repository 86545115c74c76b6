import sys
from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, format_option
from photogist.errors import UsageError

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("urls")
@click.argument("source")
@format_option
@add_settings_options
def list_urls(source: str, settings: Settings) -> None:
    """List the image URLs in SOURCE, for img2dataset to download.

    Prints JSON Lines of `id` and `url`. Omits photos that are rejected or already have an image.
    """
    from photogist.sources.source import open_source
    from photogist.sources.urls import iter_url_lines

    output, line_count = sys.stdout.buffer, 0
    for line in iter_url_lines(open_source(source, settings)):
        output.write(line)
        line_count += 1
    output.flush()
    if not line_count:
        raise UsageError(f"No photo in {source} has a URL and no image. Set source.columns.url to the column of URLs.")
