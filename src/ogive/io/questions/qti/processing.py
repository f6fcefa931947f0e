"""Running an item's response processing, to learn the SCORE that an answer earns."""

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache
from typing import Any

from ogive._core.errors import InputError
from ogive.io.questions.qti import operators
from ogive.io.questions.qti.operators import Entered, Multiple, Value
from ogive.io.questions.trees import Element, is_true, number, parse_xml, text_of

#: The most steps that are spent on one item: its rules, times the answers tried.
MAX_STEPS = 2_000_000

TEMPLATES = {
    "match_correct": """
        <responseCondition>
          <responseIf>
            <match><variable/><correct/></match>
            <setOutcomeValue identifier="SCORE">
              <baseValue baseType="float">1</baseValue>
            </setOutcomeValue>
          </responseIf>
          <responseElse><setOutcomeValue identifier="SCORE"><null/></setOutcomeValue></responseElse>
        </responseCondition>""",
    "map_response": '<setOutcomeValue identifier="SCORE"><mapResponse/></setOutcomeValue>',
}

_RULES = {"responseCondition", "responseIf", "responseElseIf", "responseElse", "setOutcomeValue"}
_RULES |= {"responseProcessing", "responseProcessingFragment", "exitResponse"}
_LEAVES = {"baseValue", "variable", "correct", "default", "mapResponse"}
_BUILT_IN: dict[str, Value] = {
    "SCORE": Fraction(0),
    "numAttempts": Fraction(1),
    "completionStatus": "unknown",
}


def template_rules(name: str, response: str) -> Element:
    rules, _ = parse_xml(f"<responseProcessing>{TEMPLATES[name]}</responseProcessing>".encode())
    for element in rules.iter("variable", "correct", "mapResponse"):
        element.set("identifier", response)
    return rules


