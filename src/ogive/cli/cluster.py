"""Running a study on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from ogive import __version__
from ogive._core import extras
from ogive._core.errors import InputError
from ogive.cli.terminal import tell

_TIMEOUT = 10  # seconds


@contextmanager
def workers_at(address: str | None) -> Iterator[dict[str, Any]]:
    """The `executor` and `workers` arguments for a scheduler; with no address, none."""
    if address is None:
        yield {}
        return
    extras.require("dask", "--scheduler")
    from distributed import Client, KilledWorker

    try:
        client: Any = Client(address, timeout=_TIMEOUT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers ({error}).") from None
    with client:
        if not client.nthreads():
            tell(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        _check_workers(client)
        try:
            # Every task differs, so hashing its arguments to find a duplicate would be wasted.
            executor = client.get_executor(pure=False)
            yield {"executor": executor, "workers": sum(client.nthreads().values())}
        except KilledWorker as error:
            raise InputError(f"--scheduler {address}: {error}") from None
        except Exception as error:
            # A lost scheduler shows as any of several errors, by what was under way.
            if not isinstance(error, CancelledError) and client.status == "running":
                raise
            raise InputError(f"--scheduler {address}: the cluster was lost in mid-run.") from None


def _check_workers(client: Any) -> None:
    # A nested function is sent whole, so a worker without Ogive can still run it.
    def version() -> str:
        import ogive

        return ogive.__version__

    for worker, found in client.run(version, on_error="return").items():
        if isinstance(found, str | ImportError) and found != __version__:
            has = f"Ogive {found}" if isinstance(found, str) else "no Ogive"
            raise InputError(f"the Dask worker at {worker} has {has}. Install {__version__} there.")
