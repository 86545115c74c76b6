"""Find the topics of a photo corpus, and select representative photos for each.

Public functions are imported on first use, so that reading a lake never imports Spark and `--help` imports only click.
"""

from typing import TYPE_CHECKING, Any

from photogist.errors import PhotogistError, UsageError

if TYPE_CHECKING:
    from photogist.evaluation.evaluate import evaluate
    from photogist.lake.builds import list_builds
    from photogist.lake.editing import edit_photos, edit_topics, list_edits, list_unreviewed_topics, undo_edits
    from photogist.lake.reader import open_lake
    from photogist.local.summarize import summarize
    from photogist.pipeline.build import build
    from photogist.pipeline.forget import forget
    from photogist.pipeline.rollback import rollback
    from photogist.reports.contact_sheet import topics_sheet
    from photogist.settings.loader import load_settings

__all__ = [
    "PhotogistError",
    "UsageError",
    "build",
    "edit_photos",
    "edit_topics",
    "evaluate",
    "forget",
    "list_builds",
    "list_edits",
    "list_unreviewed_topics",
    "load_settings",
    "open_lake",
    "rollback",
    "summarize",
    "topics_sheet",
    "undo_edits",
]


def __getattr__(name: str) -> Any:
    """Import and return the public function `name`."""
    function: Any
    match name:
        case "build":
            from photogist.pipeline.build import build as function
        case "edit_photos":
            from photogist.lake.editing import edit_photos as function
        case "edit_topics":
            from photogist.lake.editing import edit_topics as function
        case "evaluate":
            from photogist.evaluation.evaluate import evaluate as function
        case "forget":
            from photogist.pipeline.forget import forget as function
        case "list_builds":
            from photogist.lake.reader import list_builds as function
        case "list_edits":
            from photogist.lake.editing import list_edits as function
        case "list_unreviewed_topics":
            from photogist.lake.editing import list_unreviewed_topics as function
        case "load_settings":
            from photogist.settings.loader import load_settings as function
        case "open_lake":
            from photogist.lake.reader import open_lake as function
        case "rollback":
            from photogist.pipeline.rollback import rollback as function
        case "summarize":
            from photogist.local.summarize import summarize as function
        case "topics_sheet":
            from photogist.reports.contact_sheet import topics_sheet as function
        case "undo_edits":
            from photogist.lake.editing import undo_edits as function
        case _:
            raise AttributeError(f"module 'photogist' has no attribute {name!r}")
    return function
