"""Object store configuration for Arrow, deltalake and Hadoop from the AWS_* variables, and S3 error translation."""

import errno
import functools
import os
import re
from typing import Any

from photogist.errors import PhotogistError

# Arrow's name for each supported URI scheme.
SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "hdfs": "hdfs", "abfs": "abfs", "abfss": "abfss"}
# The variables that are valid on any machine, unlike those that name a file or a profile.
PORTABLE_VARIABLES = (
    "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_EC2_METADATA_DISABLED",
)  # fmt: skip
URI_PATTERN = re.compile(r"([A-Za-z][\w+.-]+)://([^/]*)(.*)", re.DOTALL)
MAX_S3_KEY_BYTES = 1024
S3A_CLASS = "org.apache.hadoop.fs.s3a.S3AFileSystem"

# The three libraries expose the S3 error code only in their messages, each with its own spelling.
_NO_BUCKET = re.compile(r"NoSuchBucket|NO_SUCH_BUCKET|UnknownStoreException|Bucket '.*' not found")
_ACCESS_DENIED = re.compile(
    r"ACCESS_DENIED|AccessDenied|INVALID_ACCESS_KEY_ID|InvalidAccessKeyId|SIGNATURE_DOES_NOT_MATCH"
    r"|SignatureDoesNotMatch|ExpiredToken|403 Forbidden"
)
_UNREACHABLE = re.compile(r"NETWORK_CONNECTION|error sending request|Unable to execute HTTP request")
_UNAVAILABLE = re.compile(
    r"SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|(?:HTTP status|status code:|Status Code:) (?:429|5\d\d)"
)
_WRONG_REGION = re.compile(r"HTTP status 301|PermanentRedirect|bucket is located in|redirect without LOCATION")
# Arrow refuses an empty component, and servers differ on the others.
_INVALID_S3_PATH = re.compile(r"//|/\.\.?(?:/|$)|\0")


class StoreError(PhotogistError):
    """Storage is unavailable, denies access, or has no such bucket. It fails the task, and never rejects a photo."""


def is_remote(location: str) -> bool:
    return "://" in location and bool(URI_PATTERN.match(location)) and not location.startswith("file:")


def is_s3(uri: str) -> bool:
    return uri.lower().startswith(("s3://", "s3a://"))


