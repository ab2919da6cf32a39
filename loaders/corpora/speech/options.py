"""The options of the speech kind."""

from dataclasses import dataclass

from loaders.corpora.subsampling import check_subsampling
from loaders.formats.options import FileOptions


@dataclass(frozen=True)
class Options(FileOptions):
    #: What the model divides the frame count by before CTC.
    stride: int = 1
    #: In place of `stride`, a formula for the frames that are left of T: ((T - 1) // 2 - 1) // 2.
    subsampling: str | None = None

    def __post_init__(self) -> None:
        if self.stride < 1:
            raise ValueError(f"stride must be at least 1, not {self.stride}.")
        if self.subsampling:
            check_subsampling(self.subsampling)
            if self.stride > 1:
                raise ValueError("subsampling takes the place of stride. Remove one.")