class Processor:
    """Scores the `response` of one item. `bounds` gathers what a number was compared with."""

    def __init__(self, item: Element, rules: Element, response: str, ignores_case: bool) -> None:
        """`ignores_case` is the default of a mapping's entries, which differs by version."""
        found = item.iterchildren("responseDeclaration", "outcomeDeclaration")
        self._declared = {each.get("identifier"): each for each in found}
        self._rules, self._response, self._ignores_case = (
            _scoring_rules(rules),
            response,
            ignores_case,
        )
        if response not in self._declared:
            raise InputError(f"it does not declare its response, {response}.")
        self.declaration, self.bounds = self._declared[response], set[Fraction]()
        self._initial = _BUILT_IN | {name: self._default(name) for name in self._declared}
        self._steps, self._size = 0, sum(1 for _ in rules.iter())
        self._size += sum(1 for _ in self.declaration.iter())
        self.entries = cache(self._entries)  # Every answer that is tried is looked up in them.

    @property
    def correct(self) -> Value:
        return self._stated(self._response, "correctResponse")

    def _entries(self, name: str | None = None) -> list[tuple[Value, Fraction, bool]]:
        """Each key of a response's mapping, with its value and whether its case counts."""
        declaration = self._declared[name or self._response]
        if (mapping := declaration.find("mapping")) is None:
            return []
        kind, usual = (
            declaration.get("baseType"),
            mapping.get("caseSensitive", str(not self._ignores_case)),
        )
        return [
            (
                _value(entry.get("mapKey", ""), kind),
                number(entry.get("mappedValue")),
                kind != "string" or is_true(entry.get("caseSensitive", usual)),
            )
            for entry in mapping.iterfind("mapEntry")
        ]

    def texts(self) -> list[str]:
        """Every text that an answer could be compared with."""
        stated = (
            each.text or ""
            for root in (*self._declared.values(), self._rules)
            for each in root.iter("value", "baseValue")
        )
        return [*map(str.strip, stated), *(str(key) for key, _, _ in self.entries())]

    def sees_only_the_whole(self) -> bool:
        """Whether the rules only match the response with the key, map it, or ask if it is null."""
        uses = (
            e.getparent()
            for e in self._rules.iter("variable")
            if e.get("identifier") == self._response
        )
        return all(
            e.tag == "isNull" or (e.tag == "match" and e.find("correct") is not None) for e in uses
        )

    def score(self, answer: Value) -> Fraction:
        self._steps += self._size
        if self._steps > MAX_STEPS:
            raise InputError("its response processing is too long to follow.")
        self._values = self._initial | {self._response: answer}
        try:
            self._run(self._rules)
            if isinstance(score := self._values["SCORE"], Entered):
                raise InputError("its score is the number that is typed.")
            return Fraction(score or 0)
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                "its response processing gives an operator the wrong values."
            ) from None

    def _run(self, rules: Iterable[Element]) -> bool:
        """Returns False once a rule has said to stop."""
        for rule in rules:
            if rule.tag == "setOutcomeValue":
                self._values[rule.get("identifier")] = self._evaluate(rule[0])
            elif rule.tag == "exitResponse" or not self._run(self._chosen(rule)):
                return False
        return True

    def _chosen(self, rule: Element) -> Any:
        if rule.tag != "responseCondition":
            return rule
        for branch in rule:
            if branch.tag == "responseElse":
                return branch
            if self._evaluate(branch[0]) is True:
                return branch[1:]
        return ()

    def _evaluate(self, expression: Element) -> Value:
        tag, name = expression.tag, expression.get("identifier")
        if tag not in _LEAVES:
            return operators.apply(expression, list(map(self._evaluate, expression)), self.bounds)
        if tag == "baseValue":
            return _value(expression.text or "", expression.get("baseType"))
        if name not in self._values:
            raise InputError(f"its score depends on {name}, which is not its answer.")
        if tag == "mapResponse":
            return self._mapped(name)
        if tag == "variable":
            return self._values[name]
        return self._default(name) if tag == "default" else self._stated(name, "correctResponse")

    def _mapped(self, name: str) -> Fraction:
        if (mapping := self._declared[name].find("mapping")) is None:
            raise InputError("it is scored by a mapping, but has none.")
        if (given := self._values[name]) is None:
            return Fraction(0)
        entries, total = self.entries(name), Fraction(0)
        if isinstance(given, Entered):
            self.bounds.update(key for key, _, _ in entries)
        for value in set(given) if isinstance(given, tuple) else [given]:
            fits = (
                c
                for key, c, cased in entries
                if key == value or (not cased and key.lower() == value.lower())
            )
            total += next(fits, number(mapping.get("defaultValue", "0")))
        bounded: tuple[tuple[str, Callable[..., Fraction]], ...] = (
            ("lowerBound", max),
            ("upperBound", min),
        )
        for bound, nearer in bounded:
            total = nearer(total, number(mapping.get(bound))) if mapping.get(bound) else total
        return total

    def _default(self, name: str) -> Value:
        declaration, value = self._declared[name], self._stated(name, "defaultValue")
        is_number = declaration.get("baseType") in ("float", "integer")
        starts_at_zero = is_number and declaration.tag == "outcomeDeclaration"
        return Fraction(0) if value is None and starts_at_zero else value

    def _stated(self, name: str, part: str) -> Value:
        declaration = self._declared[name]
        kind, cardinality = declaration.get("baseType"), declaration.get("cardinality", "single")
        values = [_value(text_of(each), kind) for each in declaration.iterfind(f"{part}/value")]
        if cardinality == "single" and len(values) > 1:
            raise InputError(f"its {part} has several values, though {name} takes one.")
        if not values or cardinality == "single":
            return next(iter(values), None)
        return Multiple(values) if cardinality == "multiple" else tuple(values)


def _value(text: str, kind: str | None) -> Value:
    if kind in ("float", "integer"):
        return number(text)
    if kind == "boolean":
        return is_true(text)
    return text.strip() if kind == "string" else " ".join(text.split())


def _scoring_rules(rules: Element) -> Element:
    """Without those that only choose feedback, whose operators then need not be known."""
    setting = ("setOutcomeValue", "lookupOutcomeValue")
    needed = {"SCORE"}
    for use in rules.iter("variable", "mapResponse"):
        if all(
            each.get("identifier") != use.get("identifier") for each in use.iterancestors(*setting)
        ):
            needed.add(use.get("identifier"))
    for rule in reversed(list(rules.iter(*setting, "responseCondition"))):
        is_idle = next(rule.iter(*setting, "exitResponse"), None) is None
        if is_idle or (rule.tag in setting and rule.get("identifier") not in needed):
            rule.getparent().remove(rule)
    if not any(rule.get("identifier") == "SCORE" for rule in rules.iter(*setting)):
        raise InputError("its response processing sets no SCORE.")
    for tag in map(operator.attrgetter("tag"), rules.iter()):
        if tag not in _RULES and tag not in _LEAVES and tag not in operators.NAMES:
            raise InputError(f"its response processing uses {tag}, which cannot be followed.")
    return rules
