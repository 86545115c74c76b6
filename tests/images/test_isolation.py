import io
import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from photogist import load_settings
from photogist.images.formats import ImageError
from photogist.images.headers import parse_header
from photogist.images.isolation import DecoderStartError, call_isolated, map_isolated, stop_decoders
from photogist.images.loader import load_image
from photogist.local.loader import load_dataset
from photogist.settings.source import SourceSettings
from tests.images.decoder_faults import CRASH_MARKER, HANG_MARKER, inject_decoder_faults, read_process_id
from tests.images.samples import encode_image
from tests.processes import PHOTOGIST, run_command, wait_until

SETTINGS = SourceSettings()
EXIT_TIMEOUT_SECONDS = 60
OVERSIZED_JPEG = encode_image().replace(struct.pack(">HH", 64, 96), struct.pack(">HH", 20_000, 20_000), 1)
NO_TIMEOUT = "source.max_decode_seconds=3600"


def get_call_error(settings, function, *arguments):
    with pytest.raises(ImageError) as exception_info:
        call_isolated(settings, function, *arguments)
    return exception_info.value


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def write_photos(directory, faulty_marker):
    directory.mkdir()
    (directory / "good.jpg").write_bytes(encode_image())
    (directory / "bad.jpg").write_bytes(encode_image(comment=faulty_marker))
    return directory


@pytest.fixture
def hang_file(tmp_path, monkeypatch):
    """Injects the decoder faults into new processes. A hanging decoder writes its process id to this file."""
    stop_decoders()
    yield inject_decoder_faults(tmp_path, monkeypatch)
    stop_decoders()


@contextmanager
def run_until_decoder_hangs(command, hang_file):
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as parent:
        try:
            wait_until(hang_file.exists)
            yield parent, psutil.Process(int(hang_file.read_text()))
        finally:
            parent.kill()


def test_call_isolated_reuses_child_process():
    assert call_isolated(SETTINGS, os.getpid) == call_isolated(SETTINGS, os.getpid) != os.getpid()


def test_map_isolated_rejects_only_the_item_that_exceeds_the_time_limit():
    first, rejected, last = map_isolated(SourceSettings(max_decode_seconds=0.1), sum, [range(3), range(10**15), [5]])
    assert (first, rejected.reason, last) == (3, "timeout", 5)


def test_map_isolated_rejects_only_the_item_that_crashes():
    first, rejected = map_isolated(SETTINGS, signal.raise_signal, [signal.SIGCONT, signal.SIGKILL])
    assert (first, rejected.reason) == (None, "undecodable")


def test_call_isolated_ignores_output_of_decoder():
    assert call_isolated(SETTINGS, os.write, 1, b"warning") == 7


def test_call_isolated_replaces_killed_idle_process():
    os.kill(process_id := call_isolated(SETTINGS, os.getpid), signal.SIGKILL)
    assert call_isolated(SETTINGS, os.getpid) != process_id


def test_call_isolated_limits_cpu_time_while_gil_is_held():
    assert get_call_error(SourceSettings(max_decode_seconds=0.1), sum, range(10**15)).reason == "timeout"


def test_call_isolated_limits_time_of_blocked_call():
    assert get_call_error(SourceSettings(max_decode_seconds=0.02), time.sleep, 3600).reason == "timeout"


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_caller_does_not_share_decoder_process():
    decoder_id = call_isolated(SETTINGS, os.getpid)
    if not (child_id := os.fork()):
        try:
            os._exit(int(call_isolated(SETTINGS, os.getppid) != os.getpid()))
        finally:
            os._exit(2)
    assert (os.waitpid(child_id, 0)[1], call_isolated(SETTINGS, os.getpid)) == (0, decoder_id)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory limit.")
@pytest.mark.parametrize("image_format", ["JPEG", "BMP"])
def test_load_image_rejects_image_above_memory_limit(tmp_path, image_format):
    data = encode_image(format=image_format, progressive=True)
    data = data.replace(struct.pack(">HH", 64, 96), struct.pack(">HH", 12_000, 12_000), 1)
    data = data.replace(struct.pack("<II", 96, 64), struct.pack("<II", 12_000, 12_000), 1)
    (tmp_path / "image").write_bytes(data)
    with pytest.raises(ImageError, match=r"source\.max_decode_memory") as exception_info:
        load_image(str(tmp_path / "image"), 64, SourceSettings(max_decode_memory=200_000_000))
    assert exception_info.value.reason == "too_large"


