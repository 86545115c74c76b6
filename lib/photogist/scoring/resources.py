"""The prior and ontology files, loaded before any other work so that an invalid file fails the run early."""

from dataclasses import dataclass

from photogist.scoring.ontology import Concept
from photogist.scoring.prior import Prior, load_prior
from photogist.settings import Settings


@dataclass(frozen=True)
class ScoringResources:
    """Field names are hashed into `models.basis`, so renaming one refits every model."""

    prior: Prior
    ontology: Concept | None


def load_scoring_resources(settings: Settings) -> ScoringResources:
    ontology = None
    if settings.semantics.ontology:
        from photogist.scoring.skos import read_skos  # rdflib is slow to import, and executors do not have it.

        ontology = read_skos(settings.semantics.ontology)
    return ScoringResources(load_prior(settings.attractiveness.prior), ontology)
