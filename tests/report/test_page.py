import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from ossa.report.page import Card, Page

HOSTILE = '"><script>$x_$ & {{ 7 * 7 }} 膝'


def test_users_text_stays_text_and_nothing_is_fetched(tmp_path):
    page = Page(HOSTILE, HOSTILE)
    for add in (page.heading, page.text, page.warning):
        add(HOSTILE)
    page.facts({HOSTILE: HOSTILE})
    page.table(pd.DataFrame({HOSTILE: [HOSTILE]}), HOSTILE)
    page.gallery([Card(HOSTILE, b"\xff\xd8", HOSTILE, HOSTILE)])
    for _ in range(2):
        with page.figure("../up", HOSTILE) as figure:
            figure.subplots().set_title(HOSTILE)
    page.write(tmp_path / "page.html", figures=tmp_path / "figures")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in html and "&lt;script&gt;$x_$ &amp; {{ 7 * 7 }} 膝" in html
    assert set(re.findall(r'(?:src|href)="(#|\w*:?)', html)) == {"#", "data:"}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"up.svg", "up-1.svg"}
    assert HOSTILE in ElementTree.parse(tmp_path / "figures/up.svg").getroot().itertext()


def test_a_table_rounds_leaves_gaps_empty_and_says_what_it_cut(tmp_path):
    page = Page("Table")
    page.table(pd.DataFrame({"n": [1, 2, 3, 4], "x": [-0.001, np.nan, 2.5, 9]}), limit=3)
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.findall(r"<td[^>]*>(.*?)</td>", html) == ["1", "0.00", "2", "", "3", "2.50"]
    assert "The first 3 of 4 rows" in html
