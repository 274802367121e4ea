import polars as pl
import pytest
from support import mixed

from rarelearn.cli.main import run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds data.csv, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    X, y = mixed()
    X.with_columns(row_id=pl.Series([f"{n:04}" for n in range(300)]), label=y).write_csv("data.csv")

    def command(line, status=0):
        assert run(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return command
