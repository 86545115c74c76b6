"""The ASGI application that serves the JSON API and the page."""

import logging
from collections.abc import Sequence
from typing import Annotated

import msgspec
from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from photogist.errors import PhotogistError
from photogist.explorer import PAGE_DIRECTORY, edit_api
from photogist.explorer.build_watcher import BuildWatcher, Service
from photogist.explorer.schemas import (
    BuildResponse,
    NetworkResponse,
    PhotoListResponse,
    PhotoResponse,
    RequestText,
    SearchResponse,
    StatusResponse,
    TaggedPhotoCount,
    TopicResponse,
    TopicTagPair,
)
from photogist.explorer.service import NotFoundError
from photogist.search.engine import QueryError
from photogist.settings import Settings

logger = logging.getLogger(__name__)

MAX_THUMBNAILS_PER_REQUEST = 256
MAX_BODY_BYTES = 2**20

# The rest of the content security policy is in index.html, so that it also applies to an exported site.
RESPONSE_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

PhotoCount = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, le=2**31)]

router = APIRouter(prefix="/api")


@router.get("/status.json")
def get_status(request: Request, service: Service) -> StatusResponse:
    """Return the build and the revision being served. This route is cheap enough to poll."""
    build_id, is_editable = service.lake.build.build_id, request.app.state.is_editable
    return StatusResponse(build_id, exported=False, revision=service.revision, editable=is_editable)


@router.get("/network.json", response_model=NetworkResponse)
def get_network(service: Service) -> Response:
    """Return every topic with its position, cover photo and strongest links."""
    return Response(msgspec.json.encode(service.get_network()), media_type="application/json")


@router.get("/tags.json")
def list_tags(service: Service) -> list[TopicTagPair]:
    """Return every tag of every topic."""
    return service.list_tags()


@router.get("/build.json")
def get_build_report(service: Service) -> BuildResponse:
    """Return the build's counts and the changes since the previous build."""
    return service.get_build_report()


@router.get("/tagged")
def count_tagged_photos(service: Service, tag: str) -> list[TaggedPhotoCount]:
    """Count the photos with `tag` per topic, even if the tag forms no topic. This route scans `memberships`."""
    return service.count_tagged_photos(tag)


@router.get("/tag")
def list_tagged_photos(service: Service, tag: str, topic: str | None = None, count: PhotoCount = 12) -> SearchResponse:
    """Return up to `count` photos with `tag`, and only those in `topic` if it is given."""
    return service.list_tagged_photos(tag, count, topic)


@router.get("/search")
def search_photos(request: Request, service: Service, query: str, count: PhotoCount = 12) -> SearchResponse:
    """Return a summary of up to `count` photos that match `query`: a topic, tags or free text."""
    return service.search_photos(query, count, request.app.state.settings)


@router.get("/topic")
def get_topic(service: Service, topic: str) -> TopicResponse:
    """Return the tags, neighbors, clusters and picks of `topic`."""
    return service.get_topic(topic)


@router.get("/photo")
def get_photo(service: Service, topic: str, photo: str, count: PhotoCount = 12) -> PhotoResponse:
    """Return the details of `photo`, and its `count` most similar picks and non-picks in `topic`."""
    return service.get_photo(topic, photo, count)


@router.get("/represented")
def list_represented_photos(
    service: Service, topic: str, photo: str, offset: Offset = 0, count: PhotoCount = 12
) -> PhotoListResponse:
    """Return up to `count` of the non-picks that the pick `photo` stands for in `topic`, nearest first."""
    return service.list_represented_photos(topic, photo, offset, count)


@router.get("/cluster")
def list_cluster_photos(
    service: Service, topic: str, cluster: int, offset: Offset = 0, count: PhotoCount = 12
) -> PhotoListResponse:
    """Return up to `count` photos of `cluster` in `topic`, by descending similarity to its center."""
    return service.list_cluster_photos(topic, cluster, offset, count)


@router.get("/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_thumbnail(service: Service, photo: str) -> Response:
    """Return the JPEG thumbnail that the build stored for `photo`. Original files are never opened."""
    for _, jpeg in service.iter_thumbnails([photo]):
        return Response(jpeg, media_type="image/jpeg")
    raise NotFoundError("This build has no thumbnail of that photo.")


@router.post("/thumbnails", response_class=Response, responses={200: {"content": {"application/octet-stream": {}}}})
def get_thumbnails(
    service: Service, photos: Annotated[list[RequestText], Body(max_length=MAX_THUMBNAILS_PER_REQUEST)]
) -> Response:
    """Return, for each id in `photos`, a 4-byte big-endian length and then the JPEG. A missing JPEG has length 0."""
    jpeg_by_id = dict(service.iter_thumbnails(photos))
    jpegs = (jpeg_by_id.get(public_id, b"") for public_id in photos)
    return Response(b"".join(len(jpeg).to_bytes(4) + jpeg for jpeg in jpegs), media_type="application/octet-stream")


def create_app(lake_uri: str, allowed_hosts: Sequence[str], settings: Settings, is_editable: bool = False) -> ASGIApp:
    """Return the application for `lake_uri`. It rejects any `Host` outside `allowed_hosts`, to stop DNS rebinding.

    The routes that change the lake exist only if `is_editable`.
    """
    # FastAPI's documentation pages are disabled because they load scripts from other hosts.
    app = FastAPI(
        title="photogist explorer",
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.build_watcher = BuildWatcher(lake_uri)
    app.state.settings, app.state.is_editable = settings, is_editable
    app.include_router(router)
    if is_editable:
        app.include_router(edit_api.router)
    app.mount("/", StaticFiles(directory=PAGE_DIRECTORY, html=True))
    app.add_exception_handler(RequestValidationError, _handle_invalid_request)
    app.add_exception_handler(QueryError, _handle_invalid_query)
    app.add_exception_handler(NotFoundError, _handle_not_found)
    app.add_exception_handler(PhotogistError, _handle_unreadable_lake)
    return _add_response_headers(TrustedHostMiddleware(app, allowed_hosts, www_redirect=False))


def _handle_invalid_request(request: Request, error: Exception) -> Response:
    """Return status 422. FastAPI's default handler echoes the input, which may be very large or not encodable."""
    assert isinstance(error, RequestValidationError)
    first_error = error.errors()[0]
    return JSONResponse({"detail": f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}."}, 422)


def _handle_invalid_query(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


def _handle_not_found(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 404)


def _handle_unreadable_lake(request: Request, error: Exception) -> Response:
    """Return status 503. `error` contains file paths, so it is logged and not sent to the client."""
    logger.error("Cannot access the lake: %s", error)
    request.app.state.build_watcher.report_read_error()
    return JSONResponse({"detail": "The lake cannot be accessed. See the server log for the cause."}, 503)


def _add_response_headers(app: ASGIApp) -> ASGIApp:
    """Wrap `app` so that every response has `RESPONSE_HEADERS`."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return handle_request
