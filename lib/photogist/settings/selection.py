"""Settings of scoring and selection."""

from typing import Annotated, Literal

from msgspec import Meta

from photogist.settings.base import Section

Strategy = Literal["combined", "sampling", "multi_criteria"]


class AttractivenessSettings(Section, frozen=True):
    signal: Annotated[
        Literal["auto", "faves", "rating", "views", "awards", "none"],
        Meta(description="Engagement signal that labels positive photos. `auto` uses the first that the corpus has."),
    ] = "auto"
    examples: Annotated[
        int,
        Meta(ge=1, le=2000, description="Maximum training photos per class for a topic; 10 times that for the corpus."),
    ] = 500
    prior: Annotated[str | None, Meta(description="File of coefficients that replaces the built-in appeal prior.")] = (
        None
    )


class SemanticSettings(Section, frozen=True):
    ontology: Annotated[
        str | None, Meta(description="SKOS file of the domain's concepts. Default: derived from the tags.")
    ] = None
    examples: Annotated[int, Meta(ge=1, description="Minimum tagged images needed to train a concept.")] = 3


class SelectionSettings(Section, frozen=True):
    strategy: Annotated[
        Strategy, Meta(description="`sampling` and `multi_criteria` are the two papers' methods; `combined` uses both.")
    ] = "combined"
    budget: Annotated[int, Meta(ge=1, le=2000, description="Maximum picks per topic in a build.")] = 200
    owner_share: Annotated[
        float,
        Meta(
            gt=0, le=1, description="Maximum fraction of any prefix of the picks per owner, while others have photos."
        ),
    ] = 0.2
    pin: Annotated[tuple[str, ...], Meta(description="Ids or paths of photos to rank first in all their topics.")] = ()
    ban: Annotated[
        tuple[str, ...],
        Meta(
            description="Ids or paths of photos that are never picked or shown as similar, nor their near-duplicates."
        ),
    ] = ()
    candidates: Annotated[
        int,
        Meta(ge=10, description="Approximate maximum photos per topic: a stable sample, plus those of highest signal."),
    ] = 100_000
    shortlist: Annotated[
        int,
        Meta(ge=16, le=8192, description="Candidates compared pairwise; raised to at least twice the picks."),
    ] = 2048

    def __post_init__(self) -> None:
        if conflicting_ids := sorted(set(self.pin) & set(self.ban)):
            raise ValueError(f"{conflicting_ids[0]} is in both selection.pin and selection.ban. Remove it from one")
