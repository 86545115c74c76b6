"""docs/api.md against the real signatures and fields."""

import dataclasses
import inspect
import re
from annotationlib import Format

import pytest

import photogist
from photogist.evaluation.evaluate import Evaluation, Score
from photogist.lake.builds import Build
from photogist.lake.reader import Lake
from photogist.local.summarize import Summary
from photogist.sources import read_picture
from tests.docs.pages import PAGES

API_PAGE = PAGES["api.md"].read_text()
RESULT_CLASSES = {"Build": Build, "Evaluation": Evaluation, "Lake": Lake, "Score": Score, "Summary": Summary}


def format_signature(function):
    """Return the signature of `function` without `self` and annotations, and with `...` for a callable default."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function, annotation_format=Format.STRING).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(parameters)))


@pytest.mark.parametrize("name", photogist.__all__)
def test_public_name_is_documented_with_its_signature(name):
    member = getattr(photogist, name)
    expected = name if inspect.isclass(member) else name + format_signature(member)
    assert f"`{expected}`" in API_PAGE


def test_read_picture_is_documented_with_its_signature():
    assert f"`sources.read_picture{format_signature(read_picture)}`" in API_PAGE


@pytest.mark.parametrize(
    ("class_name", "method_name", "signature"), re.findall(r"`([A-Z]\w+)\.(\w+)(\(.*?\))`", API_PAGE)
)
def test_documented_method_has_its_real_signature(class_name, method_name, signature):
    assert signature == format_signature(getattr(RESULT_CLASSES[class_name], method_name))


@pytest.mark.parametrize("class_name", ["Build", "Evaluation", "Score", "Summary"])
def test_result_fields_are_documented(class_name):
    (section,) = re.findall(rf"^## {class_name}\n(.*?)(?=^## |\Z)", API_PAGE, re.MULTILINE | re.DOTALL)
    field_names = {field.name for field in dataclasses.fields(RESULT_CLASSES[class_name])}
    assert field_names <= set(re.findall(r"`(\w+)`", section))
