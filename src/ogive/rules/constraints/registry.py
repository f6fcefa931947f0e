"""Every kind of constraint."""

from ogive.rules.constraints.balancing import ContentBalancing
from ogive.rules.constraints.base import Constraint
from ogive.rules.constraints.exposure import ExposureControl
from ogive.rules.constraints.opening import Opening
from ogive.rules.constraints.retakes import Retakes
from ogive.rules.constraints.shadow import ShadowTest
from ogive.rules.constraints.trials import TrialItems
from ogive.rules.multistage.routing import Routing

#: In the order in which they apply. An earlier one's preferences are the stronger, and a shadow
#: test plans for the preferences of those before it.
CONSTRAINTS: tuple[type[Constraint], ...] = (
    Opening,
    ContentBalancing,
    Retakes,
    ExposureControl,
    ShadowTest,
    Routing,
    TrialItems,
)
