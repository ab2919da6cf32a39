"""Imports point one way, and the public names stay."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import loaders
from loaders.io import cache
from loaders.kinds.registry import KINDS

ROOT = Path(__file__).parents[1]
FRAMEWORKS = ("tensorflow", "keras", "torch")
BUILT_ON = {"preference": ["loaders.kinds.chat"]}
KNOW_KINDS = (
    *(f"loaders/{folder}/" for folder in ("kinds", "detect", "classic", "prepare", "demo")),
    "loaders/frameworks/classic.py",
    "loaders/recipe/upgrade.py",
    # The pinyin page, and the judge behind it. One of its fields is called pinyin too.
    "pages/pinyin.py",
    "loaders/pinyin/",
    "loaders/analysis/pinyin.py",
    "loaders/charts/ruby.py",
)
#: The names of a page, a folder and a control, a word in a message, NumPy's algorithm and Arrow's tables.
OTHER_MEANINGS = {
    ("app/router.py", "pinyin"),
    ("pages/overview.py", "pinyin"),
    ("loaders/io/cache.py", "pinyin"),
    ("app/chats.py", "chat"),
    ("loaders/checks/languages.py", "chat"),
    ("loaders/checks/folding.py", "table"),
    ("loaders/io/store.py", "table"),
}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def under(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(
    ("folder", "forbidden", "but"),
    [
        ("loaders", ["app", "pages", "benchmarks", "tests"], []),
        ("app", ["pages", *FRAMEWORKS], []),
        ("loaders/core", ["loaders"], ["loaders.core"]),
        ("loaders/io", ["loaders"], ["loaders.core", "loaders.io"]),
        ("loaders/formats", ["loaders"], ["loaders.core", "loaders.io", "loaders.formats"]),
        (
            "loaders/tokenizers",
            ["loaders"],
            ["loaders.core", "loaders.io", "loaders.formats", "loaders.tokenizers"],
        ),
        ("loaders/batching", ["loaders"], ["loaders.core", "loaders.batching"]),
        ("loaders/kinds", ["loaders.detect", "loaders.prepare", "loaders.batching", "loaders.review"], []),
        ("loaders/review", ["loaders.checks"], []),
        ("loaders/export", ["loaders.report"], []),
        ("loaders/pinyin", ["loaders"], ["loaders.core", "loaders.io", "loaders.pinyin"]),
        ("loaders/analysis", ["altair", "streamlit"], []),
        *(
            (f"loaders/kinds/{k}", [f"loaders.kinds.{o}" for o in KINDS if o != k], BUILT_ON.get(k, []))
            for k in KINDS
        ),
    ],
)
def test_a_layer_does_not_import_those_above_it(folder, forbidden, but):
    assert [each for each in imports(folder) if under(each[1], *forbidden) and not under(each[1], *but)] == []


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too."""

    def module(path):
        return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")

    found = [each for folder in ("loaders", "app", "pages") for each in imports(folder)]
    graph = {module(path): set() for path, _ in found}
    for path, name in found:
        graph[module(path)].add(name if name in graph else name.rpartition(".")[0])
    assert "loaders.core.field" in graph["loaders.core.corpus"]
    TopologicalSorter(graph).prepare()  # Its CycleError lists the modules.


def test_the_folders_import_one_way():
    graph = defaultdict(set)
    for path, name in imports("loaders"):
        own = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if under(name, "loaders"):
            graph[own] |= {name.split(".")[1]} - {own}
    assert "core" in graph["io"]
    TopologicalSorter(graph).prepare()  # Its CycleError lists the folders.


def named_kinds(path):
    """In strings, as a demo, or by importing one kind's module."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.removeprefix("demo:")
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names)
            yield from (name.split(".")[2] for name in names if name.startswith("loaders.kinds."))


def test_only_a_kind_s_own_code_names_it():
    files = (path for folder in ("loaders", "app", "pages") for path in (ROOT / folder).rglob("*.py"))
    found = {(path.relative_to(ROOT).as_posix(), name) for path in files for name in named_kinds(path)}
    named = {(file, name) for file, name in found if name in KINDS and not file.startswith(KNOW_KINDS)}
    assert named <= OTHER_MEANINGS


def test_only_the_bridges_import_a_framework():
    assert {path.parent.name for path, name in imports("loaders") if under(name, *FRAMEWORKS)} == {
        "frameworks",
        "hf",
    }


def test_loading_and_batching_import_no_framework_and_no_interface():
    script = (
        "import sys, loaders; corpus = loaders.load('demo:speech', on_error='skip')['train']\n"
        "list(loaders.Loader(corpus, loaders.Batching(batch_size=8))); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not modules & {*FRAMEWORKS, "streamlit", "altair"}


def test_the_manual_lists_the_public_names():
    manual = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in loaders.__all__ if f"`{name}" not in manual] == []


def test_the_caches_key_covers_all_that_reading_imports():
    covered = set(map(Path, cache.code_files()))
    found = {name for path, name in imports("loaders") if path in covered and path.name != "loading.py"}
    assert {name.split(".")[1] for name in found if under(name, "loaders")} <= set(cache.CODE)
    others = {name.split(".")[0].lower() for name in found} - {*sys.stdlib_module_names, "loaders"}
    others -= {"backports", "compression"}  # zstd, by the version of Python.
    # These run tasks, place or fetch files, check CRCs, decode audio for batches, or name languages for the
    # spec, which is in the key itself. `datasets` takes rows that were read, and `google` is protobuf.
    assert others - cache.LIBRARIES == {
        "datasets",
        "distributed",
        "filelock",
        "fsspec",
        "google",
        "google_crc32c",
        "huggingface_hub",
        "langcodes",
        "loky",
        "platformdirs",
        "soundfile",
        "soxr",
    }
