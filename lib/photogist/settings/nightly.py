"""Settings of incremental builds: model reuse, storage, retention and guards."""

from typing import Annotated

from msgspec import Meta

from photogist.settings.base import Section


class NightlySettings(Section, frozen=True):
    refit_share: Annotated[
        float,
        Meta(
            ge=0,
            le=1,
            description="Fraction of a topic's photos that must have changed since its models were fitted for them "
            "to be refitted. 0 refits them in every build.",
        ),
    ] = 0.2
    models_from: Annotated[
        str | None, Meta(description="Another lake, whose last build's models replace this lake's.")
    ] = None
    store_vectors: Annotated[
        bool, Meta(description="Fill `candidates.vector`, which takes about 400 bytes per topic and photo.")
    ] = False
    keep_builds: Annotated[
        int,
        Meta(ge=2, le=1000, description="Builds to retain, including the new one. Readers may still use the previous."),
    ] = 7
    max_topic_change: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        Meta(description="Stop if the topics added or removed exceed this fraction of the last build's topics."),
    ] = None
    max_cover_change: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="Stop if more than this fraction of the remaining topics get another cover."),
    ] = None
    accept_changes: Annotated[
        bool, Meta(description="Publish despite `max_topic_change` and `max_cover_change`, like `--accept-changes`.")
    ] = False
