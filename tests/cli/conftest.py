import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import sensors

from streamsim.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, fails=False):
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


def hear_ctrl_c():
    """A test run in the background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start(tmp_path):
    """Start a command as a process of its own, with pipes."""
    started = []

    def start(command, module="streamsim"):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        arguments = [sys.executable, "-m", module, *command.split()]
        started.append(
            subprocess.Popen(
                arguments, cwd=tmp_path, text=True, bufsize=1, preexec_fn=hear_ctrl_c, **pipes
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def log(tmp_path):
    """The lines of log.csv: a sensor log with a lab value on one row in three."""
    frame, y = sensors(900)
    text = frame.assign(lab=y.where(np.arange(900) % 3 == 0)).round({"temp": 2}).to_csv(index=False)
    (tmp_path / "log.csv").write_text(text)
    return text.splitlines(keepends=True)
