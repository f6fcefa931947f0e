"""Starting a server: store the designs, warm up, say where it is, and hand over to uvicorn."""

import gc
import ipaddress
import json
import logging
import multiprocessing
import os
import re
import signal
import socket
import warnings
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.io.problems import within
from ogive.service.auth.keys import hashed, stored_key
from ogive.service.auth.operations import COMMAND_LINE, Operation
from ogive.service.errors import UnusableDesign
from ogive.service.http.app import build_app
from ogive.service.http.messages import LINE
from ogive.service.http.metrics import SHARED_FOLDER
from ogive.service.programme.enrolment import Enrollee, enrol
from ogive.service.sessions import taker_view, views
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import DATABASE_ERRORS, Database, cause_of
from ogive.service.warmup import warm

#: How uvicorn is run. Its own access log would hold whatever callers put in a path.
UVICORN: dict[str, Any] = {
    "access_log": False,
    "log_level": "warning",
    "server_header": False,
    "ws": "none",
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 10,
}

_FOR_WORKERS = "OGIVE_WORKER"
_SHORTEST_KEY = 16


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    """`key` is None to use the database's own. `links` are examinees to make links for.

    `lti` is the file of the learning platforms that may launch tests.
    """

    database: str
    host: str
    port: int
    workers: int
    public_url: str | None
    key: str | None
    new_key: bool
    links: Sequence[str]
    lti: Path | None = None


def serve(
    designs: Mapping[str, Design], options: ServerOptions, say: Callable[[str], None]
) -> None:
    """Run until interrupted."""
    _check(designs, options)
    platforms = _platforms(options.lti) if options.lti else None
    with _bound(options.host, options.port) as listener:
        host, port = listener.getsockname()[:2]
        _check_reach(ipaddress.ip_address(host).is_loopback, options)
        with _opened(options.database) as database:
            manager = SessionManager(database, Catalog(database))
            for name, design in designs.items():
                manager.catalog.serve(name, design)
            _warm_up(manager)
            listener.listen()
            # From here on nothing may fail, or the key would be stored and never shown.
            key_hash = _announce(manager, options, options.public_url or _url(host, port), say)
            _start_logging()
            if options.workers == 1:
                _run_here(_app(manager, key_hash, options.public_url, platforms), listener)
            else:
                listener.close()
                database.close()
                served = manager.catalog.served
                settings = [options.database, served, key_hash, options.public_url, platforms]
                _run_workers(settings, host=host, port=port, workers=options.workers)
            if not database.checkpoint():
                cause = "Another program is reading it, or the disk is full"
                warnings.warn(
                    f"{database}-wal still holds answers: keep it. {cause}.", stacklevel=1
                )


@contextmanager
def _opened(address: str) -> Iterator[Database]:
    """The database, up to date. Where it cannot work, the server does not start."""
    with closing(Database(address)) as database:
        try:
            database.migrate()
            database.check_writable()
            yield database
        except DATABASE_ERRORS as error:
            raise InputError(
                f"the database {database} cannot be used: {cause_of(error)}."
            ) from None


def _platforms(file: Path) -> list[dict[str, Any]]:
    """As plain data, which workers can be handed."""
    from ogive.service.lti.platforms import read_platforms

    return [platform.given() for platform in read_platforms(file)]


def _app(
    manager: SessionManager,
    key_hash: str,
    public_url: str | None,
    platforms: list[dict[str, Any]] | None,
    on_exit: Callable[[], None] = lambda: None,
) -> FastAPI:
    """With `platforms`, even if there are none yet, it is an LTI tool too."""
    sending: AbstractContextManager[None]
    add_lti, sending = None, nullcontext()
    if platforms is not None:
        from ogive.service.lti import routes
        from ogive.service.lti.platforms import Platform
        from ogive.service.lti.tool import LtiTool

        tool = LtiTool(manager, [Platform(**settings) for settings in platforms])
        add_lti, sending = partial(routes.add_to, tool=tool), tool.sender.running()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with sending:
            yield
        on_exit()

    return build_app(manager, key_hash, public_url, lifespan, add_lti)


def _run_here(app: FastAPI, listener: socket.socket) -> None:
    server = uvicorn.Server(uvicorn.Config(app, **UVICORN))
    # Once it has stopped, uvicorn raises the signal again. That must not end the process yet.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    server.run([listener])


def _run_workers(settings: list[Any], **place: Any) -> None:
    with TemporaryDirectory() as folder:
        os.environ.update({_FOR_WORKERS: json.dumps(settings), SHARED_FOLDER: folder})
        uvicorn.run(f"{__name__}:worker", factory=True, **place, **UVICORN)


