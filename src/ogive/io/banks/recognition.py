"""Finding a bank's header, and deciding from the whole of it which layout the bank is in."""

import re
from difflib import get_close_matches

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive._core.text import listing
from ogive.io.banks.layouts import LAYOUTS, named_layouts
from ogive.io.banks.layouts.layout import Layout, PriorTable
from ogive.io.banks.layouts.native import OGIVE
from ogive.io.banks.models import MODEL_NAMES
from ogive.io.tables import cells
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table, counts_up
from ogive.irt.coding import BLANKS, normalized_code

#: Headers of the items' ids, of names that may serve as ids, and of their models, best first.
ID_HEADERS = ("id", "item_id", "itemid", "item id", "item.id")
NAME_HEADERS = ("item", "item_name", "label", "name")
MODEL_HEADERS = ("model", "item_model", "itemtype")

_QUESTION_COLUMN = re.compile(r"text|key|(option|match)[ _.]?\d+")
_SYMBOL = re.compile(
    r"[abcdgu]([^a-z].*)?|(irt|par|param|parameter|item)[ _.-]?[abcdgu]\d*|[abcd]par(am)?\d*"
    r"|(ak|cb|par|parameter)[ _.]?\d+"
)
_WORD = re.compile(
    r"(guess|slope|disc|diff|slip|thresh|intercept|lower|upper|asymptote|loading|easiness|pseudo).*"
    r"|(alpha|beta|gamma|delta|lambda|tau|step|location|scaling)j?([^a-z].*)?|weight[ _.]?\d+|bj"
)
_LTM_WORD = re.compile(r"dscrmn|dffclt|gussng|extrmt|catgr")
_SPELT_OUT = ("lower", "upper", "intercept", "model")
_RENAMINGS = {
    r"([ab]\d*|intercept\d*|lower|upper)[ _.](se|sd|err\w*|std\w*)": r"se_\1",
    r"(b|intercept|weight)[ _.](\d+)": r"\1\2",
    r"(thresh\w*?|step)[ _.]?(\d+)": r"b\2",
    r"c|g|guess.*|gussng": "lower",
    r"u": "upper",
    r"slope|disc.*|dscrmn": "a",
    r"diff.*|dffclt|location": "b",
}
#: Programs use the same words for different things, so advice to rename says what is meant.
_MEANINGS = {
    "a": "the slope in a·(θ − b)",
    "b": "on the scale of ability, as in a·(θ − b)",
    "intercept": "added to a·θ",
    "weight": "a nominal category's multiplier of a·θ",
    "lower": "the chance of a right answer at the lowest ability",
    "upper": "the chance of a right answer at the highest ability",
    "model": "the item's model",
    "se": "a standard error",
}
_OWN_NAMES = "P = lower + (upper − lower) / (1 + e^−z), where z = a·(θ − b) or a·θ + intercept."


def is_bank_header(cell: str) -> bool:
    header = cell.lower()
    # Or else a question whose options are a, b, c would look more like the header.
    if _QUESTION_COLUMN.fullmatch(header) and not is_reopening():
        return True
    return header in (*ID_HEADERS, "item", *MODEL_HEADERS) or any(
        each.claim(header) for each in LAYOUTS
    )


def open_items(grid: CellGrid, layout: str | None, model: str | None) -> tuple[Table, PriorTable]:
    """The table of items under its header, and their population if the source gives one."""
    candidates = named_layouts(layout)
    for form in filter(None, (each.file_format for each in candidates)):
        if (layout and form.is_implied) or form.matches(grid):
            return form.open(grid)
    if layout is None and _is_matrix(grid) and _ends_with_categories(grid):
        raise InputError(
            f"{grid.name} has no header, and its last column could be each item's number of "
            'categories. If it is, set layout = "firestar". If it is a parameter, set layout to '
            '"catr-grm" (a, then thresholds) or "catr-gpcm" (a, then steps).'
        )
    is_polytomous = MODEL_NAMES.get(model or "") in ("graded", "partial_credit", "nominal")
    if not (_is_matrix(grid) and (layout or grid.is_array or is_polytomous)):
        return Table.under_header(grid, is_bank_header), None
    candidates = named_layouts(layout or "catr")
    chosen = next((each for each in candidates if model in each.matrix_models), candidates[0])
    width = max(map(len, grid.head), default=0)
    if (header := chosen.matrix_header(width)) and (chosen.model or not is_polytomous):
        return Table(grid, header, 0), None
    raise InputError(
        f"{grid.name} has {width} columns and no header. Name the columns, or set layout to what "
        'they hold: "catr" (a, b, c, d), "mirt" (slopes, then d, g, u), "catr-grm" (a, then '
        'thresholds), "catr-gpcm" (a, then steps) or "catr-pcm" (steps alone).'
    )


