from typing import TYPE_CHECKING

import click

from photogist.cli.options import add_settings_options, lake_option

if TYPE_CHECKING:
    from photogist.settings import Settings


@click.command("explore")
@lake_option
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 selects a free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--allow-host", "allowed_hosts", multiple=True, metavar="NAME", help="Host name to accept; repeatable.")
@click.option("--edit", "is_editable", is_flag=True, help="Allow edits from the page. Only on loopback.")
@click.option("--open", "open_browser", is_flag=True, help="Open the explorer in the browser.")
@click.option(
    "--download-text-encoder", is_flag=True, help="First fetch the encoder that free-text search needs (605 MB, once)."
)
@add_settings_options
def explore_lake(
    lake_uri: str,
    port: int,
    host: str,
    allowed_hosts: tuple[str, ...],
    is_editable: bool,
    open_browser: bool,
    download_text_encoder: bool,
    settings: Settings,
) -> None:
    """Browse the topic network and each topic's photos. A new build is loaded when it is published."""
    import contextlib
    import threading
    import webbrowser

    from photogist.explorer.server import serve_explorer
    from photogist.search.visual_query import load_cached_encoder

    def handle_ready(url: str, is_loopback: bool) -> None:
        click.echo(url)
        click.echo("The explorer is running at that URL. Press Ctrl+C to stop it.", err=True)
        if is_editable:
            click.echo("Editing is on: every user of this machine can change the lake's edits.", err=True)
        if not is_loopback:
            click.echo("It has no password: anyone who can reach this port can see the photos.", err=True)
        if open_browser:  # With some browsers, `open` blocks until the page has loaded.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    if download_text_encoder:
        load_cached_encoder(settings.text)
    with contextlib.suppress(KeyboardInterrupt):
        serve_explorer(lake_uri, host, port, allowed_hosts, settings, handle_ready, is_editable)
