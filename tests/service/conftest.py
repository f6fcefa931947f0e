from contextlib import ExitStack

import pytest

from tests.conftest import unavailable
from tests.service.servers import POSTGRES, scratch_database
from tests.service.support import Service


@pytest.fixture
def address(request, tmp_path):
    """An empty SQLite database; under `on_both_databases`, then a PostgreSQL one."""
    kind = getattr(request, "param", "sqlite")
    if kind == "postgresql" and not POSTGRES:
        unavailable("PostgreSQL is absent; set OGIVE_TEST_POSTGRES to a server's URL")
    with scratch_database(kind, tmp_path) as address:
        yield address


@pytest.fixture
def serve(address):
    """Starts a service for a design, or for several by name."""
    with ExitStack() as stack:

        def start(design=None, **named):
            service = Service(address, named or {"test": design})
            stack.callback(service.manager.database.close)
            return stack.enter_context(service)

        yield start
