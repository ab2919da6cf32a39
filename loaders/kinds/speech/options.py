"""The options of the speech kind."""

from dataclasses import dataclass

from loaders.audio.features import FeatureName, Features
from loaders.core.phrases import option
from loaders.formats.options import ColumnOptions
from loaders.kinds.subsampling import check_subsampling
from loaders.kinds.tokenizing import refuse_two_vocabs
from loaders.tokenizers.options import TokenOptions
from loaders.tokenizers.vocab_formats import VocabFormat

#: Those that apply to TFRecords. The others are for audio and its transcripts.
OF_RECORDS = ("files", "holdout", "holdout_by", "stride", "subsampling")


@dataclass(frozen=True)
class Options(TokenOptions, ColumnOptions):
    #: What the model divides the frame count by before CTC.
    stride: int = 1
    #: In place of `stride`, a formula for the frames that are left of T: ((T - 1) // 2 - 1) // 2.
    subsampling: str | None = None
    #: What batches carry of the audio. By default fbank, or waveform with the tokenizer of Whisper
    #: or of a CTC model.
    features: FeatureName | None = None
    num_mels: int = Features.num_mels
    #: The rate that audio is resampled to.
    sample_rate: int = Features.sample_rate
    #: The folder that a manifest's relative paths start from, or that its absolute ones have moved to.
    audio_root: str | None = None
    #: The audio's own rate, for a manifest that counts samples and whose audio is absent.
    audio_rate: int | None = None
    #: The column of transcripts, where its name does not tell. For fairseq: wrd, ltr or phn.
    transcript: str | None = None
    #: A file that fixes the labels' ids.
    vocab: str | None = None
    vocab_format: VocabFormat | None = None
    #: How much of the audio the checks decode whole.
    decode_hours: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self.audio_features()
        refuse_two_vocabs("vocab", self.vocab, self.tokenizer)
        if self.stride < 1:
            raise ValueError(option("stride") + f" must be at least 1, not {self.stride}.")
        if self.audio_rate is not None and self.audio_rate < 1:
            raise ValueError(option("audio_rate") + f" must be at least 1, not {self.audio_rate}.")
        if self.decode_hours < 0:
            raise ValueError(option("decode_hours") + f" must be at least 0, not {self.decode_hours}.")
        if self.subsampling:
            check_subsampling(self.subsampling)
            if self.stride > 1:
                raise ValueError(
                    option("subsampling") + " takes the place of " + option("stride") + ". Remove one."
                )

    def audio_features(self) -> Features:
        return Features(self.features or Features.name, self.num_mels, self.sample_rate)