def _is_matrix(grid: CellGrid) -> bool:
    if grid.names is not None:
        return counts_up(grid.names)
    first = next((row for row in grid.head if any(row)), [])
    return all(cells.is_number(cell) or cell.lower() in BLANKS for cell in first)


def _ends_with_categories(grid: CellGrid) -> bool:
    """Whether each row is a slope, thresholds, any zeros to pad them, and their count plus 1."""
    for row in filter(any, grid.head):
        *others, last = [word for word in map(normalized_code, row) if word not in BLANKS] or [""]
        if not (last.isdecimal() and 2 <= int(last) <= len(others)) or {*others[int(last) :]} - {
            "0"
        }:
            return False
    return True


def id_column(table: Table) -> str | None:
    """Row names give way to a column of names only where they merely count the rows."""
    headers = table.lower_case()
    row_names = [name for name in table.row_names() if not counts_up(table.sample(name))]
    ids, names = (
        [headers[h] for h in usual if h in headers] for usual in (ID_HEADERS, NAME_HEADERS)
    )
    return next(iter(ids + row_names + names + table.row_names()), None)


def recognise(table: Table, name: str | None) -> Layout:
    """The layout that claims every parameter in the header. Naming one settles a doubt."""
    headers = table.lower_case()
    parameters = parameter_headers(table)
    candidates = named_layouts(name)
    unclaimed = {each.name: [h for h in parameters if not each.claim(h)] for each in candidates}
    fitting = [each for each in candidates if not unclaimed[each.name]]
    if not parameters and not {*MODEL_HEADERS, "text"} & set(headers):
        raise InputError(
            f"{table.name}: no column holds item parameters; the header is "
            f"{listing(table.columns)}. A bank needs a header such as id, a, b. "
            'For a bare matrix, set layout: "catr" if it holds a, b, c, d.'
        )
    if complete := [each for each in fitting if not each.lacks(headers)]:
        return complete[0]
    if fitting and name:
        return fitting[0]
    if fitting:
        choices = " or ".join(f'"{each.name}" ({each.meaning})' for each in fitting)
        raise InputError(
            f"{table.name}: the columns {listing(parameters)} do not settle the layout. "
            f"Add those that are missing, or set layout to {choices}. "
            f"If they mean something else, rename them: {_OWN_NAMES}"
        )
    nearest = min(candidates, key=lambda each: len(unclaimed[each.name]))
    stray = unclaimed[nearest.name][0]
    where = f"the {nearest.name} layout" + ("" if name else ", which is the nearest")
    raise InputError(
        f"{table.name}: column {headers[stray]!r} looks like a parameter, but has no place beside "
        f"the others in {where}. {_advice(stray, nearest, parameters)}"
    )


def has_only_questions(table: Table) -> bool:
    """Whether its items have wording, and no parameters yet."""
    return "text" in table.lower_case() and not parameter_headers(table)


def parameter_headers(table: Table) -> list[str]:
    """The columns that look like parameters or that a layout would take for them, in lower case."""
    headers = table.lower_case()
    complete = [each for each in LAYOUTS if not each.lacks(headers) and not is_reopening()]
    return [
        header
        for header, name in headers.items()
        if _is_parameter(header, table.sample(name), any(each.claim(header) for each in complete))
    ]


def _is_parameter(header: str, sample: list[str], is_claimed: bool) -> bool:
    if header in MODEL_HEADERS or header.startswith("se_"):
        return False
    if _SYMBOL.fullmatch(header) or OGIVE.claim(header):
        return True
    misspelt = get_close_matches(header.rstrip("0123456789"), _SPELT_OUT, 1, 0.8)
    if misspelt == ["model"]:
        return any(re.fullmatch(r"\dpl|graded|partial.credit|trial", s.lower()) for s in sample)
    # A word may also head an ordinary attribute, as `discipline` or an easy/hard `difficulty`.
    has_numbers = any(re.match(cells.NUMBER, cell) for cell in sample)
    is_ltms = _LTM_WORD.match(header) and not is_reopening()
    return has_numbers and bool(is_claimed or misspelt or is_ltms or _WORD.fullmatch(header))


def _advice(header: str, layout: Layout, parameters: list[str]) -> str:
    if header == "d" or header.startswith("scaling"):
        return (
            "If it is the scaling constant, delete it and give the setting D. "
            f"Otherwise use Ogive's headers throughout: {_OWN_NAMES}"
        )
    renamings = (m.expand(to) for p, to in _RENAMINGS.items() if (m := re.fullmatch(p, header)))
    better = next(renamings, None) or next(iter(get_close_matches(header, _SPELT_OUT, 1)), None)
    if better and better not in parameters and (layout is OGIVE or better.startswith("se_")):
        return f"Rename it {better} if it is {_MEANINGS[re.split(r'[_0-9]', better)[0]]}."
    return (
        f"If the items' probabilities depend on it, use Ogive's headers throughout: {_OWN_NAMES} "
        f"Only if they do not, keep it as an attribute called, say, note_{header}."
    )
