"""A bank that is now refused or read differently reopens as 0.1 read it, by 0.1's fingerprints."""

import pytest

from ogive import read_bank, reopening


@pytest.mark.parametrize(
    ("text", "settings", "fingerprint"),
    [
        ("id,Gussng,b,Dscrmn\nx,0.2,0.5,2", {}, "d66e53d3766e3b87"),
        ("b,steepness\n0.5,2.5", {}, "f89e62fb18efac04"),
        ("b,option1,option2,key\n0,2,1,2", {}, "b61807e9ef2faa33"),
        ("a1,d\n2,-1", {"D": 1.702}, "aae6e757406a235d"),
        ("alpha1,c1\n1.2,0.3", {"D": 1.702}, "06280cdc035e487b"),
        ("a,b,c,d\n2,0.5,0,0.4", {}, "9bc67a8dde23aaa0"),
        ("itemtype,a1,d1,d2\nsequential,1,1,-1", {}, "7d4bd3e4887ff9e3"),
        ("itemtype,a1,d1,d2\ngpcm,1,1,-1", {}, "7d4bd3e4887ff9e3"),
    ],
)
def test_a_saved_session_finds_its_bank(text, settings, fingerprint):
    with reopening():
        assert read_bank(text.encode(), **settings).fingerprint.startswith(fingerprint)
