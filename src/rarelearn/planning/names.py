"""What a column's name suggests. It only ever breaks a tie that the values leave."""

import re

_HINTS = {
    "id": {"id", "uuid", "guid", "rowid", "rownames", "unnamed", "serial"},
    "time": {"time", "timestamp", "ts", "date", "datetime", "step", "day", "week", "month", "year"},
    "birth": {"birth", "birthday", "birthdate", "dob", "born"},
}


def suggests(name: str, role: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return any(word.lower() in _HINTS[role] for word in words)
