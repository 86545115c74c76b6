"""Faults for decoder processes. This module imports little, because those processes import it."""

import os

from photogist.images.formats import detect_image_format, open_image, translate_decoder_errors

CRASH_MARKER, HANG_MARKER = b"crash the decoder", b"hang the decoder"

_SITECUSTOMIZE = """
import os, pathlib, signal, simplejpeg

decode_jpeg = simplejpeg.decode_jpeg

def decode_with_faults(data, **options):
    if {crash_marker!r} in data:
        signal.raise_signal(signal.SIGSEGV)
    if {hang_marker!r} in data:
        temporary_path = pathlib.Path({hang_file!r} + ".tmp")
        temporary_path.write_text(str(os.getpid()))
        temporary_path.rename({hang_file!r})
        sum(range(10**15))  # Holds the GIL and runs no signal handler, as a native decoder can.
    return decode_jpeg(data, **options)

simplejpeg.decode_jpeg = decode_with_faults
"""


def inject_decoder_faults(directory, monkeypatch):
    """Make new Python processes crash or hang on a JPEG that contains a marker.

    Return the path to which a hanging process writes its id.
    """
    hang_file = directory / "hanging-process-id"
    script = _SITECUSTOMIZE.format(crash_marker=CRASH_MARKER, hang_marker=HANG_MARKER, hang_file=str(hang_file))
    (directory / "sitecustomize.py").write_text(script)
    monkeypatch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)
    return hang_file


def read_process_id(file):
    """Parse the header of `file`, and return the id of the process that did so."""
    with translate_decoder_errors():
        open_image(file, detect_image_format(file))
    return os.getpid()
