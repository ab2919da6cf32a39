"""gs:// and hf://, with fsspec's file system in memory in the place of their clients. No request is made."""

import fsspec
import pytest
import xxhash
from fsspec.implementations.memory import MemoryFileSystem

import loaders
from loaders.io.addresses import listed_path
from loaders.io.stores import StoreFault


class Versioned(MemoryFileSystem):
    """Names have no scheme and no leading slash, and a listing gives versions under `key`."""

    cachable = False

    def __init__(self, key):
        super().__init__()
        self.store, self.pseudo_dirs, self.key = {}, [""], key

    @classmethod
    def _strip_protocol(cls, path):
        return "/" + path.rpartition("://")[2].strip("/")

    def find(self, path, **options):
        return {
            name: self.info(name) for name in self.store if name.startswith(f"{self._strip_protocol(path)}/")
        }

    def ls(self, path, **options):
        return [self.info(each["name"]) for each in super().ls(path)]

    def info(self, path, **options):
        info = super().info(path)
        version = info["type"] == "file" and xxhash.xxh3_64_hexdigest(self.cat_file(path))
        return {**info, "name": info["name"][1:], self.key: version}


@pytest.mark.parametrize(
    ("address", "key"), [("gs://bucket/corpus", "generation"), ("hf://datasets/owner/name@v1", "blob_id")]
)
def test_objects_are_read_as_they_were_listed(monkeypatch, address, key):
    store = Versioned(key)
    monkeypatch.setattr(fsspec, "filesystem", lambda scheme: store)
    store.pipe(
        {f"{address}/train.tsv": b"A cat.\tEine Katze.\n", f"{address}/test.tsv": b"A dog.\tEin Hund.\n"}
    )
    assert loaders.load(address)["test"].text(0, "target") == "Ein Hund."

    store.pipe(f"{address}/later.txt", b"old")
    listed = listed_path(address) / "later.txt"
    store.pipe(f"{address}/later.txt", b"new")
    with pytest.raises(StoreFault, match=r"later\.txt: The object has changed"):
        listed.read_bytes()


def test_a_missing_client_names_its_extra(monkeypatch):
    def lacking(scheme):
        raise ImportError(scheme)

    monkeypatch.setattr(fsspec, "filesystem", lacking)
    with pytest.raises(ImportError, match="its 'gs' extra"):
        loaders.load("gs://bucket/corpus")
