import pytest

from loaders.io.spool import spool_folder, spool_size, spooled


@pytest.fixture(autouse=True)
def _small_spool(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path))
    monkeypatch.setenv("BATCHLENS_SPOOL_GB", "0.0001")


def gone():
    return b"gone"


def test_it_keeps_to_its_limit_and_drops_the_least_recently_used():
    spooled("favourite", lambda: b"abcdef")
    for number in range(60):
        spooled(number, lambda: bytes(5000))
        assert spooled("favourite", gone, 2, 3) == b"cde"
        assert spool_size() <= 100_000
    assert (spooled(0, gone), spooled(59, gone)) == (b"gone", bytes(5000))
    assert spool_folder().stat().st_mode & 0o077 == 0


def test_a_piece_that_was_cut_short_is_got_again():
    spooled("piece", lambda: bytes(100))
    (piece,) = spool_folder().iterdir()
    piece.write_bytes(piece.read_bytes()[:50])
    assert spooled("piece", gone) == b"gone"


def test_a_limit_of_zero_keeps_nothing_and_a_wrong_one_is_named(monkeypatch):
    monkeypatch.setenv("BATCHLENS_SPOOL_GB", "0")
    assert (spooled("piece", lambda: b"abc", 1), spool_size()) == (b"bc", 0)
    monkeypatch.setenv("BATCHLENS_SPOOL_GB", "20GB")
    with pytest.raises(ValueError, match="BATCHLENS_SPOOL_GB must be a number"):
        spooled("piece", gone)
