"""A model's tokenizer files from the Hugging Face Hub, through its own cache.

The cache does not tell a file that was never downloaded from one that the model lacks. So the Hub is asked
once for the files of a commit, and their names are kept beside the cache's snapshots.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loaders.core import DataError
from loaders.core.spelling import listed, quote
from loaders.tokenizers.alphabets import ALPHABET, is_tokenizer
from loaders.tokenizers.config import TOKENIZER_CONFIG, config_names, configs_in

_REPOSITORY = r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(?<!\.json)(?<!\.model)"
_REVISION = r"@(refs/[\w-]+/)?\w[\w.-]*"
_NAME = re.compile(f"{_REPOSITORY}({_REVISION})?", re.ASCII)
_LISTINGS = "batchlens"
_TIMEOUT = 10  # seconds


def is_hub_name(value: str) -> bool:
    """Whether it has the form of `google-t5/t5-small`, perhaps with `@revision`, and not that of a file."""
    return bool(_NAME.fullmatch(value)) and ".." not in value


@dataclass(frozen=True)
class _Snapshot:
    """What the cache holds of one commit."""

    folder: Path
    model: str

    @property
    def commit(self) -> str:
        return self.folder.name

    def files(self) -> list[Path]:
        return [self.folder / name for name in (self.model, *configs_in(self.folder))]

    def missing(self) -> list[str] | None:
        """The commit's configuration files that are not here. None if its files were never listed."""
        # The library lists them too, when it downloads a whole model.
        for home in (_LISTINGS, "trees"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                names = config_names(json.loads(self._listing(home).read_bytes())["files"])
                return [name for name in names if not (self.folder / name).is_file()]
        return None

    def record(self, names: Sequence[str]) -> None:
        """In a cache that cannot be written, the Hub is asked again the next time."""
        with suppress(OSError):
            self._listing(_LISTINGS).parent.mkdir(exist_ok=True)
            self._listing(_LISTINGS).write_text(json.dumps({"files": config_names(names)}))

    def _listing(self, home: str) -> Path:
        return self.folder.parents[1] / home / f"{self.commit}.json"


def fetch(name: str, models: Sequence[str]) -> list[Path]:
    """The first of `models` that the repository has, and its configuration files.

    A whole cache is used without a request, and any other is filled up from the commit that it holds:
    ranks start offline, and ids do not change by themselves.
    """
    try:
        import huggingface_hub  # noqa: F401
    except ImportError as error:
        raise missing_extra(name) from error
    repository, _, revision = name.partition("@")
    held = _cached(repository, revision or None, models)
    missing = held.missing() if held else None
    if held and missing == []:
        return held.files()
    try:
        return _download(name, models, held).files()
    except DataError:
        raise
    except Exception as error:  # Each release of the library raises the errors of its own HTTP client.
        if held is None:
            raise _unavailable(name, error) from error
        if missing is None and (held.folder / TOKENIZER_CONFIG).is_file():
            # As Transformers leaves a cache, and uses it offline.
            return held.files()
        raise _unavailable(name, error, missing or [TOKENIZER_CONFIG, "any chat template"]) from error


def _cached(repository: str, revision: str | None, models: Sequence[str]) -> _Snapshot | None:
    import huggingface_hub as hub

    for model in models:
        with suppress(ValueError):
            path = hub.try_to_load_from_cache(repository, model, revision=revision)
            if isinstance(path, str) and is_tokenizer(Path(path)):
                return _Snapshot(Path(path).parent, model)
    return None


def _download(name: str, models: Sequence[str], held: _Snapshot | None) -> _Snapshot:
    import huggingface_hub as hub

    repository, _, named = name.partition("@")
    revision = held.commit if held else named or None
    # Unlike a download, this does not try again for half a minute before it says that it is offline.
    info = hub.model_info(repository, revision=revision, timeout=_TIMEOUT)
    names = [file.rfilename for file in info.siblings or ()]
    lack = DataError(f"{quote(name)} is on the Hugging Face Hub, but has {lack_of(models)}", code="not-found")
    if held is None:
        if (model := next((model for model in models if model in names), None)) is None:
            raise lack
        held = _Snapshot(Path(hub.hf_hub_download(repository, model, revision=revision)).parent, model)
    held.record(names)
    for file in config_names(names):
        if not (held.folder / file).is_file():
            hub.hf_hub_download(repository, file, revision=held.commit)
    if not is_tokenizer(held.folder / held.model):
        raise lack
    return held


def _unavailable(name: str, error: Exception, missing: Sequence[str] = ()) -> DataError:
    import huggingface_hub as hub

    lack = f"There is no file or folder {quote(name)}"
    if missing:
        lack = f"The cache holds the tokenizer of {quote(name)} without {listed(missing, 8)}"
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, hub.errors.RevisionNotFoundError):
        remedy = "Delete the model from the cache" if missing else "Check what follows the @"
        cause = f"{lack}, and the Hugging Face Hub has no such revision of that model. {remedy}."
        return DataError(cause, code="not-found")
    if status in (401, 403, 404) or isinstance(error, hub.errors.HFValidationError):
        cause = (
            f"{lack}, and the Hugging Face Hub refuses a model of that name. Check the name. "
            "For a private or gated model, log in with `hf auth login`."
        )
        return DataError(cause, code="not-found")
    if isinstance(error, OSError) and error.filename:
        return DataError(f"{lack}, and the cache cannot be written: {error.strerror}.", str(error.filename))
    cause = (
        f"{lack}, and the Hugging Face Hub cannot be reached: this machine seems to be offline. "
        "Open the data once while online, or give the path of the model's folder."
    )
    return DataError(cause, code="offline")


def lack_of(models: Sequence[str]) -> str:
    """What is said of a model that has none of these files."""
    *first, last = (model for model in models if model != ALPHABET)
    return (
        f"no {', '.join(first)} or {last}, nor a CTC model's {ALPHABET}. For most models, Transformers makes "
        "the first: AutoTokenizer.from_pretrained(model).save_pretrained(folder). Then give that folder."
    )


def missing_extra(file: str) -> DataError:
    return DataError("To use a tokenizer of your own, install Batchlens with its 'tokenizers' extra.", file)
