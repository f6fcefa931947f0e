"""The [prior] table: one prior for everyone, or one for each subgroup."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from ogive._core.errors import InputError, prefixed, suggestion
from ogive._core.settings import PerTrait, Settings, listed
from ogive.irt.priors import Jeffreys, Normal, Prior, Uniform


class NormalSettings(Settings):
    mean: PerTrait | None = None
    covariance: Annotated[tuple[PerTrait, ...], BeforeValidator(listed)] | None = None

    def normal(self, traits: int) -> Normal:
        if self.mean is None and self.covariance is None:
            return Normal.standard(traits)
        return Normal(self.mean, self.covariance).for_traits(traits)


class Population(NormalSettings):
    """`by` names the column that says which of `groups` an examinee is in."""

    type: Literal["normal", "uniform", "jeffreys"] = "normal"
    lower: PerTrait | None = None
    upper: PerTrait | None = None
    by: str | None = None
    groups: dict[str, NormalSettings] | None = None

    def build(self, traits: int) -> Prior:
        limits = {key: value for key in ("lower", "upper") if (value := getattr(self, key))}
        if bool(self.by) != bool(self.groups):
            raise InputError("by and groups go together.")
        if self.type == "normal" and limits:
            raise InputError("lower and upper are for type 'uniform' or 'jeffreys'.")
        if self.type == "normal":
            for name in self.groups or ():
                self.of_groups([name], traits)
            return self.normal(traits)
        if self.mean or self.covariance or self.groups:
            raise InputError("mean, covariance and groups are for type 'normal'.")
        return (Uniform if self.type == "uniform" else Jeffreys)(**limits).for_traits(traits)

    def of_groups(self, labels: Sequence[Any], traits: int) -> Normal:
        """One prior per examinee. A blank label gets the prior of the whole population."""
        names, choices = np.unique(
            ["" if x is None else str(x) for x in labels], return_inverse=True
        )
        known: dict[str, NormalSettings] = {"": self, **(self.groups or {})}
        priors = []
        for name in names.tolist():
            if name not in known:
                raise InputError(
                    f"group {name!r} has no prior.{suggestion(name, self.groups or ())}"
                )
            with prefixed(f"group {name!r}:"):
                priors.append(known[name].normal(traits))
        return Normal.stack(priors, choices)
