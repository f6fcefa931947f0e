import pytest

from tests.support import status_of


@pytest.fixture
def command(capsys):
    """Run a command that must succeed, and return what it printed."""

    def run(*arguments):
        status = status_of(*arguments)
        out, err = capsys.readouterr()
        assert not status, err
        return out

    return run
