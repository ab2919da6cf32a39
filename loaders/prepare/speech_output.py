"""Speech records, and the folders of splits that they go to."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from loaders.core import DataError
from loaders.core.arrays import Array
from loaders.formats.protos import RawSequenceExample
from loaders.io.access import confine, file_in
from loaders.io.output import Output, open_output
from loaders.kinds.speech.description import NAME
from loaders.kinds.speech.frames import pack


def example_bytes(features: Array, labels: Iterable[int], more: Mapping[str, bytes | int]) -> bytes:
    """One `SequenceExample`, always the same bytes. A waveform is stored as one frame."""
    example = RawSequenceExample()
    context = example.context.feature
    context["labels"].int64_list.SetInParent()
    context["labels"].int64_list.value.extend(labels)
    for key, value in {"seq_len": len(features), **more}.items():
        (context[key].bytes_list if isinstance(value, bytes) else context[key].int64_list).value.append(value)
    example.feature_lists.feature_list.add(key="feats", value=pack(features.reshape(-1, features.shape[-1])))
    return bytes(example.SerializeToString(deterministic=True))


@contextmanager
def open_splits(
    out: str | os.PathLike[str],
    splits: Collection[str],
    within: Path | None,
    description: bytes | None,
    *,
    alone: bool,
    sources: Iterable[Path] = (),
) -> Iterator[Output]:
    """Stage the records of `splits`. One that is prepared `alone` joins the others that are there."""
    for split in splits:
        confine(file_in(Path(out).expanduser(), split), within)
    pattern = rf"({'|'.join(map(re.escape, splits))})/(.*\.tfrecords?|{re.escape(NAME)})"
    with open_output(out, "speech", pattern=pattern, sources=sources) as output:
        others = [name for name in output.earlier if alone and Path(name).parent.name not in splits]
        for folder in sorted({(output.folder / name).parent for name in others}):
            if ((folder / NAME).read_bytes() if (folder / NAME).is_file() else None) != description:
                cause = (
                    "This split has other features or another vocabulary, so the new one cannot join it. "
                    "Prepare all splits in one run, give each the same options and a vocab or a tokenizer's "
                    "file, or choose another output folder."
                )
                raise DataError(cause, str(folder), code="output-in-the-way")
        for name in others:
            output.keep(name)
        yield output
