"""Normalization of license names, and the license allowlist."""

import functools
import re
from collections.abc import Sequence

# Keyed by Flickr's license id.
FLICKR_LICENSES = {
    "0": "All Rights Reserved",
    "1": "CC BY-NC-SA 2.0",
    "2": "CC BY-NC 2.0",
    "3": "CC BY-NC-ND 2.0",
    "4": "CC BY 2.0",
    "5": "CC BY-SA 2.0",
    "6": "CC BY-ND 2.0",
    "7": "No known copyright restrictions",
    "8": "United States Government Work",
    "9": "CC0",
    "10": "Public Domain Mark",
    "11": "CC BY 4.0",
    "12": "CC BY-SA 4.0",
    "13": "CC BY-ND 4.0",
    "14": "CC BY-NC 4.0",
    "15": "CC BY-NC-SA 4.0",
    "16": "CC BY-NC-ND 4.0",
}

_TERM_ABBREVIATIONS = {
    r"non\W*commercial": "nc",
    r"share\W*alike": "sa",
    r"no\W*deriv(ative\W*works|ative)?s?": "nd",
    "attribution": "by",
}
_IGNORED_TEXT_PATTERN = re.compile(
    r"https?://(www\.)?|creativecommons\.org|creative commons|/(deed|legalcode)[\w.-]*|licen[cs]es?|\bcc\b"
    r"|generic|unported|international|universal"
)
# The text around a license's name in a notice, such as the one that the Creative Commons chooser generates.
_NOTICE_PATTERN = re.compile(
    r"^(?!.*\b(?:not|except|unless)\b).*?\b(?:(?:licen[cs]ed|released|available) under|marked with) (?:an? |the )?"
    r"|to view a copy of this licen[cs]e.*|\(cc[ -]by[^)]*\)",
    re.DOTALL,
)
# A version, and the code or name of the jurisdiction of a ported license, which only versions below 4.0 have.
_VERSION_PATTERN = re.compile(r"[1-3]\.\d(?:[/ -](?:united \w+|germany|australia|igo|(?!nc|nd|sa)[a-z]{2})\b)?|\d\.\d")
_OPEN_LICENSE_PATTERN = re.compile(r"CC BY(-NC)?(-SA|-ND)?( \d\.\d)?|CC0|Public Domain Mark")
_PUBLIC_DOMAIN_NAMES = {
    "cc0": "CC0",
    "publicdomainzero": "CC0",
    "publicdomaindedicationcc0": "CC0",
    "pdm": "Public Domain Mark",
    "publicdomainmark": "Public Domain Mark",
}


@functools.lru_cache(maxsize=1024)
def normalize_license(license_text: str) -> str:
    """Convert a license URL, name or Flickr id to a name such as "CC BY-NC 2.0". Return any other text unchanged."""
    if license_text in FLICKR_LICENSES:
        return FLICKR_LICENSES[license_text]
    stripped_text = _IGNORED_TEXT_PATTERN.sub("", _NOTICE_PATTERN.sub("", license_text.lower().replace("_", " ")))
    version_match = re.search(r"\d\.\d", stripped_text)
    for term, abbreviation in _TERM_ABBREVIATIONS.items():
        stripped_text = re.sub(term, abbreviation, stripped_text)
    code = re.sub(r"\W", "", _VERSION_PATTERN.sub("", stripped_text))
    if code in _PUBLIC_DOMAIN_NAMES:
        return _PUBLIC_DOMAIN_NAMES[code]
    if not (terms := re.fullmatch("(by)(nc)?(sa|nd)?", code)):
        return license_text
    # Flickr's long names, such as "Attribution License", date from when it offered only version 2.0.
    version = (
        version_match[0] if version_match else "2.0" if re.fullmatch("Attribution.* License", license_text) else ""
    )
    return f"CC {'-'.join(filter(None, terms.groups())).upper()} {version}".rstrip()


def choose_license(license_texts: Sequence[str]) -> str | None:
    """Return the first of `license_texts` that names a Creative Commons license or mark, or else the first one."""
    known_texts = (text for text in license_texts if _OPEN_LICENSE_PATTERN.fullmatch(normalize_license(text)))
    return next(known_texts, license_texts[0] if license_texts else None)


@functools.lru_cache(maxsize=1024)
def is_license_allowed(license_text: str | None, allowlist: tuple[str, ...]) -> bool:
    """Return whether `license_text` is in `allowlist`, where an entry without a version matches every version."""
    if license_text is None:
        return False
    name = normalize_license(license_text).casefold()
    allowed_names = (normalize_license(entry).casefold() for entry in allowlist)
    return not {name, re.sub(r" \d\.\d$", "", name)}.isdisjoint(allowed_names)
