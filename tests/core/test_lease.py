"""One writer at a time, in a folder and on a real MinIO."""

import subprocess
import sys
import time

import pytest

from pitviper.errors import ConflictError
from pitviper.store import lease as leases
from pitviper.store.lease import LEASE_KEY, lease, refuse_leased

HOLDER = """
import sys
from pitviper.store import open_store
from pitviper.store.lease import lease
with lease(open_store(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""
on_both = pytest.mark.parametrize("place", ["folder", "bucket"], indirect=True)


@pytest.fixture
def elsewhere(monkeypatch):
    """All holders seem to be on other machines, and time is short."""
    monkeypatch.setattr(leases, "_is_alive_here", lambda holder: None)
    monkeypatch.setattr(leases, "RENEWAL_S", 0.05)
    monkeypatch.setattr(leases, "EXPIRY_S", 1.0)


@on_both
def test_a_second_writer_is_refused_and_nothing_remains(place, tmp_path):
    with lease(place) as check:
        held = place.keys()
        with pytest.raises(ConflictError, match="another command is writing here"), lease(place):
            pass
        with pytest.raises(ConflictError):
            refuse_leased(place)
        check()
        assert place.keys() == held
    refuse_leased(place)
    assert (place.keys(), list(tmp_path.glob("out*"))) == ([], [])


@on_both
def test_a_killed_holder_is_followed_at_once(place):
    command = [sys.executable, "-c", HOLDER, place.location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ConflictError):
            refuse_leased(place)
        holder.kill()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(leases, "time", None)
        refuse_leased(place)
    assert place.keys() == []


@pytest.mark.parametrize("place", ["bucket"], indirect=True)
def test_on_another_machine_a_holder_lives_as_long_as_it_renews(place, elsewhere):
    place.mark(f"{LEASE_KEY}-dead")
    with lease(place) as check:
        assert not place.exists(f"{LEASE_KEY}-dead")
        time.sleep(1.2)
        with pytest.raises(ConflictError, match="is writing here"):
            refuse_leased(place)
        check()
        place.clear()
        with pytest.raises(ConflictError, match="taken over"):
            check()
