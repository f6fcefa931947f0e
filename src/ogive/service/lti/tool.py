"""The parts of the tool that its routes share."""

from collections.abc import Sequence

from ogive.service.lti.attempts import AttemptStore
from ogive.service.lti.claims import LaunchVerifier
from ogive.service.lti.platforms import Platform, PlatformRegistry
from ogive.service.lti.sender import GradeSender
from ogive.service.lti.signing import SigningKeys
from ogive.service.lti.tickets import TicketStore
from ogive.service.lti.trials import TrialManager
from ogive.service.sessions.manager import SessionManager


class LtiTool:
    def __init__(self, manager: SessionManager, platforms: Sequence[Platform]) -> None:
        database, clock = manager.database, manager.clock
        self.manager, self.attempts = manager, AttemptStore(manager)
        self.platforms = PlatformRegistry(database, platforms)
        self.keys, self.verifier = SigningKeys(database, clock), LaunchVerifier(clock)
        self.tickets = TicketStore(database, clock)
        self.trials = TrialManager(manager, self.tickets)
        self.sender = GradeSender(manager, self.platforms, self.keys)
