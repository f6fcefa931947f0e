"""Everything that `import ogive` offers."""

from ogive.errors import InputError
from ogive.items import Bank
from ogive.priors import Jeffreys, Normal, Uniform

__all__ = ["Bank", "InputError", "Jeffreys", "Normal", "Uniform"]
