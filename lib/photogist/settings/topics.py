"""Settings of the topic network."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from photogist.errors import UsageError
from photogist.settings.base import Section

StopTagKind = Literal["machine tag", "date", "camera", "lens", "app", "award", "group", "opinion", "filler"]
Tags = tuple[str, ...]


class TopicSettings(Section, frozen=True):
    column: Annotated[str | None, Meta(description="Source column, such as a city, whose values are the topics.")] = (
        None
    )
    infer: Annotated[
        bool, Meta(description="Use pixels to name and assign photos that have no topic, and to refine tag topics.")
    ] = True
    voters: Annotated[
        Literal["auto", "owners", "photos"],
        Meta(description="Unit that counts once per tag. `auto` is `owners` if at least five have tagged a photo."),
    ] = "auto"
    min_votes: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Minimum votes for a topic. Default: from 2 to 10, by corpus size."),
    ] = None
    max_topics: Annotated[int, Meta(ge=1, le=10_000, description="Maximum topics, excluding second senses.")] = 4000
    links: Annotated[int, Meta(ge=1, le=100, description="Strongest associations that each topic links to.")] = 8
    semantic_weight: Annotated[
        float, Meta(ge=0, le=1, description="Weight of WordNet in an association. Co-occurrence has the remainder.")
    ] = 0.4
    translations: Annotated[
        bool | None,
        Meta(description="Merge `nacht` with `night`. Default: if the corpus is bilingual, or if the pixels agree."),
    ] = None
    drop_tags: Annotated[Tags, Meta(description="Tags to drop in addition to the built-in stop tags.")] = ()
    drop_patterns: Annotated[
        Tags, Meta(description="Regular expressions. A tag is dropped if one matches its whole key or spelling.")
    ] = ()
    keep_tags: Annotated[Tags, Meta(description="Tags to keep even if a stop tag or pattern matches.")] = ()
    keep_kinds: Annotated[
        tuple[StopTagKind, ...], Meta(description="Kinds of built-in stop tags to keep, such as `date`.")
    ] = ()
    merge: Annotated[
        dict[str, Tags], Meta(description='Tags whose topics are merged into that of another: `autumn = ["foliage"]`.')
    ] = {}
    split: Annotated[Tags, Meta(description="Tags that get a separate topic from their synonyms.")] = ()
    homonyms: Annotated[
        dict[str, Tags],
        Meta(description='A second topic for a tag, for photos with any of the listed tags: `jaguar = ["car"]`.'),
    ] = {}
    rename: Annotated[
        dict[str, str], Meta(description='Labels for topics, keyed by id or any tag: `bw = "Monochrome"`.')
    ] = {}
    ban: Annotated[Tags, Meta(description="Topics to hide with their tags, by id or any tag.")] = ()
    promote: Annotated[
        Tags, Meta(description="Tags that are topics whatever their votes, even stop tags. They are listed first.")
    ] = ()
    require_approval: Annotated[
        bool, Meta(description="Withhold each topic that the last build lacks until `photogist edit approve` names it.")
    ] = False

    def __post_init__(self) -> None:
        for pattern in self.drop_patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise UsageError(
                    f"Bad setting topics.drop_patterns: {pattern!r} is not a valid regex: {error}."
                ) from None
        for tag, context_tags in self.homonyms.items():
            if not context_tags:
                raise UsageError(f"Bad setting topics.homonyms.{tag} = []. List a tag that indicates its second sense.")