@pytest.mark.parametrize("image_format", ["AVIF", "GIF", "HEIF", "JPEG2000", "WEBP"])
def test_load_image_decodes_format_in_child_process(tmp_path, image_format):
    (tmp_path / "image").write_bytes(encode_image(format=image_format))
    assert load_image(str(tmp_path / "image"), 48, SETTINGS).pixels.shape == (32, 48, 3)


def test_load_image_applies_max_pixels_instead_of_pillows_limit(tmp_path):
    (tmp_path / "a.jpg").write_bytes(OVERSIZED_JPEG)
    with pytest.raises(ImageError, match=r"source\.max_pixels"):
        load_image(str(tmp_path / "a.jpg"), 64, SETTINGS)


def test_load_image_returns_same_pixels_as_decode_image(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (800, 900, 3), np.uint8)  # Larger than the pipes.
    (tmp_path / "a.bmp").write_bytes(encode_image(pixels, "BMP"))
    assert np.array_equal(load_image(str(tmp_path / "a.bmp"), 900, SETTINGS).pixels, pixels)


def test_missing_interpreter_fails_the_run(monkeypatch, tmp_path):
    stop_decoders()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(DecoderStartError, match="No such file"):
        call_isolated(SETTINGS, os.getpid)


def test_broken_decoder_library_fails_the_run(monkeypatch, tmp_path):
    stop_decoders()
    (tmp_path / "simplejpeg.py").write_text("raise ImportError('libjpeg is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(DecoderStartError, match="libjpeg is missing"):
        call_isolated(SETTINGS, os.getpid)


def test_decoder_crash_rejects_only_that_photo(tmp_path, hang_file):
    source = write_photos(tmp_path / "photos", CRASH_MARKER)
    dataset = load_dataset(str(source), load_settings(None, ["features.set=classic"]))
    assert list(dataset.rows) == ["good.jpg"]
    assert [(row.photo_id, row.reason, row.detail) for row in dataset.rejected_rows] == [
        ("bad.jpg", "undecodable", f"The decoder crashed with signal 11 ({signal.strsignal(11)})")
    ]


def test_script_without_main_guard_runs_once(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode_image())
    (tmp_path / "script.py").write_text(
        "from photogist.images.loader import SourceSettings, load_image\n"
        f"print(load_image({str(tmp_path / 'a.jpg')!r}, 64, SourceSettings()).width)"
    )
    result = run_command(sys.executable, "-W", "error", tmp_path / "script.py")
    assert (result.stdout, result.stderr) == ("96\n", "")


def test_ctrl_c_stops_summarize_and_its_hanging_decoder(tmp_path, hang_file):
    source = write_photos(tmp_path / "photos", HANG_MARKER)
    command = [*PHOTOGIST, "summarize", source, "--set", "features.set=classic", "--set", NO_TIMEOUT]
    with run_until_decoder_hangs(command, hang_file) as (parent, decoder):
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.wait(EXIT_TIMEOUT_SECONDS) != 0
        assert has_exited(decoder)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, the decoder runs until its time limit.")
def test_hanging_decoder_exits_when_parent_is_killed(tmp_path, hang_file):
    script = (
        "import sys; from photogist.images.loader import SourceSettings, load_image; "
        "load_image(sys.argv[1], 64, SourceSettings(max_decode_seconds=3600))"
    )
    path = write_photos(tmp_path / "photos", HANG_MARKER) / "bad.jpg"
    with run_until_decoder_hangs([sys.executable, "-c", script, path], hang_file) as (parent, decoder):
        parent.kill()
        wait_until(lambda: has_exited(decoder), EXIT_TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    ("image_format", "is_isolated"), [("JPEG", False), ("TIFF", False), ("WEBP", True), ("AVIF", True), ("HEIF", True)]
)
def test_parse_header_isolates_only_native_parsers(image_format, is_isolated):
    process_id = parse_header(read_process_id, io.BytesIO(encode_image(format=image_format)), SETTINGS)
    assert (process_id != os.getpid()) == is_isolated


def test_parse_header_accepts_image_above_pillows_limit():
    assert parse_header(read_process_id, io.BytesIO(OVERSIZED_JPEG), SETTINGS) != os.getpid()


def test_parse_header_isolates_header_above_read_limit():
    data = encode_image().replace(b"\xff\xda", bytes(150_000) + b"\xff\xda")  # Pillow skips these one byte at a time.
    assert parse_header(read_process_id, io.BytesIO(data), SETTINGS) != os.getpid()
