"""Detection of an image's format from its signature, and selection of its decoder."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import IO, Any, cast

from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from photogist.errors import PhotogistError
from photogist.images.bounded_reader import BoundedReader, ReadLimitExceeded
from photogist.storage.retry import raise_if_transient

RAW_SUFFIXES = frozenset({
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "fff", "iiq", "kdc", "mef", "mos", "mrw", "nef", "nrw",
    "orf", "ori", "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
})  # fmt: skip
# The usual suffixes of photos. A file with any other suffix can still be an image by `detect_image_format`.
IMAGE_SUFFIXES = RAW_SUFFIXES | {
    "apng", "avif", "bmp", "gif", "heic", "heif", "hif", "j2c", "j2k", "jfif", "jp2", "jpe", "jpeg", "jpf", "jpg",
    "jps", "jpx", "jxl", "jxr", "mpo", "pbm", "pgm", "png", "pnm", "ppm", "psd", "qoi", "tif", "tiff", "webp",
}  # fmt: skip
VIDEO_SUFFIXES = frozenset({"3gp", "avi", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "webm", "wmv"})
OUT_OF_MEMORY_DETAIL = "Decoding ran out of memory"


class ImageFormat(Enum):
    AVIF = auto()
    BMP = auto()
    GIF = auto()
    HEIF = auto()
    JPEG = auto()
    JPEG2000 = auto()
    PNG = auto()
    PPM = auto()
    PSD = auto()
    QOI = auto()
    RAW = auto()
    TIFF = auto()
    WEBP = auto()
    # These have no decoder. They are recognized so that a file is rejected with a reason instead of being skipped.
    BPG = auto()
    DDS = auto()
    DICOM = auto()
    EXR = auto()
    FITS = auto()
    HDR = auto()
    ICNS = auto()
    ICO = auto()
    JPEG_XL = auto()
    JPEG_XR = auto()
    PCX = auto()
    PSB = auto()
    SVG = auto()
    TGA = auto()
    XCF = auto()


_HEADER_BYTES = 512
# The first match wins: some RAW signatures are also TIFF signatures, and some AVIF signatures are also HEIF signatures.
_SIGNATURES = {
    image_format: re.compile(pattern, re.VERBOSE | re.DOTALL)
    for image_format, pattern in {
        ImageFormat.JPEG: rb"\xff\xd8\xff",
        ImageFormat.PNG: rb"\x89PNG",
        ImageFormat.WEBP: rb"RIFF....WEBP",
        ImageFormat.RAW: rb"""II\*\0....CR | ....ftypcrx | II....HEAPCCDR | FUJIFILMCCD | IIR[OS] | MMOR | IIU\0
            | \0MRM | FOVb""",
        ImageFormat.TIFF: rb"II[*+]\0 | MM\0[*+]",
        ImageFormat.AVIF: rb"....ftyp(?:avi[fs] | m[is]f1(?:....){0,8}?avi[fs])",
        ImageFormat.HEIF: rb"....ftyp(?:he[iv][cxms] | m[is]f1)",
        ImageFormat.GIF: rb"GIF8[79]a",
        ImageFormat.BMP: rb"BM....\0\0\0\0",
        ImageFormat.JPEG2000: rb"\0\0\0\x0cjP\x20\x20\r\n\x87\n | \xff\x4f\xff\x51",
        ImageFormat.JPEG_XL: rb"\0\0\0\x0cJXL\x20\r\n\x87\n | \xff\x0a",
        ImageFormat.JPEG_XR: rb"II\xbc[\0\x01]",
        ImageFormat.PPM: rb"P[1-6] \s+ (?:\#[^\n]*\n \s*)* \d+ \s+ \d+ \s",
        ImageFormat.PSD: rb"8BPS\0\x01",
        ImageFormat.PSB: rb"8BPS\0\x02",
        ImageFormat.QOI: rb"qoif\0",
        ImageFormat.BPG: rb"BPG\xfb",
        ImageFormat.DDS: rb"DDS\x20\x7c\0\0\0",
        ImageFormat.EXR: rb"\x76\x2f\x31\x01",
        ImageFormat.FITS: rb"SIMPLE\x20\x20=\x20+T",
        ImageFormat.HDR: rb"\#\?(?:RADIANCE|RGBE)\n",
        ImageFormat.ICNS: rb"icns\0",
        ImageFormat.XCF: rb"gimp\x20xcf\x20",
        ImageFormat.DICOM: rb".{128}DICM",
        ImageFormat.SVG: rb"(?:\xef\xbb\xbf)? \s* (?:<\?xml[^>]*>\s*)? (?:<!--[^>]*>\s*)* <(?:!DOCTYPE\s+)?svg[\s>]",
        # These have no magic number, so the patterns match the valid values of their first fields.
        ImageFormat.ICO: rb"\0\0\x01\0[^\0]\0...\0[\0\x01]\0",
        ImageFormat.PCX: rb"\x0a[\0\x02-\x05]\x01[\x01\x02\x04\x08]\0\0\0\0",
        ImageFormat.TGA: rb".\0[\x02\x03\x0a\x0b]\0{9} (?!\0\0).. (?!\0\0).. [\x08\x10\x18\x20]",
    }.items()
}
_RAW_PHOTOMETRIC_INTERPRETATIONS = (32803, 34892)  # Color filter array and linear RAW.
_WARNING_FILTERS = (
    ("ignore", None, UserWarning, re.compile(r"PIL\.TiffImagePlugin"), 0),
    ("ignore", None, Image.DecompressionBombWarning, None, 0),
)


class ImageError(Exception):
    """An unusable image. It rejects one photo and never fails a run. `rejects` stores `reason` and `detail`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def detect_image_format(file: IO[bytes]) -> ImageFormat:
    """Return the format of `file` and rewind it. Raise ImageError if it is empty or has no known signature."""
    header = file.read(_HEADER_BYTES)
    file.seek(0)
    if not header:
        raise ImageError("empty", "0 bytes")
    image_format = next((candidate for candidate, signature in _SIGNATURES.items() if signature.match(header)), None)
    if image_format is None:
        raise ImageError("undecodable", "Not an image in a known format")
    if image_format is not ImageFormat.TIFF or b"+" in header[:4]:  # "+" identifies BigTIFF.
        return image_format
    # Most RAW files are TIFF files with a thumbnail in the first IFD and the sensor data in a sub-IFD.
    tags = Image.Exif()
    with suppress(ReadLimitExceeded):  # The first IFD of a RAW file is far below the limit.
        tags = read_tiff_tags(cast(IO[bytes], BoundedReader(file)))
    is_raw = (
        (tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags)
        or Tag.DNGVersion in tags
        or tags.get(Tag.PhotometricInterpretation) in _RAW_PHOTOMETRIC_INTERPRETATIONS
    )
    file.seek(0)
    return ImageFormat.RAW if is_raw else ImageFormat.TIFF


