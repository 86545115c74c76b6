"""The routes of `explore --edit`, and the check that keeps other sites and other hosts from calling them."""

import ipaddress
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from fastapi import APIRouter, Depends, HTTPException, Request

from photogist.edits.records import PHOTO_ACTIONS, Edit, PhotoAction, TopicAction
from photogist.errors import UsageError
from photogist.explorer.build_watcher import Service
from photogist.explorer.schemas import EditDetails, EditRequest, PendingTopic, UndoRequest
from photogist.explorer.service import ExplorerService
from photogist.lake import editing
from photogist.lake.pending_topics import list_pending_topics


def check_request_origin(request: Request) -> None:
    """Reject a request that comes through a proxy or from another host or origin, or that a form could have sent.

    A browser lets another origin send JSON only after a preflight request, which this server never grants. The
    application has already checked `Host`. A client that is not a browser sends neither of the origin headers.
    """
    headers, own_origin = request.headers, f"http://{request.headers['host']}"
    is_proxied = any(name in headers for name in ("forwarded", "x-forwarded-for", "x-forwarded-host"))
    if is_proxied or not (request.client and ipaddress.ip_address(request.client.host).is_loopback):
        raise HTTPException(403, "Editing is allowed only on the machine that runs the server, without a proxy.")
    is_same_site = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    if not is_same_site or headers.get("origin", own_origin) != own_origin:
        raise HTTPException(403, "Editing is allowed only from the explorer's own page.")
    if request.method == "POST" and headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "The Content-Type must be application/json.")


router = APIRouter(prefix="/api", dependencies=[Depends(check_request_origin)])


@router.get("/edits")
def list_edits(service: Service) -> list[EditDetails]:
    """Return the stored edits, newest first. `photo_id` is null for a photo that was withdrawn."""
    return _convert_edits(service, editing.list_edits(service.lake)[::-1])


@router.post("/edits")
def create_edit(service: Service, edit: EditRequest) -> EditDetails:
    """Store `edit` in the lake, and return it."""
    lake, topic_id = service.lake, edit.topic_id
    if edit.action not in PHOTO_ACTIONS:
        if topic_id is None or edit.photo_id is not None:
            raise HTTPException(422, f"`{edit.action}` needs topic_id, and takes no photo_id.")
        with _translate_edit_errors():
            edits = editing.edit_topics(lake, cast("TopicAction", edit.action), topic_id, edit.value)
    else:
        if edit.photo_id is None or edit.value is not None:
            raise HTTPException(422, f"`{edit.action}` needs photo_id, and takes no value.")
        action, photo_id = cast("PhotoAction", edit.action), service.cache.id_mapper.to_photo_id(edit.photo_id)
        with _translate_edit_errors(photo_id, edit.photo_id):
            edits = editing.edit_photos(lake, action, photo_id, topic_id, all_topics=topic_id is None)
    return _convert_edits(service, edits)[0]


@router.post("/undo")
def undo_edit(service: Service, edit: UndoRequest) -> EditDetails:
    """Delete an edit from the lake, and return it."""
    with _translate_edit_errors():
        edits = editing.undo_edits(service.lake, edit.edit_id)
    return _convert_edits(service, edits)[0]


@router.get("/pending")
def list_unapproved_topics(service: Service) -> list[PendingTopic]:
    """Return the topics that the build withheld and that no edit has approved or hidden since, largest first."""
    corrections, to_public_id = service.lake.get_corrections(), service.cache.id_mapper.to_public_id
    decided_ids = corrections.approved.union(corrections.hidden, corrections.promoted)
    excluded_ids = service.lake.get_excluded_ids(None)
    return [
        PendingTopic(
            topic["topic_id"],
            topic["label"],
            topic["photo_count"],
            [to_public_id(photo["photo_id"]) for photo in topic["photos"] if photo["photo_id"] not in excluded_ids],
        )
        for topic in list_pending_topics(service.lake)
        if topic["topic_id"] not in decided_ids
    ]


@contextmanager
def _translate_edit_errors(photo_id: str = "", public_id: str = "") -> Iterator[None]:
    """Turn a rejected edit into status 422, with `public_id` in place of `photo_id` in the message."""
    try:
        yield
    except UsageError as error:
        raise HTTPException(422, str(error).replace(repr(photo_id), repr(public_id))) from None


def _convert_edits(service: ExplorerService, edits: Sequence[Edit]) -> list[EditDetails]:
    """Add the labels of the topics, hidden ones included. A topic that the build lacks is labeled with its id."""
    labels: dict[str | None, str] = {
        row["topic_id"]: row["label"] for row in service.lake.rows("topics", ["topic_id", "label"])
    }
    return [
        EditDetails(
            edit.edit_id,
            edit.created_at,
            edit.action,
            edit.topic_id,
            photo_id=edit.photo_id and service.cache.id_mapper.to_public_id(edit.photo_id),
            value=edit.value,
            topic_label=labels.get(edit.topic_id, edit.topic_id),
            target_label=labels.get(edit.value, edit.value) if edit.action == "merge" else None,
        )
        for edit in edits
    ]
