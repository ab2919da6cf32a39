"""The audio of a clean copy, where the files of rows do not hold it themselves."""

from __future__ import annotations

import shutil
from collections.abc import Collection

from loaders.core.finding import Place
from loaders.formats.rows import Targets
from loaders.formats.samples import Sidecar, is_audio
from loaders.kinds.spec import Spec
from loaders.kinds.speech.tarred import Tarred, tars_of


def copy_audio(spec: Spec, removed: Collection[Place], targets: Targets) -> None:
    """The audio that a manifest names by its path stays where it is."""
    if tars_of(spec):
        Tarred(spec).copy(removed, targets)
    for form in spec.formats:
        if isinstance(form, Sidecar) and (form.file.name, 1) not in removed:
            for audio in map(form.beside, filter(is_audio, form.endings)):
                with audio.open() as old, targets(audio).open("xb") as new:
                    shutil.copyfileobj(old, new)
