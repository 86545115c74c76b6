"""Fit the appeal prior of each encoder to reference summaries of several albums, and print it as JSON.

python tools/fit_prior.py photos.csv summaries.csv album "Who made the picks" > lib/photogist/scoring/prior.json
"""

import sys
from typing import get_args

import msgspec

from photogist.evaluation.datasets import load_evaluation_sets
from photogist.scoring.prior import fit_prior
from photogist.settings import Settings
from photogist.settings.features import Encoder, FeatureSettings

if __name__ == "__main__":
    source, references_path, group_column, credit = sys.argv[1:]
    coefficients: dict[str, list[float]] = {}
    for encoder in get_args(Encoder):
        settings = Settings(features=FeatureSettings(encoder=encoder))
        datasets = load_evaluation_sets(source, settings, references_path, group=group_column)
        prior = fit_prior([dataset.album for dataset in datasets], credit)
        coefficients = prior.coefficients | coefficients
    print(msgspec.json.encode(msgspec.structs.replace(prior, coefficients=coefficients)).decode())
