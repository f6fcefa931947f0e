"""Superscripts and subscripts as plain text, so that 10³ does not turn into 103."""

from ogive._core.stored import is_reopening

#: The characters that Unicode can raise or lower, what they become, and the sign for any others.
_SCRIPTS = {
    "super": ("0123456789+-−=()abcdehikmnrstxy ", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉʰⁱᵏᵐⁿʳˢᵗˣʸ ", "^"),
    "sub": ("0123456789+-−=()aeijkmnx ", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑᵢⱼₖₘₙₓ ", "_"),
}


def with_script(text: str, position: str | None) -> str:
    """`position` is "super", "sub", or anything else for text on the line."""
    if position not in _SCRIPTS or is_reopening():
        return text
    plain, moved, sign = _SCRIPTS[position]
    is_possible = set(text) <= set(plain)
    return text.translate(str.maketrans(plain, moved)) if is_possible else f"{sign}({text})"
