import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from support import blobs, quick

from rarelearn import compare, evaluate, profile

NAMES = ["<script>alert(1)</script>", "=1+1", "a_b & 5%", "x|y"]
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@pytest.fixture(scope="module")
def hostile():
    X, y = blobs(shift=1.2)
    return pl.DataFrame(X, NAMES), np.where(y, NAMES[0], NAMES[1])


def test_users_text_stays_text(hostile, tmp_path):
    comparison = compare(
        dict.fromkeys(NAMES[:2], hostile), methods=dict.fromkeys(NAMES, "rusboost"), cv=2, n_jobs=1
    )
    for result in (comparison, profile(*hostile), evaluate(quick("auto").fit(*hostile))):
        assert "&lt;script&gt;alert" in result.to_html()
        assert "<script>alert" not in result.to_html() + result._repr_html_() + result.to_markdown()
    assert r"a\_b \& 5\%" in comparison.to_latex()
    assert r"x\|y" in comparison.to_markdown()
    comparison.to_csv(tmp_path / "trials.csv")
    assert "'=1+1" in pl.read_csv(tmp_path / "trials.csv")["method"]


def test_the_pages_size_ignores_the_rows():
    model = quick("linear").fit(*blobs())
    assert len(evaluate(model, *blobs(200_000, 20_000)).to_html()) < 50_000


@pytest.mark.skipif(BROWSER is None, reason="no Chromium is installed")
def test_the_slider_moves_the_confusion_matrix(hostile, tmp_path):
    (X, y), model = hostile, quick("auto").fit(*hostile)
    evaluate(model, X, y).to_html(path := tmp_path / "report.html")
    flagged, problems = model.predict(X) == NAMES[0], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 375, "height": 700}
        )
        for event in ("pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request))
        page.goto(path.as_uri())

        def matrix():
            return [
                int(page.inner_text(f"#{cell}"))
                for cell in ("caught", "alarms", "missed", "cleared")
            ]

        start = matrix()
        assert start[:2] == [flagged[y == name].sum() for name in NAMES[:2]]
        page.press("#slider", "Home")
        assert matrix() == [40, 260, 0, 0]
        page.click("#reset")
        assert matrix() == start
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert not problems


@pytest.mark.skipif(BROWSER is None, reason="no Chromium is installed")
@pytest.mark.parametrize("width", [375, 1200])
def test_money_segments_and_risks_in_a_browser(hostile, tmp_path, width):
    (X, y), problems = hostile, []
    X = X.with_columns(kind=np.where(X[NAMES[0]] > 0.8, NAMES[0] * 3, NAMES[2]))
    model = quick("auto", goal="cost:fn=100,fp=7,tp=2").fit(X, y)
    result = evaluate(model, X, y, by="kind")
    result.to_html(path := tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": width, "height": 700})
        for event in ("pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(path.as_uri())
        assert page.inner_text("#saving") == f"{result['saving'].value:,.0f}"
        page.press("#slider", "Home")
        # All 40 positives are reviewed at 2, and all 260 others at 7.
        assert [page.inner_text(f"#{one}") for one in ("unaided", "cost")] == ["4,000", "1,900"]
        captions = page.locator(".trend figcaption").all_inner_texts()
        assert {"Recall", "Saving", *NAMES[:2]} <= set(captions)
        assert NAMES[0] * 3 in page.locator(".trend .bars").first.inner_text()
        assert page.locator("script").count() == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not problems
