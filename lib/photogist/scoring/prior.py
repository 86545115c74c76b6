"""The appeal prior: a pretrained attractiveness model for corpora that have no engagement signal."""

import hashlib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.errors import UsageError
from photogist.features.encoding import TRAITS
from photogist.features.feature_set import CLASSIC_SPACE, FeatureSet
from photogist.numerics.vectors import standardize_scores
from photogist.scoring.attractiveness import AttractivenessModel, build_design_matrix
from photogist.text.ridge import fit_ridge
from photogist.text.space import load_text_space

RIDGE_ALPHA = 15.0
PROMPT_WEIGHT = 0.35  # The standard deviation of the appeal direction's scores, where that of the targets is 1.

Album = tuple[FeatureSet, IntArray]  # The photos, and the number of reference summaries that contain each.


class Prior(msgspec.Struct, frozen=True):
    """The JSON file format of `attractiveness.prior`. Its encoding is also hashed into `models.basis`."""

    credit: str = msgspec.field(name="credit")
    # The hash of one photo id per training album, so that `evaluate` never scores the prior on its training data.
    fitted_on: list[str] = msgspec.field(name="fitted_on")
    coefficients: dict[str, list[float]] = msgspec.field(name="coefficients")  # Keyed by feature space.

    def get_model(self, photos: FeatureSet) -> AttractivenessModel:
        """Return the model for `photos.space`. In a space that the prior lacks, only the traits have coefficients."""
        zeros = [0.0] * (photos.embedding.shape[1] + photos.appearance.shape[1])
        return AttractivenessModel(self.coefficients.get(photos.space, zeros + self.coefficients[CLASSIC_SPACE]))

    def is_trained_on(self, photos: FeatureSet) -> bool:
        return not set(self.fitted_on).isdisjoint(map(_hash_photo_id, photos.photo_ids))


def load_prior(path: str | None) -> Prior:
    """Load the prior at `path`, or the built-in one if `path` is None. Raise `UsageError` if the file is invalid."""
    file = Path(path) if path else resources.files("photogist.scoring") / "prior.json"
    hint = "Pass a file written by tools/fit_prior.py."
    try:
        prior = msgspec.json.decode(file.read_bytes(), type=Prior)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"attractiveness.prior: cannot read {file} ({error}). {hint}") from None
    if len(prior.coefficients.get(CLASSIC_SPACE, ())) != len(TRAITS):
        raise UsageError(
            f"attractiveness.prior: {file} must have {len(TRAITS)} coefficients under {CLASSIC_SPACE!r}. {hint}"
        )
    return prior


def fit_prior(albums: Sequence[Album], credit: str = "") -> Prior:
    """Fit ridge regressions of √(pick count) within `albums`: one on their feature space, one on the traits alone.

    If the feature space has a text space, the regression only corrects its appeal direction. A few albums teach
    nothing about the subjects that they lack, and there the direction decides.
    """
    space = albums[0][0].space
    targets = np.concatenate([standardize_scores(np.sqrt(pick_counts)) for _, pick_counts in albums])
    inputs = _center_within_albums([build_design_matrix(photos) for photos, _ in albums])
    traits = _center_within_albums([photos.handcrafted["traits"].astype(float) for photos, _ in albums])
    offset = np.zeros(inputs.shape[1])
    if text_space := load_text_space(space):
        offset[: -len(TRAITS)] = PROMPT_WEIGHT * text_space.appeal_weights
    weights = offset + fit_ridge(inputs, targets - inputs @ offset, RIDGE_ALPHA)[0]
    coefficients = {
        space: weights.round(4).tolist(),
        CLASSIC_SPACE: fit_ridge(traits, targets, RIDGE_ALPHA / 10)[0].round(4).tolist(),
    }
    album_hashes = sorted(_hash_photo_id(photos.photo_ids[pick_counts.argmax()]) for photos, pick_counts in albums)
    return Prior(credit, album_hashes, coefficients)


def _center_within_albums(album_matrices: list[FloatArray]) -> FloatArray:
    return np.vstack([matrix - matrix.mean(axis=0) for matrix in album_matrices])


def _hash_photo_id(photo_id: str) -> str:
    """Hash the stem of `photo_id`, so that `123` from a table matches `album/123.jpg` from a directory."""
    return hashlib.sha256(Path(photo_id).stem.encode()).hexdigest()[:12]
