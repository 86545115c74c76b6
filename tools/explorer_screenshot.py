"""Regenerate docs/explorer.jpg from the sample dataset's lake in DEMO_DIRECTORY, which `photogist demo` writes.

make demo && python -m tools.explorer_screenshot
"""

from pathlib import Path
from urllib.parse import urlencode

import click

from photogist import open_lake
from photogist.lake.topic_search import find_topic
from tools.harness.browser import IS_IDLE_SCRIPT, launch_chromium, start_explorer

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "explorer.jpg"
MAX_JPEG_BYTES = 300_000
FOCUS_TOPIC = "water"


@click.command(help=__doc__)
@click.argument(
    "demo_directory", type=click.Path(exists=True, file_okay=False, path_type=Path), default="photogist-demo"
)
def main(demo_directory: Path) -> None:
    lake_path = demo_directory / "lake"
    topic_id = find_topic(open_lake(lake_path), FOCUS_TOPIC)["topic_id"]
    with start_explorer(lake_path) as (url, _), launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 850}, device_scale_factor=1.5, color_scheme="dark")
        page.goto(f"{url}#{urlencode({'focus': topic_id})}")
        page.wait_for_function(f"() => {IS_IDLE_SCRIPT}")
        jpegs = (page.screenshot(type="jpeg", quality=quality, animations="disabled") for quality in range(90, 0, -4))
        OUTPUT_PATH.write_bytes(next(jpeg for jpeg in jpegs if len(jpeg) < MAX_JPEG_BYTES))


if __name__ == "__main__":
    main()
