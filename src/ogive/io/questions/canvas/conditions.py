"""An item's `resprocessing`: conditions on the answer, and the score that each sets or adds."""

import operator
from collections.abc import Callable
from fractions import Fraction

from ogive._core.errors import InputError
from ogive.io.questions.trees import Element, is_true, number, text_of

MAX_TESTS = 1000

#: A typed number or text, the identifier of the chosen option in a tuple, or a set of several.
Given = Fraction | str | tuple[str] | frozenset[str]

_COMPARISONS: dict[str, Callable[[Fraction, Fraction], bool]] = {
    "varequal": operator.eq,
    "varlt": operator.lt,
    "varlte": operator.le,
    "vargt": operator.gt,
    "vargte": operator.ge,
}
_ACTIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "set": lambda _, value: value,
    "add": operator.add,
    "subtract": operator.sub,
}


class Conditions:
    """Those that bear on the score. The others only choose feedback."""

    def __init__(self, item: Element) -> None:
        settings = item.findall("resprocessing/respcondition/setvar")
        names = [each.get("varname", "SCORE") for each in settings]
        name = next((each for each in ("SCORE", "que_score", *names) if each in names), None)
        self._rules = []
        for setting in (each for each in settings if each.get("varname", "SCORE") == name):
            action, condition = setting.get("action", "Set").lower(), setting.getparent()
            if action not in _ACTIONS or (tests := condition.find("conditionvar")) is None:
                raise InputError(f"its scoring uses {action}, or lacks a condition.")
            # Canvas means each right pair to add its share, though it does not say to continue.
            goes_on = is_true(condition.get("continue", str(action != "set")))
            self._rules.append((tests, _ACTIONS[action], number(text_of(setting)), goes_on))
        #: The conditions under which the score rises, each with how much.
        self.rewards = [(tests, v) for tests, act, v, _ in self._rules if act(Fraction(0), v) > 0]
        if not self.rewards:
            raise InputError("no answer to it earns a score. It may be an essay or a survey.")
        self.penalises = any(act(Fraction(0), value) < 0 for _, act, value, _ in self._rules)
        self._tests = [each for tests, *_ in self._rules for each in tests.iterdescendants()]
        for test in self._tests:
            if test.tag not in (*_COMPARISONS, "and", "or", "not", "other", "unanswered"):
                raise InputError(f"its scoring uses {test.tag}, which cannot be followed.")
        if len(self._tests) > MAX_TESTS:
            raise InputError(f"its scoring has more than {MAX_TESTS:,} tests, which is the limit.")
        declared = (e for e in item.iter("decvar") if e.get("varname", "SCORE") == name)
        self._limits: dict[str, str] = next((each.attrib for each in declared), {})

    def values(self) -> list[str]:
        """Whatever an answer is compared with."""
        return [text_of(test) for test in self._tests if test.tag in _COMPARISONS]

    def score(self, given: Given) -> Fraction:
        total, has_matched = Fraction(0), False
        for tests, action, value, goes_on in self._rules:
            if self._holds(tests, given, has_matched):
                total, has_matched = action(total, value), True
                if not goes_on:
                    break
        total = (
            max(total, number(self._limits["minvalue"])) if "minvalue" in self._limits else total
        )
        return min(total, number(self._limits["maxvalue"])) if "maxvalue" in self._limits else total

    def _holds(self, test: Element, given: Given, has_matched: bool) -> bool:
        if test.tag in _COMPARISONS:
            return _compares(test, given)
        if test.tag in ("other", "unanswered"):
            return test.tag == "other" and not has_matched
        results = [self._holds(part, given, has_matched) for part in test]
        # Side by side, tests must all hold; but one answer can only equal one of several values.
        is_single = not isinstance(given, frozenset)
        are_alternatives = test.tag != "and" and is_single and {e.tag for e in test} == {"varequal"}
        holds = any(results) if test.tag == "or" or are_alternatives else all(results)
        return not holds if test.tag == "not" else holds


def _compares(test: Element, given: Given) -> bool:
    value = text_of(test)
    if isinstance(given, Fraction):
        return _COMPARISONS[test.tag](given, number(value))
    if test.tag != "varequal":
        raise InputError(f"its scoring uses {test.tag} on an answer that is not a number.")
    if not isinstance(given, str):
        return value in given
    return given == value if is_true(test.get("case")) else given.lower() == value.lower()


def required(tests: Element) -> list[tuple[str, str]]:
    """The response and the option of each `varequal` that a condition does not negate."""
    wanted = (e for e in tests.iter("varequal") if next(e.iterancestors("not"), None) is None)
    return [(each.get("respident", ""), text_of(each)) for each in wanted]
