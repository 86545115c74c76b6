from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, json_option, lake_option
from photogist.cli.output import print_json, print_table, replace_control_characters

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("search")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@lake_option
@click.option("-n", "photo_count", type=click.IntRange(min=1), default=12, show_default=True, help="Photos to list.")
@json_option
@add_settings_options
def search_photos(words: tuple[str, ...], lake_uri: str, photo_count: int, as_json: bool, settings: Settings) -> None:
    """List a few varied photos that match QUERY, best first.

    QUERY is a topic, one or more tags, or free text such as "dog on beach". Free text beyond the built-in vocabulary
    downloads a text encoder once.
    """
    from photogist.lake.reader import open_lake

    engine = open_lake(lake_uri).create_search_engine(is_reused=False)
    result = engine.search(" ".join(words), photo_count, settings, may_download=True)
    if result.message:
        click.echo(replace_control_characters(result.message), err=True)
    if as_json:
        print_json(result.photos)
    elif result.photos:
        rows = [(str(photo.rank), photo.match, photo.path or photo.photo_id) for photo in result.photos]
        print_table([("rank", "match", "photo"), *rows], numeric_column_count=1)
    if result.match_count and result.match_count > len(result.photos):
        click.echo(f"{len(result.photos):,} of {result.match_count:,} matching photos.", err=True)
