"""Run the `pesweep` command in this process."""

import pytest

from pesweep.cli import main


def command(capsys, *words):
    """The exit status or the error's message, and what was printed."""
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, words)))
    return ended.value.code, capsys.readouterr().out
