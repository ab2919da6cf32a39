import threading
from itertools import islice

import numpy as np
import pytest

import loaders
from loaders import DataError, classic
from loaders.formats.tfrecord import frame
from loaders.kinds.pinyin.vocab import vocab_json
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.speech_output import example_bytes


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def records(*utterances):
    """Each utterance's features all equal its number of frames."""
    return b"".join(
        frame(example_bytes(np.full((n, 13), n, np.float32), map(ALPHABET.index, text), {}))
        for n, text in utterances
    )


@pytest.fixture
def speech_folder(tmp_path):
    splits = {
        "train-clean-100/train_0": [(30, "BA"), (20, "B")],
        "train-clean-100/train_7": [(750, "C")],
        "train-other-500/train_1": [(150, "D"), (25, "AA")],
        "dev-clean/dev-clean": [(30, "BA"), (20, "B")],
        "test-clean/test-clean": [(11, "A")],
        "test-other/test-other": [(12, "B")],
    }
    return write(tmp_path, {f"{name}.tfrecords": records(*rows) for name, rows in splits.items()})


def test_sparse_speech_labels_keep_the_letter_a(speech_folder):
    batches = classic.speech(speech_folder, "val", shuffle=False)
    ((feats, labels, seq_len),) = batches
    assert (feats.shape, feats.dtype, seq_len.dtype, labels.values.dtype) == ((2, 30, 13), "f4", "i4", "i4")
    assert seq_len.tolist() == [30, 20]
    assert [part.tolist() for part in labels] == [[[0, 0], [0, 1], [1, 0]], [1, 0, 1], [2, 2]]
    assert (batches.alphabet, batches.num_classes) == ("ABCDEFGHIJKLMNOPQRSTUVWXYZ' ", 29)


def test_train_joins_its_splits_and_can_start_shortest_first(speech_folder):
    batches = classic.speech(speech_folder, "train", shortest_first=True)
    assert [seq_len.tolist() for _, _, seq_len in batches] == [[20, 25, 30], [150], [750]]
    batches.set_epoch(0)
    assert [labels.values.tolist() for _, labels, _ in batches] == [[1, 0, 0, 1, 0], [3], [2]]
    for feats, _, seq_len in batches:
        assert feats.sum(axis=(1, 2)).tolist() == (13 * seq_len**2).tolist()
    resumed = classic.speech(speech_folder, "train", shortest_first=True)
    resumed.loader.load_state_dict(batches.loader.state_dict(steps=2))
    assert [seq_len.tolist() for _, _, seq_len in resumed] == [[750]]


def test_joined_splits_keep_their_ledgers_and_places(speech_folder):
    for name in ("train-clean-100/train_0", "train-other-500/train_1"):
        file = speech_folder / f"{name}.tfrecords"
        file.write_bytes(file.read_bytes()[:-5])
    loader = classic.speech(speech_folder, "train", on_error="skip").loader
    assert (loader.ledger.read, loader.ledger.used, loader.ledger.rejected) == (5, 3, {"corrupt-record": 2})
    file, record = loader.corpus.place(2)
    assert (file.endswith("train_1.tfrecords"), record) == (True, 1)


def test_test_splits_are_joined_only_when_asked(speech_folder):
    with pytest.raises(ValueError, match="test-clean or test-other"):
        classic.speech(speech_folder, "test")
    ((_, _, seq_len),) = classic.speech(speech_folder, ["test-clean", "test-other"], shuffle=False)
    assert seq_len.tolist() == [11, 12]


def test_the_decoders_input_is_the_target_shifted_without_its_end(tmp_path):
    write(
        tmp_path, {"translate-train-00000-of-shuffle": "5 6 1\t7 8 9 1\n4 1\t3 1\n" + "2 " * 256 + "1\t2 1\n"}
    )
    batches = classic.translation(tmp_path, shuffle=False)
    assert [[part.tolist() for part in batch] for batch in batches] == [
        [
            [[5, 6, 1], [4, 1, 0]],
            [[0, 7, 8, 9], [0, 3, 0, 0]],
            [[7, 8, 9, 1], [3, 1, 0, 0]],
            [[1, 1, 1, 1], [1, 1, 0, 0]],
        ]
    ]
    assert batches.loader.ledger.dropped == {"max_length": 1}
    assert batches.loader.batching.buckets[11:18] == (19, 20, 22, 24, 26, 28, 30)


def test_one_pass_over_real_pairs_gives_them_all_within_the_budget(real_data):
    batches = list(classic.translation(real_data / "translation/ntrex-shards"))
    assert sum(len(source) for source, *_ in batches) == 1997
    assert max(part.size for batch in batches for part in batch) <= 4096


