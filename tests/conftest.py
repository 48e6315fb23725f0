"""Fixtures for every folder. SHAPEGUARD_BIN names the program; the default is build/shapeguard."""

import contextlib
import os

import pytest
from support.daemon import GENEROUS_MS, Daemon, find_program

os.environ["SHAPEGUARD_BIN"] = find_program()
os.environ.pop("SHAPEGUARD_SOCKET", None)  # no test may reach the user's own daemon
os.environ.pop("NOTIFY_SOCKET", None)


@pytest.fixture(scope="session")
def program():
    return find_program()


@pytest.fixture(scope="module")
def daemon(program):
    """One for the module, with a budget that a loaded machine does not run out of."""
    with Daemon(program, "--timeout-ms", GENEROUS_MS) as running:
        yield running


@pytest.fixture
def client(daemon):
    with daemon.connect() as connected:
        yield connected


@pytest.fixture
def start_daemon(program):
    """Starts daemons of the test's own, with the flags of `serve` that it gives."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Daemon(program, *flags, **options))


def pytest_addoption(parser):
    parser.addoption("--all-recorded", action="store_true", help="verify every recorded question")