def read_tiff_tags(file: IO[bytes]) -> Image.Exif:
    tags = Image.Exif()
    tags.load_from_fp(file)
    return tags


def open_image(file: IO[bytes], image_format: ImageFormat) -> ImageFile.ImageFile:
    """Read the header of `file` with the Pillow plug-in for `image_format`, which must not be RAW.

    `Image.open` would import other plug-ins, and apply Pillow's pixel limit to every format.
    """
    match image_format:
        case ImageFormat.JPEG:
            from PIL.JpegImagePlugin import JpegImageFile

            return JpegImageFile(file)
        case ImageFormat.PNG:
            from PIL.PngImagePlugin import PngImageFile

            return PngImageFile(file)
        case ImageFormat.WEBP:
            from PIL.WebPImagePlugin import WebPImageFile

            return WebPImageFile(file)
        case ImageFormat.TIFF:
            from PIL.TiffImagePlugin import TiffImageFile

            return TiffImageFile(file)
        case ImageFormat.AVIF:
            from PIL.AvifImagePlugin import AvifImageFile

            return AvifImageFile(file)
        case ImageFormat.GIF:
            from PIL.GifImagePlugin import GifImageFile

            return GifImageFile(file)
        case ImageFormat.BMP:
            from PIL.BmpImagePlugin import BmpImageFile

            return BmpImageFile(file)
        case ImageFormat.JPEG2000:
            from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

            return Jpeg2KImageFile(file)
        case ImageFormat.PPM:
            from PIL.PpmImagePlugin import PpmImageFile

            return PpmImageFile(file)
        case ImageFormat.PSD:
            from PIL.PsdImagePlugin import PsdImageFile

            return PsdImageFile(file)
        case ImageFormat.QOI:
            from PIL.QoiImagePlugin import QoiImageFile

            return QoiImageFile(file)
        case ImageFormat.HEIF:
            with require_extra("heic"):
                from pillow_heif import HeifImageFile

            return HeifImageFile(file)
        case ImageFormat.RAW:
            raise ValueError("image_format is RAW, which has no Pillow plug-in. Call decode_image instead.")
        case _:
            format_name = image_format.name.replace("_", " ")
            raise ImageError("no_decoder", f"{format_name} is not supported. Convert the file to JPEG or PNG")


def is_out_of_memory(error: Exception) -> bool:
    """Return whether `error` reports a failed allocation. Most native decoders say so only in the message."""
    pattern = "(?:insufficient|unsufficient|out of) memory|allocation error|bad_alloc|failed to map segment"
    return isinstance(error, MemoryError) or bool(re.search(pattern, str(error), re.IGNORECASE))


@contextmanager
def require_extra(extra_name: str) -> Iterator[None]:
    """Translate an ImportError into an ImageError that tells the user to install the extra `extra_name`."""
    try:
        yield
    except ImportError:
        detail = f"{extra_name.upper()} images need: pip install 'photogist[{extra_name}]'"
        raise ImageError("no_decoder", detail) from None


@contextmanager
def translate_decoder_errors() -> Iterator[None]:
    """Translate a decoder's exception into ImageError, and ignore Pillow's warnings about EXIF data and image size.

    Decoders raise almost every exception type on corrupt input. The EXIF tags that Pillow can still read suffice.
    A storage error in the block is not the image's fault, and fails the task.
    """
    # `warnings.catch_warnings` is not thread-safe. Inserting and removing list entries is.
    warning_filters: Any = warnings.filters
    warning_filters[:0] = _WARNING_FILTERS
    try:
        yield
    except ImageError, PhotogistError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError("too_large", str(error)) from None
    except Exception as error:
        raise_if_transient(None, error)
        if is_out_of_memory(error):
            raise ImageError("too_large", OUT_OF_MEMORY_DETAIL) from None
        is_truncated = re.search("truncated|premature end|unexpected end", str(error), re.IGNORECASE)
        raise ImageError("truncated" if is_truncated else "undecodable", str(error) or type(error).__name__) from None
    finally:
        with suppress(ValueError):  # Another thread has reset the filters.
            for warning_filter in _WARNING_FILTERS:
                warning_filters.remove(warning_filter)