def test_lm_batches_are_sparse_one_hot_and_keep_the_tail(tmp_path):
    write(tmp_path, {"train.txt": "a b\nb\na\n", "token2id.txt": "a\t0\nb\t1\n<eos>\t2\n"})
    ((inputs, targets, count),) = classic.lm(tmp_path, min_length=5)
    assert inputs.indices[:, 2].tolist() == [2, 0, 1, 2, 1, 2, 0]
    assert targets.indices[:, 2].tolist() == [0, 1, 2, 1, 2, 0, 2]
    assert targets.indices[-3:, :2].tolist() == [[0, 4], [1, 0], [1, 1]]
    assert (count, inputs.dense_shape.tolist(), inputs.values.tolist()) == (7, [2, 5, 3], [1] * 7)


def test_cntks_fixture_gives_its_figures(real_data):
    batches = list(classic.lm(real_data / "lm/cntk-tiny", min_length=3, batch_size=2))
    assert len(batches) == 24
    assert sum(inputs.dense_shape[0] for inputs, _, _ in batches) == 48
    assert sum(count for _, _, count in batches) == 192


def test_a_dataset_gets_the_recipes_options_unless_it_has_its_own():
    by_path = classic.lm("demo:lm").loader.corpus
    assert classic.lm(loaders.load("demo:lm")).loader.corpus.fingerprint == by_path.fingerprint
    own = loaders.load("demo:lm", min_length=7)
    assert classic.lm(own).loader.corpus is own["train"]
    with pytest.raises(ValueError, match="need a kbqa dataset"):
        classic.kbqa(own)


@pytest.fixture
def kbqa_folder(tmp_path):
    return write(
        tmp_path,
        {
            "kb.txt": "Red Sky|starring|Ann\nRed Sky|starring|Bo\n",
            "qa_train.txt": "who is in [Red Sky]\tAnn|Bo\n[Ann] films\tRed Sky\n",
            "qa_test.txt": "which films is [Bo] seen in\tRed Sky\n",
        },
    )


def test_kbqa_batches_are_time_major_with_layouts_and_answer_sets(kbqa_folder):
    batches = classic.kbqa(kbqa_folder, shuffle=False)
    (batch,) = batches
    ann, bo, film, starring = (batches.vocab[name] for name in ("Ann", "Bo", "Red Sky", "starring"))
    assert batch["input_seq_batch"].shape == (batches.t_encoder, 3) == (6, 3)
    assert batch["input_seq_batch"][:, 2].tolist() == [ann, batches.vocab["films"], 0, 0, 0, 0]
    assert batch["seq_len_batch"].tolist() == [4, 4, 2]
    assert batch["ans_label_batch"].tolist() == [ann, bo, film]
    assert batch["gt_layout_batch"].T.tolist() == [[0, 1, 2, 3, 3]] * 3
    assert batch["ans_set_labels_list"] == [{ann, bo}, {ann, bo}, {film}]
    assert batch["question_id_list"] == [0, 0, 1]
    assert batches.kb.tolist() == [[film, starring, ann], [film, starring, bo]]
    assert all(value.dtype == np.int32 for value in [batches.kb, *list(batch.values())[:4]])


def test_kbqa_runs_for_one_pass_or_for_ever(kbqa_folder):
    batches = classic.kbqa(kbqa_folder, batch_size=2, shuffle=False)
    assert [batch["question_id_list"] for batch in islice(batches.endless(), 5)] == [[0, 0], [1]] * 2 + [
        [0, 0]
    ]
    assert batches.loader.epoch == 2
    (batch,) = classic.kbqa(kbqa_folder, per_answer=False, shuffle=False)
    assert batch["question_id_list"] == [0, 1]


def test_users_bring_their_own_layout(kbqa_folder):
    (batch,) = classic.kbqa(kbqa_folder, "test", modules=["<eos>", "hop"], layout=["hop", "hop"], t_decoder=3)
    assert batch["gt_layout_batch"].tolist() == [[1], [1], [0]]
    with pytest.raises(ValueError, match="need a t_decoder of 4, not 3"):
        classic.kbqa(kbqa_folder, t_decoder=3)
    with pytest.raises(ValueError, match="'hop' among the modules"):
        classic.kbqa(kbqa_folder, layout=["hop"])


