"""All settings and their defaults, in one frozen section per subject."""

from typing import Annotated

from msgspec import Meta

from photogist.settings.base import Section
from photogist.settings.features import FeatureSettings
from photogist.settings.nightly import NightlySettings
from photogist.settings.selection import AttractivenessSettings, SelectionSettings, SemanticSettings
from photogist.settings.source import SourceSettings
from photogist.settings.spark import SparkSettings
from photogist.settings.text import TextSettings
from photogist.settings.topics import TopicSettings


class Settings(Section, frozen=True):
    seed: Annotated[int, Meta(ge=0, description="Random seed, combined with the topic id.")] = 0
    source: SourceSettings = SourceSettings()
    features: FeatureSettings = FeatureSettings()
    text: TextSettings = TextSettings()
    topics: TopicSettings = TopicSettings()
    attractiveness: AttractivenessSettings = AttractivenessSettings()
    semantics: SemanticSettings = SemanticSettings()
    selection: SelectionSettings = SelectionSettings()
    nightly: NightlySettings = NightlySettings()
    spark: SparkSettings = SparkSettings()
