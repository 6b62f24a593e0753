import runpy
import sys
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture
def run_job(monkeypatch, tmp_path):
    def run(command, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(JOBS)
        monkeypatch.setattr(sys, "argv", [f"{command}.py", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            runpy.run_path(str(JOBS / f"{command}.py"), run_name="__main__")
        return stopped.value.code

    return run


@pytest.mark.parametrize(
    "line",
    [
        ["humanize", "/corpus", "out"],
        ["train", "/corpus", "./out", "seed=1"],
        ["scan", "--model", "/detector", "/dumps", "../out"],
    ],
)
def test_a_relative_out_is_refused(run_job, line, tmp_path):
    assert "out' is relative" in run_job(*line)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["humanize", "train", "scan"])
def test_an_absolute_out_reaches_the_command(run_job, command, tmp_path, capsys):
    assert run_job(command, "missing.jsonl", tmp_path / "out") == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("hidetect: ")


def test_help_is_the_commands_own(run_job, capsys):
    assert run_job("scan", "--help") == 0
    assert "--text-field" in capsys.readouterr().out
