"""Single-threaded onnxruntime sessions, with telemetry off."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from photogist.errors import UsageError
from photogist.settings.features import CPU_PROVIDER

TELEMETRY_VARIABLE = "ORT_DISABLE_TELEMETRY"


@contextmanager
def _disable_telemetry() -> Iterator[None]:
    """Set `TELEMETRY_VARIABLE` for the duration of the context, unless the caller has set it."""
    was_set = TELEMETRY_VARIABLE in os.environ
    os.environ.setdefault(TELEMETRY_VARIABLE, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[TELEMETRY_VARIABLE]


# onnxruntime starts its telemetry uploader on import. The variable's value then holds for the life of the process.
with _disable_telemetry():
    import onnxruntime


def create_session(graph: bytes, provider: str = CPU_PROVIDER) -> onnxruntime.InferenceSession:
    """Return a session that runs `graph` on the calling thread.

    Raise `UsageError` if `provider` is missing or fails to start. onnxruntime would fall back to the CPU.
    """
    onnxruntime.disable_telemetry_events()
    available_providers = onnxruntime.get_available_providers()
    if provider in available_providers:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(graph, options, providers=[provider], enable_fallback=False)
        if provider in (available_providers := session.get_providers()):
            return session
    raise UsageError(
        f"features.provider = {provider!r} is not available. onnxruntime provides {', '.join(available_providers)}. "
        "For CUDA, install onnxruntime-gpu instead of onnxruntime."
    )
