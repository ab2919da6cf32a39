import loaders

ALIGNED = "1\tnihao。\t你_好__。\n2\tlvse\t绿_色_\n3\tzherne？\t这__儿呢_？\n"
ROWS = [("nihao。", "你_好__。"), ("lvse", "绿_色_"), ("zherne？", "这__儿呢_？")]


def write(folder, text, name="zh.tsv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return path


def only(dataset):
    (corpus,) = dataset.values()
    return corpus


def rows(dataset):
    corpus = only(dataset)
    return [(corpus.text(row, "pinyin"), corpus.text(row, "hanzi")) for row in range(len(corpus))]


def places(findings):
    return [(finding.code, finding.line, finding.position) for finding in findings]


def check(path, **options):
    """The findings at rows. A file of a few rows also draws a warning about its tiny vocabulary."""
    findings = loaders.check(loaders.load(path, on_error="skip", **options)).findings
    return [finding for finding in findings if finding.line is not None]
