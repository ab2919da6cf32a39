"""Tokenizers by name, through the Hub's own client and a Hub on the loopback interface."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import loaders
from loaders.recipe import Recipe
from loaders.tokenizers import open_tokenizer
from tests.corpora.helpers import clean, write
from tests.corpora.models import word_level

client = pytest.importorskip("huggingface_hub")

NAME, FIRST, SECOND = "some/model", "1" * 40, "2" * 40
FILES = {
    "config.json": "{}",
    "tokenizer.json": word_level(),
    "tokenizer_config.json": "{}",
    "generation_config.json": '{"eos_token_id": [8, 9]}',
    "chat_template.jinja": "plain",
    "additional_chat_templates/tool_use.jinja": "tools",
    "model.safetensors": "",
}
TEMPLATES = {"default": "plain", "tool_use": "tools"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        path = urlsplit(self.path).path
        self.server.requests.append(path)
        if path.startswith(f"/api/models/{NAME}"):
            revision, file = path.partition("/revision/")[2] or "main", None
        elif path.startswith(f"/{NAME}/resolve/"):
            revision, file = path.partition("/resolve/")[2].split("/", 1)
        else:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        commit = self.server.refs.get(unquote(revision), revision)
        if (files := self.server.commits.get(commit)) is None:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        info = {"id": NAME, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        body = (json.dumps(info) if file is None else files[file]).encode()
        return self.answer(200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}, body)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.refs = [], {"main": FIRST, "refs/pr/1": SECOND}
        server.commits = {FIRST: dict(FILES), SECOND: FILES | {"chat_template.jinja": "proposed"}}
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def config_of(name=NAME):
    return open_tokenizer(name, Path(__file__)).config


def cache(*files):
    for file in files:
        client.hf_hub_download(NAME, file)


def go_offline(server):
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "held", [[], ["config.json", "tokenizer.json"], ["tokenizer.json", "tokenizer_config.json"]]
)
def test_what_the_cache_lacks_is_fetched_and_a_whole_cache_costs_no_request(server, held):
    cache(*held)
    config = config_of()
    assert (config.templates, config.stops) == (TEMPLATES, {"</s>", 8, 9})
    assert not any("safetensors" in path for path in server.requests)
    server.requests.clear()
    assert (config_of(), server.requests) == (config, [])


def test_a_model_with_no_configuration_is_asked_for_once_too(server):
    server.commits[FIRST] = {"tokenizer.json": word_level()}
    config = config_of()
    server.requests.clear()
    assert (config_of(), server.requests) == (config, [])


def test_a_cache_is_filled_up_from_its_own_commit(server):
    cache("tokenizer.json")
    server.refs["main"] = SECOND
    assert config_of().templates == TEMPLATES


def test_offline_the_error_names_what_the_cache_lacks(server):
    cache("config.json", "tokenizer.json")
    go_offline(server)
    with pytest.raises(loaders.DataError, match=r"without tokenizer_config\.json.*chat template.*offline"):
        config_of()


def test_a_download_that_was_cut_short_is_not_taken_for_a_whole_one(server):
    open_tokenizer(NAME, Path(__file__)).configs[-1].unlink()
    go_offline(server)
    with pytest.raises(loaders.DataError, match=r"without chat_template\.jinja, .*offline"):
        config_of()


def test_a_cache_that_transformers_filled_works_offline(server):
    cache(*(name for name in FILES if name != "generation_config.json"))
    go_offline(server)
    assert config_of().templates == TEMPLATES


def test_a_pull_request_is_a_revision_also_in_a_recipe(server, tmp_path):
    name = f"{NAME}@refs/pr/1"
    assert [config_of(each).templates["default"] for each in (name, NAME)] == ["proposed", "plain"]
    dataset = clean(write(tmp_path / "data", {"train.txt": "the cat\n"}), tokenizer=name)
    Recipe.of(dataset, loaders.Batching(batch_size=1)).save(tmp_path / "recipe.toml")
    server.requests.clear()
    recipe = Recipe.open(tmp_path / "recipe.toml")
    assert (recipe.options["tokenizer"], len(recipe.load()["train"]), server.requests) == (name, 1, [])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (NAME, "is on the Hugging Face Hub, but has no tokenizer.json.*save_pretrained"),
        (f"{NAME}@refs/pr/2", "no such revision"),
        ("other/model", "Check the name"),
    ],
)
def test_what_the_hub_lacks_is_named(server, name, said):
    server.commits[FIRST] = {"config.json": "{}", "vocab.json": "{}", "merges.txt": ""}
    with pytest.raises(loaders.DataError, match=said):
        config_of(name)
