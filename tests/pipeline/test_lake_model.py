import pytest

from photogist.spark.conf import SMALL_BUILD_CONF, override_conf
from tools.harness.lake_model import LakeModel

# One step of each kind. `python -m benchmarks.lake_model` runs long random sequences.
STEPS = (
    "make private", "delete", "killed build", "change", "add", "build", "rollback", "killed forget", "make public",
    "rename forgotten", "build",
)  # fmt: skip


@pytest.mark.slow
def test_lake_matches_the_model_after_each_step(spark, tmp_path):
    with override_conf(spark, SMALL_BUILD_CONF):  # Only for speed, in the steps that run as a large build.
        model = LakeModel(spark, tmp_path, seed=0)
        for name in STEPS:
            model.run_step(name)
    assert model.outcome_counts["runs killed"] > 0
