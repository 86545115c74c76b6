"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

OUTPUT_DIRECTORY_TYPE = click.Path(file_okay=False, writable=True)

lake_option = click.option(
    "--lake", "lake_uri", required=True, metavar="DIR", help="Directory or URI of the Delta tables."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
format_option = click.option("--format", "source_format", metavar="NAME", help="Source format. Default: auto-detect.")


def add_settings_options(callback: Callable[..., None]) -> Callable[..., None]:
    """Add `--config` and `--set`, and pass their values and any `--format` to `callback` as `settings`."""

    @click.option("--config", "config_path", metavar="FILE.toml", help="Settings file.")
    @click.option("--set", "overrides", multiple=True, metavar="SECTION.KEY=VALUE", help="One setting; repeatable.")
    @functools.wraps(callback)
    def call_with_settings(
        config_path: str | None, overrides: tuple[str, ...], source_format: str | None = None, **kwargs: Any
    ) -> None:
        from photogist.settings.loader import load_settings

        if source_format:
            overrides = (*overrides, f"source.format={source_format}")
        callback(settings=load_settings(config_path, overrides), **kwargs)

    return call_with_settings
