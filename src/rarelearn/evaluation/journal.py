"""Finished trials, one JSON line each, so that an interrupted comparison can resume."""

import json
from pathlib import Path
from typing import Any

from rarelearn.runtime.errors import require

_FIRST_LINE = '{"rarelearn_journal": 1}\n'


class Journal:
    """With no path, it only remembers."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.trials: dict[str, dict[str, Any]] = {}
        if path is None:
            return
        text = path.read_text(errors="replace") if path.exists() else ""
        require(
            text.startswith(_FIRST_LINE) or not text,
            f"{path} is not a journal of rarelearn compare. Name a new file.",
        )
        for line in text.splitlines()[1:]:
            try:
                key, trial = json.loads(line)
            except (ValueError, TypeError):
                # Cut short by the interruption, so it is run again.
                continue
            if "error" not in trial:  # Its cause may have been put right since.
                self.trials[key] = trial
        self._append("\n" if text else _FIRST_LINE)

    def record(self, key: str, trial: dict[str, Any]) -> None:
        self.trials[key] = trial
        self._append(json.dumps([key, trial]) + "\n")

    def _append(self, text: str) -> None:
        if self._path is not None:
            with self._path.open("a") as stream:
                stream.write(text)
