import pytest

from ogive.cli import main


@pytest.fixture
def command(capsys):
    """Run a command that must succeed, and return what it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert not exit.value.code, err
        return out

    return run
