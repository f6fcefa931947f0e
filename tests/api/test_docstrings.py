"""The public API explains itself: docstrings, real signatures, and types that can be imported."""

import inspect
import re
from typing import get_args, get_type_hints

import pytest

import ogive
from ogive.reports import plots
from tests.api.public import documented_methods

EXPORTED = {name: getattr(ogive, name) for name in ogive.__all__}
FUNCTIONS = {
    **{name: thing for name, thing in EXPORTED.items() if not inspect.isclass(thing)},
    **{f"plots.{name}": getattr(plots, name) for name in plots.__all__},
    **{f"{owner.__name__}.{name}": getattr(owner, name) for owner, name in documented_methods()},
}
CLASSES = {name: thing for name, thing in EXPORTED.items() if inspect.isclass(thing)}


def sections_of(thing):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def undescribed(thing):
    """The parameters of its signature that its docstring leaves out, or that are not real ones."""
    headings = re.findall(r"^(\S[^:\n]*)", sections_of(thing).get("Parameters", ""), re.M)
    described = set(re.findall(r"\w+", " ".join(headings)))
    return [
        str(parameter)
        for name, parameter in inspect.signature(thing).parameters.items()
        if name != "self" and (name not in described or parameter.kind is parameter.VAR_KEYWORD)
    ]


def classes_in(annotation):
    if inspect.isclass(annotation) and annotation.__module__.startswith("ogive."):
        yield annotation
    for part in get_args(annotation):
        yield from classes_in(part)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_its_result_and_an_example(name):
    function = FUNCTIONS[name]
    sections, original = sections_of(function), inspect.unwrap(function)
    assert undescribed(function) == []
    assert ">>>" in sections.get("Examples", "")
    result = get_type_hints(original, localns=EXPORTED)["return"]
    assert result is type(None) or sections.keys() & {"Returns", "Yields"}
    assert [kind for kind in classes_in(result) if kind not in CLASSES.values()] == []


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_how_it_is_made_or_what_it_holds_and_an_example(name):
    sections = sections_of(CLASSES[name])
    assert ">>>" in sections.get("Examples", "")
    if "Parameters" in sections:
        assert undescribed(CLASSES[name]) == []
