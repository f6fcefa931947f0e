"""Optional parts of Ogive, and what to say when one is not installed."""

from importlib.util import find_spec

from ogive._core.errors import InputError

_MODULES = {
    "report": ("jinja2", "matplotlib"),
    "dask": ("dask", "distributed"),
    "lm-eval": ("lm_eval",),
}


def installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def advice(extra: str, purpose: str) -> str:
    return f'{purpose} needs the {extra} extra. In Ogive\'s checkout, run: pip install ".[{extra}]"'


def require(extra: str, purpose: str) -> None:
    if not installed(extra):
        raise InputError(advice(extra, purpose))
