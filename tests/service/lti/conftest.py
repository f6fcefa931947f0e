import shutil
from contextlib import ExitStack, closing
from functools import cache
from itertools import count

import jwt
import pytest
from joserfc.jwk import RSAKey
from lti1p3platform.registration import Registration

from ogive.service.storage.database import Database
from tests.service.lti.platforms import Canvas, Lms, Moodle
from tests.service.lti.support import Tool
from tests.service.support import exam

_prepare_key = cache(jwt.get_algorithm_by_name("RS256").prepare_key)
_get_jwk = cache(Registration.get_jwk)
_numbered_key = cache(lambda _, size, generate=RSAKey.generate_key: generate(size))


@pytest.fixture(autouse=True)
def _share_keys(monkeypatch):
    """RSA keys are slow to make, and the test platform would read its own for each signature."""
    numbers = count()
    monkeypatch.setattr(RSAKey, "generate_key", lambda size: _numbered_key(next(numbers), size))
    monkeypatch.setattr(Registration, "get_jwk", staticmethod(_get_jwk))
    monkeypatch.setattr(
        jwt.get_algorithm_by_name("RS256"),
        "prepare_key",
        lambda key: _prepare_key(key) if isinstance(key, str | bytes) else key,
    )


@pytest.fixture(scope="session")
def empty_tables(tmp_path_factory):
    file = tmp_path_factory.mktemp("lti") / "empty.db"
    with closing(Database(str(file))) as database:
        database.migrate()
        database.checkpoint()
    return file


@pytest.fixture
def lms(request):
    kind = {"plain": Lms, "canvas": Canvas, "moodle": Moodle}[getattr(request, "param", "plain")]
    with closing(kind()) as platform:
        yield platform


@pytest.fixture
def start(address, lms, empty_tables):
    """Starts the tool. A second one is a restart, or another worker."""
    if address.endswith(".db"):  # Copying the tables is quicker than making them.
        shutil.copy(empty_tables, address)
    with ExitStack() as stack:

        def started(design=None, entries=None, **named):
            entries = [lms.settings()] if entries is None else entries
            tool = Tool(address, named or {"test": design or exam(1, 1, 1)}, lms, entries)
            stack.callback(tool.manager.database.close)
            return stack.enter_context(tool)

        yield started


@pytest.fixture
def tool(start):
    return start()
