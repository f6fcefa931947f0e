import pytest

from tests.support import status_of


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def save(content, name="file.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def ogive(capsys):
    """Run a command, and return its exit status, standard output and standard error."""

    def run(*arguments):
        return status_of(*arguments), *capsys.readouterr()

    return run


@pytest.fixture
def small_batches(monkeypatch):
    """Make a few rows span several batches."""
    monkeypatch.setattr("ogive.io.tables.delimited._BLOCK_CHARACTERS", 20)
    monkeypatch.setattr("ogive.io.tables.delimited._MIN_BLOCK_ROWS", 1)
    monkeypatch.setattr("ogive.io.tables.grids._BATCH_CELLS", 1)
    monkeypatch.setattr("ogive.io.tables.grids._MIN_BATCH_ROWS", 2)
    monkeypatch.setattr("ogive.io.responses.long._BATCH_PEOPLE", 2)