def worker() -> FastAPI:
    """One of several processes. It takes its designs from the database, never from the files."""
    Thread(target=_stop_with_parent, daemon=True).start()
    address, served, key_hash, public_url, platforms = json.loads(os.environ[_FOR_WORKERS])
    database = Database(address)

    def close() -> None:
        database.checkpoint()  # A parent that was killed cannot.
        database.close()

    manager = SessionManager(database, Catalog(database, served))
    _warm_up(manager)
    _start_logging()
    return _app(manager, key_hash, public_url, platforms, close)


def _stop_with_parent() -> None:
    """Or else a worker would hold the port, and serve old designs, after its parent was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _check(designs: Mapping[str, Design], options: ServerOptions) -> None:
    for name, design in designs.items():
        with within(f"design {name}"):
            design.check_marking()
        wants_page = options.links or design.delivery.given().keys() - {"item_seconds"}
        if wants_page and (problem := taker_view.page_problem(design)):
            raise InputError(f"design {name} cannot be shown on the taker's page: {problem}")
    if not all(re.fullmatch(LINE, examinee) for examinee in options.links):
        raise InputError("--link takes the name of an examinee, on one line.")
    if options.public_url and not re.fullmatch(r"https?://[^\s?#]+", options.public_url):
        raise InputError(f"--public-url is {options.public_url!r}, but must be like https://HOST.")
    if options.key is not None and not re.fullmatch(r"[!-~]+", options.key):
        raise InputError("OGIVE_API_KEY must be ASCII with no spaces, and not empty.")
    if options.key and options.new_key:
        raise InputError("--new-key has no effect while OGIVE_API_KEY is set. Change that instead.")


def _check_reach(is_loopback: bool, options: ServerOptions) -> None:
    if options.key and len(options.key) < _SHORTEST_KEY:
        short = f"OGIVE_API_KEY has under {_SHORTEST_KEY} characters"
        if options.public_url or not is_loopback:
            raise InputError(f"{short}, too few for a server that others can reach.")
        warnings.warn(f"{short}. Use a longer one before others can reach this.", stacklevel=1)
    if options.lti:
        from ogive.service.lti.platforms import origin_of

        if not (origin_of(options.public_url) if options.public_url else is_loopback):
            raise InputError("--lti needs --public-url https://HOST, unless it is on loopback.")
    if not is_loopback and not (options.public_url or "").startswith("https:"):
        warnings.warn("keys and answers cross the network in the clear. Add TLS.", stacklevel=1)


def _bound(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # Or else a restart would have to wait for old connections.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        fix = "Choose another --port or --host."
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}. {fix}") from None
    return listener


def _url(host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _warm_up(manager: SessionManager) -> None:
    unfinished = {row.version for row in manager.store.counts() if row.state != "finished"}
    for version in {*manager.catalog.served.values(), *unfinished}:
        try:
            warm(manager.catalog[version])
        except UnusableDesign as error:
            if version in manager.catalog.served.values():
                raise InputError(str(error)) from None
            warnings.warn(f"{error} Until then its open sessions cannot go on.", stacklevel=1)
    gc.freeze()  # Or else each full collection would stall every taker while it searched numba.


def _announce(
    manager: SessionManager, options: ServerOptions, url: str, say: Callable[[str], None]
) -> str:
    """Returns the hash of the key."""
    url, catalog = url.rstrip("/"), manager.catalog
    for name, version in catalog.served.items():
        problem = taker_view.page_problem(catalog[version])
        say(f"Design:    {name}, version {version[:12]}")
        if problem:
            say(f"           For platforms only, as {problem}")
    say(f"Database:  {manager.database}")
    if others := {row.design for row in manager.store.counts()} - catalog.served.keys():
        say(f"           It also has sessions of {', '.join(sorted(others))}, not served now")
    say(f"API:       {url}/docs")
    say(f"Operator:  {url}/operator")
    if options.lti:
        say(f"LTI:       {url}/lti/login, {url}/lti/launch, {url}/lti/keys")
    if options.key:
        key_hash = hashed(options.key)
        say("Key:       as in OGIVE_API_KEY")
    else:
        key_hash, key = stored_key(manager.database, options.new_key)
        old = "as shown on the first start; --new-key replaces it"
        say(
            f"Key:       {key} (keep it: it is shown only this once)"
            if key
            else f"Key:       {old}"
        )
    for name in catalog.served if options.links else ():
        operation = Operation(manager.database, COMMAND_LINE, manager.clock())
        for record, token in enrol(manager, name, list(map(Enrollee, options.links)), operation):
            link = views.link(url, record, token)["url"]
            say(f"Take it:   {link} ({record.examinee}, {name})")
    return key_hash


def _start_logging() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("ogive.service")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
