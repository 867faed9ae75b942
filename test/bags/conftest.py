import pytest

from twist_tools.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Return a function that runs twist-tools in `tmp_path`, and returns its status and text."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = main(line.split())
        return status, "".join(capsys.readouterr())

    return command
