"""From what a source's rules give each answer to the bank's columns that give the same.

Sources state their scoring as small programs. These are run, and never matched by their looks.
"""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import combinations, groupby, islice, pairwise, permutations, product
from math import ceil, floor

from ogive._core.errors import InputError
from ogive.content.questions import parse_question
from ogive.content.row import OR, QuestionRow

#: Some of a bank's columns for one question.
Cells = dict[str, str]
#: Options by their numbers from 1, as a question of each kind reads them.
Picks = tuple[int, ...]

#: Rules are run on every answer to a question that has no more than these.
MAX_ANSWERS = 1100
MAX_ACCEPTED = 200

_NO_CREDIT = "no answer earns more than any other, so it has no key."
_EXACT = Context(prec=150)


def written(value: Fraction) -> str:
    """Exactly: as a decimal where there is one."""
    decimal = _EXACT.divide(Decimal(value.numerator), Decimal(value.denominator))
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)


def joined(values: Iterable[Fraction | int]) -> str:
    return OR.join(written(Fraction(value)) for value in values)


def escaped(text: str) -> str:
    """An accepted answer, in which no character is special."""
    return text.replace("\\", r"\\").replace(OR, rf"\{OR}").replace("*", r"\*")


def choice_cells(credit: Sequence[Fraction]) -> Cells:
    if len(set(credit)) < 2:
        raise InputError(_NO_CREDIT)
    if len(set(credit)) > 2 or min(credit):
        return {"kind": "choice", "credit": joined(credit)}
    return {"kind": "choice", "key": joined(n for n, own in enumerate(credit, 1) if own)}


def entry_cells(kind: str, accepted: Sequence[tuple[str, Fraction]], **each: list[str]) -> Cells:
    """The first accepted answer that fits counts. `each` holds columns with an entry for each."""
    count = max((at + 1 for at, (_, credit) in enumerate(accepted) if credit), default=0)
    if not count:
        raise InputError(_NO_CREDIT)
    answers, credit = zip(*accepted[:count], strict=True)
    cells = {"kind": kind, "key": OR.join(answers)}
    cells |= {"credit": joined(credit)} if len(set(credit)) > 1 or credit[0] < 0 else {}
    for name, entries in each.items():
        cells[name] = entries[0] if len(set(entries[:count])) == 1 else OR.join(entries[:count])
    return cells


def text_cells(score: Callable[[str], Fraction], texts: Iterable[str]) -> tuple[Cells, Fraction]:
    """For rules that compare an answer with these texts. With the top score."""
    known = dict.fromkeys(filter(str.strip, texts))
    _check_count(len(known))
    otherwise = score("\0")
    exact: dict[str, Fraction] = {}
    loose: dict[str, tuple[str, Fraction]] = {}
    for text in known:
        spellings = (text[:at] + text[at].swapcase() + text[at + 1 :] for at in range(len(text)))
        other = next((s for s in (*spellings, text.swapcase()) if s not in known), None)
        credit = otherwise if other is None and text != text.swapcase() else score(other or text)
        if score(text) != credit:
            exact[text] = score(text)
        if credit != otherwise:
            loose.setdefault(text.lower(), (text, credit))
    accepted = [(escaped(text), credit) for text, credit in (*exact.items(), *loose.values())]
    cases = ["yes"] * len(exact) + ["no"] * (len(loose) + 1)
    accepted.append(("*", otherwise))
    cells = entry_cells("text", accepted, case_sensitive=cases)
    return cells | {"wildcards": "yes" * bool(otherwise)}, max(credit for _, credit in accepted)


