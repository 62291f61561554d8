"""Running a command in the test's own process, where torch is imported already."""

from typer.testing import CliRunner

from pavecam.cli.main import app


def run_here(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