@pytest.mark.parametrize("name", ["t_encoder", "T_encoder"])
def test_kbqa_pads_to_a_given_t_encoder_and_cuts_no_question(kbqa_folder, name):
    (usual,), (wide,) = classic.kbqa(kbqa_folder), classic.kbqa(kbqa_folder, **{name: 9})
    assert wide["input_seq_batch"].tolist() == usual["input_seq_batch"].tolist() + [[0, 0, 0]] * 3
    with pytest.raises(ValueError, match="needs a t_encoder of 4, not 3"):
        classic.kbqa(kbqa_folder, **{name: 3})


@pytest.mark.parametrize(("prefetch_num", "threads"), [(0, 0), (10, 1)])
def test_kbqa_prefetches_as_asked(kbqa_folder, prefetch_num, threads):
    batches = iter(classic.kbqa(kbqa_folder, batch_size=1, prefetch_num=prefetch_num))
    before = set(threading.enumerate())
    next(batches)
    assert len(set(threading.enumerate()) - before) == threads


def test_real_questions_give_one_sample_an_answer(real_data):
    batches = classic.kbqa(real_data / "kbqa/MetaQA/1-hop", "dev", on_error="skip")
    assert batches.t_encoder == 11
    assert sum(len(batch["question_id_list"]) for batch in batches) == 18_985
    assert batches.kb.shape == (8107, 3)


@pytest.fixture
def pinyin_folder(tmp_path):
    rows = [
        ("womenqubeijing。", "我_们__去_北__京___。"),
        ("nihao，womenqubeijing。", "你_好__，我_们__去_北__京___。"),
    ]
    return write(tmp_path, {"zh.tsv": "".join(f"{at}\t{p}\t{h}\n" for at, (p, h) in enumerate(rows * 7))})


def test_pinyin_batches_hold_clauses_and_sentences_once_and_drop_the_last(pinyin_folder):
    batches = classic.pinyin(pinyin_folder, batch_size=4, shuffle=False)
    assert len(batches) == len(list(batches)) == 21 // 4
    letters, hanzi = next(iter(batches))
    assert (letters.shape, letters.dtype, hanzi.shape, hanzi.dtype) == ((4, 21), "i4", (4, 21), "i4")
    assert list(map(batches.codec.decode, hanzi[:3])) == [
        "我们去北京。",
        "我们去北京。",
        "你好，我们去北京。",
    ]
    assert batches.codec.encode("womenqubeijing。").tolist() == [letters[0].tolist() + [0] * 29]


@pytest.mark.parametrize(("keyboard", "ids"), [("qwerty", [6, 15, 1, 38]), ("nine", [3, 6, 1, 20])])
def test_a_typed_e_is_a_letter_on_both_keyboards(pinyin_folder, keyboard, ids):
    codec = classic.pinyin(pinyin_folder, keyboard=keyboard).codec
    write(pinyin_folder, {"saved.json": vocab_json(codec.pinyin, codec.hanzi)})
    for one in (codec, classic.PinyinCodec.open(pinyin_folder / "saved.json")):
        assert one.encode("En|。").tolist() == [ids + [0] * 46]


def test_the_codec_is_as_wide_as_max_length(pinyin_folder):
    codec = classic.pinyin(pinyin_folder, batch_size=4, max_length=80).codec
    write(pinyin_folder, {"saved.json": vocab_json(codec.pinyin, codec.hanzi)})
    for one in (codec, classic.PinyinCodec.open(pinyin_folder / "saved.json", max_length=80)):
        assert one.encode("nihao").shape == (1, 80)


def test_the_evaluation_file_keeps_commas_slips_and_long_rows(pinyin_folder, tmp_path_factory):
    codec, folder = classic.pinyin(pinyin_folder).codec, tmp_path_factory.mktemp("eval")
    text = "NUM,PINYIN,EXPECTED\r\n1,nihao。,你好。\r\n\r\n2,ni,hao,你,好\r\n3,ni,你好吗\r\n"
    write(folder, {"a.csv": text, "long.csv": f"{text}4,{'a' * 60},啊\n", "bad.csv": f"{text}5,ni\n"})
    nums, matrix, expected = codec.evaluation(folder / "a.csv")
    assert (nums, expected) == (["1", "2", "3"], ["你好。", "你,好", "你好吗"])
    assert np.array_equal(
        matrix, np.concatenate([codec.encode(text) for text in ("nihao。", "ni,hao", "ni")])
    )
    assert codec.evaluation(folder / "long.csv")[1][3].tolist() == [2] * 60
    with pytest.raises(DataError, match=r"bad\.csv:6: Expected NUM"):
        codec.evaluation(folder / "bad.csv")
