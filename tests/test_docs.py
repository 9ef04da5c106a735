"""The manual's examples run, and it names everything that is public."""

import importlib
import re

import pytest

from tools import course


def page(name):
    return (course.ROOT / name).read_text(encoding="utf-8")


def test_the_examples_of_a_lab_and_an_exercise_work():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page("docs/extending.md"), re.DOTALL):
        exec(example, names)
    names["lab"].set(rate=0.25, step=3)
    assert names["lab"].numbers == {"w": 0.125}
    assert "n - 1" in names["variance"].judge(lambda x: x.var(ddof=1)).message


def test_the_example_of_a_model_works():
    names = {}
    exec(re.search(r"```python\n(.*?)```", page("docs/reference.md"), re.DOTALL)[1], names)
    assert names["result"].trusted
    assert names["result"].summary().loc["w[1]", "mean"] == pytest.approx(3.93, abs=0.02)


@pytest.mark.parametrize(
    "module",
    [
        "views",
        "datasets",
        "tables",
        "history",
        "progress",
        "models.black_box",
        *(f"models.{path.stem}" for path in course.ROOT.glob("vi_helpers/models/[!_]*.py")),
    ],
)
def test_the_reference_names_everything_public(module):
    public = importlib.import_module(f"vi_helpers.{module}").__all__
    reference = page("docs/reference.md")
    assert [name for name in public if not re.search(rf"[`.]{name}\b", reference)] == []


def test_the_readme_lists_every_notebook():
    readme = page("README.md")
    assert [
        p.name for p in course.NOTEBOOKS if f"](notebooks/{p.name})" not in readme
    ] == []
