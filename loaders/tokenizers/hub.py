"""A model's tokenizer files from the Hugging Face Hub, through its own cache."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loaders.core import DataError
from loaders.core.spelling import quote

_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}(?<!\.json)(?<!\.model)(@\w[\w.-]*)?", re.ASCII)


def is_hub_name(value: str) -> bool:
    """Whether it has the form of `google-t5/t5-small`, perhaps with `@revision`, and not that of a file."""
    return bool(_NAME.fullmatch(value)) and ".." not in value


def fetch(name: str, models: Sequence[str], configs: Sequence[str]) -> list[Path]:
    """The first of `models` that the repository has, and those of `configs` that it has.

    What is in the cache is used without a request: ranks start offline, and ids do not change by themselves.
    """
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise missing_extra(name) from error
    repository, _, revision = name.partition("@")
    place = {"repo_id": repository, "revision": revision or None}

    def download(file: str) -> Path | None:
        try:
            # Asked first, since a download tries again for half a minute before it says that it is offline.
            hub.get_hf_file_metadata(hub.hf_hub_url(filename=file, **place))
        except hub.errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            return None
        return Path(hub.hf_hub_download(filename=file, **place))

    held: dict[str, Path] = {}
    with suppress(ValueError):
        found = ((file, hub.try_to_load_from_cache(filename=file, **place)) for file in (*models, *configs))
        held = {file: Path(path) for file, path in found if isinstance(path, str)}
    settings, model = (
        [held[f] for f in configs if f in held],
        next((held[f] for f in models if f in held), None),
    )
    if model and settings:
        return [model, *settings]
    no_file = f"There is no file or folder {quote(name)}"
    try:
        # The model comes last, so that a download that was cut short is not taken for a whole one.
        settings = list(filter(None, map(download, configs)))
        model = next(filter(None, map(download, models)), None)
    except (hub.errors.HfHubHTTPError, hub.errors.HFValidationError) as error:
        cause = (
            f"{no_file}, and the Hugging Face Hub refuses a model of that name. Check the name. "
            "For a private or gated model, log in with `hf auth login`."
        )
        raise DataError(cause, code="not-found") from error
    except Exception as error:  # Each release of the library raises the errors of its own HTTP client.
        cause = (
            f"{no_file}, and the Hugging Face Hub cannot be reached: this machine seems to be offline. "
            "Open the data once while online, or give the path of the model's folder."
        )
        raise DataError(cause, code="offline") from error
    if model is None:
        cause = f"{no_file}, and the Hugging Face Hub has no {models[0]} under that name. Check the name."
        raise DataError(cause, code="not-found")
    return [model, *settings]


def missing_extra(file: str) -> DataError:
    return DataError("To use a tokenizer of your own, install Batchlens with its 'tokenizers' extra.", file)