def get_s3_endpoint() -> str | None:
    """Return the URL in `AWS_ENDPOINT_URL_S3` or `AWS_ENDPOINT_URL`, or None for Amazon S3."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return (endpoint if "://" in endpoint else f"https://{endpoint}").rstrip("/") if endpoint else None


def get_s3_region() -> str | None:
    """Return `AWS_REGION` or `AWS_DEFAULT_REGION`.

    With a custom endpoint, default to `us-east-1`, so that Arrow, deltalake and S3A sign requests with the same region.
    """
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return region or ("us-east-1" if get_s3_endpoint() else None)


def open_store(uri: str) -> tuple[Any, str]:
    """Return the Arrow file system for `uri`, and the path within it. Raises OSError.

    Only the scheme and the authority select the file system, so a `?` in the path is part of a file name.
    """
    scheme, authority, path = re.split("://|(?=/)", f"{uri}/", maxsplit=2)
    if scheme.lower() not in SCHEMES or not re.fullmatch(r"[\w.@:-]*", authority):
        raise OSError(errno.EINVAL, f"Only paths and {', '.join(SCHEMES)} URIs are read", uri)
    if is_s3(uri):
        _check_s3_path(uri, path[:-1])
    store, root = _connect_store(SCHEMES[scheme.lower()], authority, get_s3_endpoint(), get_s3_region())
    return store, root.rstrip("/") + path[:-1]


def get_delta_options(uri: str) -> dict[str, str]:
    """Return the `storage_options` for `uri` that deltalake does not read from the environment."""
    if not is_s3(uri):
        return {}
    endpoint, region = get_s3_endpoint(), get_s3_region()
    options = {"AWS_REGION": region} if region else {}
    if endpoint:
        options |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": str(endpoint.startswith("http://")).lower()}
    return options


def get_hadoop_options() -> dict[str, str]:
    """Return the S3A properties that match Arrow's and deltalake's configuration. Spark sets the access keys."""
    credential_providers = (
        "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider",
        "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider",  # Profiles, and a pod's or host's role.
    )
    options = {
        "fs.s3.impl": S3A_CLASS,
        # Spark sets this only for the scheme s3a. Without it, each staged file is copied twice.
        "mapreduce.outputcommitter.factory.scheme.s3": "org.apache.hadoop.fs.s3a.commit.S3ACommitterFactory",
        "fs.s3a.aws.credentials.provider": ",".join(credential_providers),
        "fs.s3a.input.stream.type": "classic",  # The default type starts a second, asynchronous client.
    }
    if region := get_s3_region():
        options["fs.s3a.endpoint.region"] = region
    if endpoint := get_s3_endpoint():
        options |= {"fs.s3a.endpoint": endpoint, "fs.s3a.path.style.access": "true"}
    return options


def explain_store_error(uri: str, error: object) -> str | None:
    """Return the cause and the fix, without a final period, if `error` is a known error of S3."""
    if not is_s3(uri):
        return None
    message, bucket, server = str(error), uri.split("/")[2], get_s3_endpoint() or "Amazon S3"
    if _NO_BUCKET.search(message):
        return f"{server} has no bucket {bucket!r}. Check the name, or create the bucket"
    if _ACCESS_DENIED.search(message):
        return f"{server} refused access. Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their permissions"
    if _UNREACHABLE.search(message):
        return f"{server} does not answer. Check AWS_ENDPOINT_URL and the network"
    if _UNAVAILABLE.search(message):
        return f"{server} is unavailable or is throttling requests. Try again later"
    if _WRONG_REGION.search(message):
        return f"The bucket {bucket!r} is not in the region {get_s3_region()}. Set AWS_REGION to the bucket's region"
    return None


def diagnose_missing_bucket(uri: str) -> str | None:
    """Return the `explain_store_error` text if the bucket of `uri` does not exist.

    S3 can report a key in a missing bucket as only a missing key.
    """
    if not is_s3(uri):
        return None
    try:
        store, path = open_store(uri)
        response = "NoSuchBucket" if store.get_file_info(path.partition("/")[0]).type.name == "NotFound" else ""
    except OSError as error:  # Credentials that are limited to a prefix may not query the bucket.
        response = str(error)
    return explain_store_error(uri, response) if _NO_BUCKET.search(response) else None


def _check_s3_path(uri: str, path: str) -> None:
    """Raise OSError with ENOTSUP, which tells a caller that the object can exist and have content."""
    if _INVALID_S3_PATH.search(path):
        raise OSError(errno.ENOTSUP, "An S3 key with `//`, a `.` or `..` component or NUL cannot be read", uri)
    if len(path.encode(errors="replace")) > MAX_S3_KEY_BYTES + 1:
        raise OSError(errno.ENOTSUP, f"An S3 key has at most {MAX_S3_KEY_BYTES:,} bytes", uri)


@functools.cache
def _connect_store(scheme: str, authority: str, endpoint: str | None, region: str | None) -> tuple[Any, str]:
    from pyarrow import ArrowException, fs  # Slow to import, and not needed to read a local lake.

    try:
        if scheme != "s3":
            return fs.FileSystem.from_uri(f"{scheme}://{authority}/")
        store = fs.S3FileSystem(
            region=region or fs.resolve_s3_region(authority),
            endpoint_override=endpoint,
            allow_delayed_open=True,  # A small file is uploaded in one request instead of a multipart upload.
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),  # `call_with_retries` does the retrying.
        )
        return store, authority
    except ArrowException as error:
        raise OSError(errno.EINVAL, str(error)) from None
