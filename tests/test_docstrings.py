"""Every public name describes all its parameters, and has an example that runs."""

import doctest
import inspect
import re

import matplotlib
import pytest
from matplotlib import pyplot

import rarelearn
from rarelearn import plots

PUBLIC = {name: getattr(module, name) for module in (rarelearn, plots) for name in module.__all__}


@pytest.mark.parametrize("name", [name for name in PUBLIC if name != "InputError"])
def test_every_parameter_is_listed_with_its_default(name):
    section = re.search(r"(?s)Parameters\n-+\n(.*?)\n\n", PUBLIC[name].__doc__)[1]
    listed = dict(re.findall(r"(?m)^(\w+) : (.*)", section))
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert list(listed) == list(parameters)
    for key, kind in listed.items():
        if said := re.search(r"default=(.*)", kind):
            assert said[1].replace('"', "'") == repr(parameters[key].default), key


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    pyplot.close("all")
    assert result.attempted
    assert not result.failed
