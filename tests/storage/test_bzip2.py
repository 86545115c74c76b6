import bz2
import io
import random

import pytest

from photogist.storage import bzip2


@pytest.fixture(scope="module")
def streams():
    """Three texts, each compressed separately. The first has three blocks, and a line that spans one of them."""
    rng = random.Random(0)
    lines = [rng.randbytes(length).hex().encode() + b"\n" for length in [20] * 1500 + [80_000] + [20] * 500]
    texts = [b"".join(lines), b"", b"a\n\nlast line without a line break"]
    return b"".join(texts), b"".join(bz2.compress(text, 1) for text in texts)


def read_ranges(data, range_bytes):
    offsets = range(0, len(data), range_bytes)
    return [bzip2.open_line_range(io.BytesIO(data), offset, offset + range_bytes).read() for offset in offsets]


@pytest.mark.parametrize("range_bytes", [20_000, 60_001, 10**6])
def test_ranges_return_each_line_once(streams, range_bytes, monkeypatch):
    monkeypatch.setattr(bzip2, "_CHUNK_BYTES", 9973)
    text, data = streams
    parts = read_ranges(data, range_bytes)
    assert b"".join(parts) == text
    assert all(part.endswith(b"\n") for part in list(filter(None, parts))[:-1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-5],
        lambda data: data[:70_000],
        lambda data: data[:70_000] + b"??" + data[70_002:],
        lambda data: data[:5] + b"?" + data[6:],
        lambda data: b"?AY&SY".join(data.rsplit(b"1AY&SY", 1)),
    ],
    ids=["trailer", "truncated block", "corrupt block", "first marker", "marker of a later stream"],
)
def test_damage_raises_os_error(streams, damage):
    with pytest.raises(OSError, match="bzip2"):
        read_ranges(damage(streams[1]), 60_000)
