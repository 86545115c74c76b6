"""Latency, frame rate and memory of the explorer in headless Chromium, with 4,000 topics of up to 100,000 photos."""

import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page

from benchmarks.explorer_lake import MAX_TOPIC_SIZE, TOPIC_COUNT, write_lake
from benchmarks.inputs import Inputs
from photogist.demo import generate_corpus
from photogist.images.thumbnail import encode_thumbnail
from tools.harness.browser import IS_IDLE_SCRIPT, launch_chromium, start_explorer

SESSION_COUNT = 3
BROWSED_TOPIC_COUNTS = (20, 50, 100)

# Navigates to `fragment`, and returns the seconds until the view is first rendered and until its images are loaded.
# An empty `fragment` measures the initial page load.
MEASURE_NAVIGATION_SCRIPT = f"""async (fragment) => {{
  const startTime = fragment ? performance.now() : 0;
  const waitForFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (fragment) {{
    await new Promise((resolve) => {{ addEventListener("hashchange", resolve); location.hash = fragment; }});
  }}
  do await waitForFrame(); while (document.querySelector("main")?.ariaBusy !== "false");
  const renderTime = performance.now();
  const isLoaded = fragment.includes("photo=")
    ? () => !document.querySelector("#panel img.loading")
    : () => {IS_IDLE_SCRIPT};
  while (!isLoaded()) await waitForFrame();
  return [renderTime, performance.now()].map((time) => (time - startTime) / 1000);
}}"""

# Moves the pressed pointer along a circle once per frame for three seconds, and returns the frames per second.
MEASURE_DRAG_SCRIPT = """async () => {
  const target = document.querySelector("hyperbolic-disk") ?? document.body;
  const startTime = await new Promise(requestAnimationFrame);
  let [frameCount, time] = [0, startTime];
  for (; time - startTime < 3000; frameCount++, time = await new Promise(requestAnimationFrame)) {
    const angle = (time - startTime) / 300;
    const [clientX, clientY] = [300 + 150 * Math.cos(angle), 480 + 150 * Math.sin(angle)];
    target.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX, clientY }));
  }
  return (1000 * frameCount) / (time - startTime);
}"""


def measure_frame_rate(page: Page) -> float:
    """Return the frames per second during a drag on `page`."""
    page.mouse.move(450, 480)
    page.mouse.down()
    frame_rate: float = page.evaluate(MEASURE_DRAG_SCRIPT)
    page.mouse.up()
    assert page.url == "about:blank" or "at=" in page.evaluate("location.hash"), "The drag did not pan the disk."
    return frame_rate


def measure_session(browser: Browser, lake_path: Path) -> dict[str, float]:
    """Start a server on `lake_path`, run one browsing session, and return the metrics by name."""
    page, metrics = browser.new_page(viewport={"width": 1440, "height": 900}), {}

    def measure_navigation(metric_name: str, *fragments: str) -> None:
        median_seconds = np.median([page.evaluate(MEASURE_NAVIGATION_SCRIPT, fragment) for fragment in fragments], 0)
        metrics[f"{metric_name}, rendered (s)"], metrics[f"{metric_name}, images loaded (s)"] = median_seconds

    metrics["empty page (frames/s)"] = baseline_frame_rate = measure_frame_rate(page)
    start_time = time.perf_counter()
    with start_explorer(lake_path) as (url, process_id):
        page.request.get(f"{url}api/status.json")
        metrics["server start (s)"] = time.perf_counter() - start_time
        page.goto(url, wait_until="commit")
        measure_navigation("first view of the network", "")
        metrics["dragging the network (ratio to empty page)"] = measure_frame_rate(page) / baseline_frame_rate
        measure_navigation("opening the largest topic", "topic=topic0000")
        metrics["dragging 200 photos (ratio to empty page)"] = measure_frame_rate(page) / baseline_frame_rate
        picks = page.request.get(f"{url}api/topic?topic=topic0000").json()["picks"]
        for ordinal, pick in (("first", picks[50]), ("second", picks[100])):
            measure_navigation(f"similar photos, {ordinal} click", f"topic=topic0000&photo={pick['photo_id']}")
            page.wait_for_function(f"() => {IS_IDLE_SCRIPT}")
        measure_navigation("opening six more topics", *(f"topic=topic{rank:04}" for rank in (1, 2, 3, 30, 300, 3000)))
        metrics["server peak memory (MB)"] = read_megabytes(process_id, "VmHWM")
    page.close()
    return metrics


def measure_memory_growth(browser: Browser, lake_path: Path) -> Iterator[str]:
    """Request the picks, thumbnails and similar photos of many topics of all sizes, and report the resident memory."""
    ranks = np.unique(np.geomspace(1, TOPIC_COUNT, 2 * max(BROWSED_TOPIC_COUNTS)).astype(int)) - 1
    with start_explorer(lake_path) as (url, process_id), browser.new_context(base_url=f"{url}api/") as context:
        for topic_count, rank in enumerate(np.random.default_rng(0).permutation(ranks)[: max(BROWSED_TOPIC_COUNTS)], 1):
            query = f"topic=topic{rank:04}"
            pick_ids = [pick["photo_id"] for pick in context.request.get(f"topic?{query}").json()["picks"]]
            context.request.post("thumbnails", data=pick_ids, fail_on_status_code=True).dispose()
            context.request.get(f"photo?{query}&photo={pick_ids[0]}", fail_on_status_code=True)
            if topic_count in BROWSED_TOPIC_COUNTS:
                metric_name = f"server memory after {topic_count} topics (MB)"
                yield f"{metric_name:55} {read_megabytes(process_id, 'VmRSS'):7.0f}"


def read_megabytes(process_id: int, field_name: str) -> float:
    match = re.search(rf"{field_name}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    assert match
    return int(match[1]) / 1000


def benchmark_explorer(inputs: Inputs) -> Iterator[str]:
    """Measure the explorer in Chromium on synthetic lakes of 100,000 photos (2 GB) and 1,000,000 photos (17 GB)."""
    image_paths = sorted(generate_corpus(inputs.work_directory / "drawn").parent.glob("images/*.jpg"))
    jpegs = [encode_thumbnail(np.asarray(Image.open(path)), 400) for path in image_paths]
    for photo_count in (MAX_TOPIC_SIZE, 10 * MAX_TOPIC_SIZE):
        lake_path = inputs.work_directory / f"explorer-lake-{photo_count}"
        if not (lake_path / "builds").exists():
            write_lake(lake_path, photo_count, jpegs)
        with launch_chromium() as browser:
            sessions = [measure_session(browser, lake_path) for _ in range(SESSION_COUNT)]
            memory_lines = list(measure_memory_growth(browser, lake_path))
        yield f"{photo_count:,} photos: median (min, max)"
        for metric_name in sessions[0]:
            values = [metrics[metric_name] for metrics in sessions]
            yield f"{metric_name:55} {statistics.median(values):7.3f} ({min(values):.3f}, {max(values):.3f})"
        yield from memory_lines
