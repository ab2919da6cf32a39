"""Drive the app: in process with AppTest, or in a real browser.

python -m tests.app.helpers OUT_DIR [--dark] "padding?data=demo:speech" ...    saves screenshots
"""

import html
import re
import sys
import tomllib
from functools import cache
from pathlib import Path

import pandas as pd
from streamlit import config
from streamlit.components.v2 import manifest_scanner
from streamlit.runtime.scriptrunner import script_runner
from streamlit.testing.v1 import AppTest

from benchmarks.browser import browser_page, serve, settle, visit

# Each AppTest would read every installed package's metadata again, which takes longer than the page.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)

ROOT = Path(__file__).resolve().parents[2]
# AppTest does not read the app's settings, and so would collect all garbage after each redraw.
for name, value in tomllib.loads((ROOT / "app/.streamlit/config.toml").read_text())["runner"].items():
    config.set_option(f"runner.{name}", value)
# Once other tests have imported Keras, Streamlit would clear its session and collect all the same.
script_runner._clean_problem_modules = lambda: None

PAGES = sorted(path.stem for path in (ROOT / "pages").glob("[a-z]*.py"))

__all__ = [
    "PAGES",
    "action",
    "browser_page",
    "go",
    "listed",
    "metrics",
    "open_app",
    "press",
    "run",
    "serve",
    "settle",
    "table",
    "text",
    "upload",
    "visit",
]


def open_app(page="overview", /, data="demo:translation", **query):
    """The app on a page. Keywords are URL parameters; `set_keyboard="nine"` stands for `set.keyboard`."""
    app = AppTest.from_file(str(ROOT / "app" / "streamlit_app.py"), default_timeout=120)
    query = {re.sub("^set_", "set.", name): value for name, value in {"data": data, **query}.items()}
    app.query_params.update({name: str(value) for name, value in query.items() if value is not None})
    return go(app, page)


def go(app, page):
    return run(app.switch_page(f"../pages/{page}.py"))


def run(target):
    """Run the app or a changed widget, and fail on any error that the app did not expect."""
    app = target.run()
    assert not app.exception, [each.value for each in app.exception]
    assert not any("did not expect" in each.value for each in app.error), text(app)
    return app


def metrics(app):
    return {each.label: each.value for each in app.metric}


def table(app, column):
    """The first table that has this column."""
    return next(each.value for each in app.dataframe if column in each.value)


def listed(app, column):
    """The list of rows to pick from that has this column. Hits stand in ‹angle marks›."""
    lists = []
    for body in (each.proto.body for each in app.get("html") if 'class="bl-item' in each.proto.body):
        cells = re.findall("<span[^>]*>(.*?)</span>", body.replace("<mark>", "‹").replace("</mark>", "›"))
        if "bl-head" in body:
            lists.append([])
        lists[-1].append(list(map(html.unescape, cells)))
    return next(pd.DataFrame(rows, columns=head) for head, *rows in lists if column in head)


def action(app, name):
    """The button of an action. Its key also says what it was drawn for."""
    return next(button for button in app.button if (button.key or "").partition("@")[0] == name)


def press(app, label):
    return run(next(button for button in app.button if button.label == label).click())


def upload(app, files):
    """Drop pairs of a name and bytes into the sidebar."""
    for name, content in files:
        app.sidebar.file_uploader[0].upload(name, content)
    return run(app)


def text(app):
    """What the page says outside its tables and charts."""
    markup = [each.proto.body for each in app.get("html") if not each.proto.body.startswith("<style")]
    kinds = (app.title, app.markdown, app.caption, app.text, app.error, app.warning, app.info, app.success)
    plain = [each.value for kind in kinds for each in kind]
    return "\n".join([*plain, *(html.unescape(re.sub("<[^>]+>", " ", body)) for body in markup)])


def screenshots(folder, targets, dark=False):
    """Save each `page?query` in full, and print where."""
    folder.mkdir(parents=True, exist_ok=True)
    with serve() as url, browser_page(dark=dark) as page:
        for target in targets:
            page.set_viewport_size({"width": 1440, "height": 900})
            visit(page, f"{url}/{target.removeprefix('overview')}")
            height = page.get_by_test_id("stMainBlockContainer").evaluate("node => node.scrollHeight")
            page.set_viewport_size({"width": 1440, "height": max(height, 1000)})
            page.wait_for_timeout(500)
            name = re.sub(r"\W+", "-", re.sub(r"data=(.*/(?=.*/))?", "", target))[:80]
            path = folder / f"{name}{'-dark' * dark}.png"
            page.screenshot(path=path)
            print(path)


if __name__ == "__main__":
    screenshots(Path(sys.argv[1]), [each for each in sys.argv[2:] if each != "--dark"], "--dark" in sys.argv)
