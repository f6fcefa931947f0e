"""What files and settings call each response model."""

import re

from ogive._core.errors import suggestion
from ogive.irt.families import CODES

MODEL_NAMES = {name: name for name in CODES} | {
    name: model
    for model, names in {
        "logistic": "1pl 2pl 3pl 3plu 4pl rasch",
        "graded": "gr grm",
        "partial_credit": "pc pcm gpc gpcm",
        "nominal": "nrm",
    }.items()
    for name in names.split()
}
#: The names that say an item's slope is 1, where the file gives none.
WITHOUT_SLOPES = ("rasch", "1pl", "pc", "pcm")

#: Other programs' models whose parameters have the same headers as one of ours, or nearly its name.
OTHER_MODELS = re.compile(
    r"ideal|sequential|tutz|g?rsm|grsmirt|gpcmirt|mgrm|ggum|5pl|[cu]ll|lca|monopoly|(mono)?spline"
    r"|pc\dpl|\dplu?nrm"
)


def model_name(text: str) -> str:
    return text.lower().replace(" ", "_").replace("-", "_")


def unknown_model(name: str) -> str:
    """Why a name is refused. No other is suggested for a real model: it would give wrong scores."""
    if OTHER_MODELS.fullmatch(name):
        return (
            f"{name!r} cannot be read: its parameters mean something else in each of Ogive's "
            "models. Leave such items out, or calibrate them again."
        )
    return f"{name!r} is unknown.{suggestion(name, MODEL_NAMES)}"
