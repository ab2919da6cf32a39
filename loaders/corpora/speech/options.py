"""The options of the speech kind."""

from dataclasses import dataclass

from loaders.formats.options import FileOptions


@dataclass(frozen=True)
class Options(FileOptions):
    #: What the model divides the frame count by before CTC.
    stride: int = 1

    def __post_init__(self) -> None:
        if self.stride < 1:
            raise ValueError(f"stride must be at least 1, not {self.stride}.")