def number_cells(
    score: Callable[[Fraction], Fraction], bounds: Collection[Fraction], whole: bool = False
) -> tuple[Cells, Fraction]:
    """For a score that changes only at `bounds`, which scoring may add to. With the top score."""
    scores: list[Fraction] = []
    edges: list[Fraction] = []
    while not scores or len(edges) < len(bounds):
        edges = sorted(bounds)
        _check_count(len(edges))
        # In turn: the stretch below an edge, and the edge itself.
        ends = [edges[0] - 2, *edges, edges[-1] + 2] if edges else [Fraction(0)] * 2
        scores = [score(x) for low, high in pairwise(ends) for x in ((low + high) / 2, high)][:-1]
    accepted = []
    for credit, run in groupby(range(len(scores)), scores.__getitem__):
        first, last = (pieces := list(run))[0], pieces[-1]
        low = edges[(first - 1) // 2] if first else None
        high = edges[last // 2] if last < len(scores) - 1 else None
        answers = _range(low, high, first % 2 == 0, last % 2 == 0, whole) if credit else []
        accepted += [(answer, credit) for answer in answers]
    return entry_cells("number", accepted), max(scores)


def _range(
    low: Fraction | None, high: Fraction | None, low_is_open: bool, high_is_open: bool, whole: bool
) -> list[str]:
    if whole and low is not None and high is not None:
        first = floor(low) + 1 if low_is_open else ceil(low)
        stop = ceil(high) if high_is_open else floor(high) + 1
        _check_count(stop - first)
        return list(map(str, range(first, stop)))
    if low is not None and low == high:
        return [written(low)]
    start = "" if low is None else written(low) + "<" * low_is_open
    return [f"{start}..{'' if high is None else '<' * high_is_open + written(high)}"]


def _check_count(count: int) -> None:
    if count > MAX_ACCEPTED:
        raise InputError(f"it has more than {MAX_ACCEPTED} accepted answers, which is the limit.")


def possible_answers(kind: str, key: Picks, size: int, limit: int) -> tuple[list[Picks], bool]:
    """Answers to try, and whether they are all that there are. If not, most lie near the key.

    `size` counts the options, or the matches. `limit` is the bank's `max_choices`, or 0.
    """
    numbers, rng = range(1, size + 1), random.Random(0)
    every: Iterator[Picks]
    if kind == "multiple":
        every = (
            picks for count in numbers[: limit or None] for picks in combinations(numbers, count)
        )
    else:
        every = (
            permutations(numbers) if kind == "order" else product(range(size + 1), repeat=len(key))
        )
    answers = list(islice(every, MAX_ANSWERS + 1))
    if not (is_all := len(answers) <= MAX_ANSWERS):
        answers = [key, *(_changed(kind, key, size, rng) for _ in range(MAX_ANSWERS // 4))]

    def is_allowed(picks: Picks) -> bool:
        uses = max(map(picks.count, numbers)) if kind == "match" else len(picks)
        return any(picks) and (not limit or uses <= limit)

    return list(filter(is_allowed, answers)), is_all


def _changed(kind: str, key: Picks, size: int, rng: random.Random) -> Picks:
    picks = list(key)
    for _ in range(rng.choice([1, 1, 2, 3, size])):
        if kind == "multiple":
            picks = sorted(set(picks) ^ {rng.randint(1, size)})
        elif kind == "order":
            picks.insert(rng.randrange(size), picks.pop(rng.randrange(size)))
        else:
            picks[rng.randrange(len(picks))] = rng.randint(0, size)
    return tuple(picks)


def fitted_cells(
    fixed: Cells, size: int, scores: dict[Picks, Fraction], stated: Iterable[Cells] = ()
) -> tuple[Cells, Fraction]:
    """The first way of scoring that gives `scores`, times a constant. With the top score.

    `fixed` has the kind and any `max_choices`. `stated` are ways that the source itself suggests.
    """
    if len(set(scores.values())) < 2:
        raise InputError(_NO_CREDIT)
    key = max(scores, key=scores.__getitem__)
    kind, top = fixed["kind"], scores[key]
    named = ("all", "partial", "adjacent", "pairs") if kind == "order" else ("all", "partial")
    ways = [{"key": joined(key), "scoring": name} for name in named]
    ways[1:1] = stated
    if kind == "multiple":
        ways += _sums_of_credit(key, size, scores)
    options, matches = (len(key), size) if kind == "match" else (size, 0)
    shape = {f"option{n + 1}": "-" for n in range(options)}
    shape |= {f"match{n + 1}": "-" for n in range(matches)}
    for cells in ways:
        given = {name: cell for name, cell in (fixed | cells).items() if cell}
        try:
            question = parse_question(QuestionRow("", given | shape))
        except InputError:
            continue
        own_top = question.points(key)
        is_same = all(question.points(r) * top == own_top * s for r, s in scores.items())
        if is_same and own_top * top > 0:
            return given, top
    raise InputError(f"its partial credit is of a form that a question of kind {kind} cannot have.")


def _sums_of_credit(key: Picks, size: int, scores: dict[Picks, Fraction]) -> Iterator[Cells]:
    """Each option's credit is what it earns alone, or what it changes in the best answer."""
    bounds = {
        "min_credit": written(min(Fraction(0), *scores.values())),
        "max_credit": written(scores[key]),
    }
    numbers, none = range(1, size + 1), Fraction(0)
    yield {"credit": joined(scores.get((n,), none) for n in numbers)} | bounds
    changes = (scores.get(tuple(sorted({*key} ^ {n})), none) - scores[key] for n in numbers)
    yield {"credit": joined(-c if n in key else c for n, c in enumerate(changes, 1))} | bounds
