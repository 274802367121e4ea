"""What a column's name suggests about it."""

import re

_IDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed"}
_IDS |= {"ref", "serial"}
_ENTITIES = {"customer", "cust", "client", "user", "account", "acct", "patient", "subject"}
_ENTITIES |= {"person", "member", "card", "device", "household", "policy", "borrower", "student"}
_ENTITIES |= {"employee"}
_NUMBERS = {"no", "nr", "num", "number", "code"}
_TIMES = {"time", "timestamp", "date", "datetime", "dt", "step", "day", "week", "month", "year"}
_BIRTHS = {"birth", "birthday", "birthdate", "dob", "born"}


class Name:
    def __init__(self, text: str) -> None:
        words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}
        self.words = words
        self.is_entity, self.is_time = bool(words & _ENTITIES), bool(words & _TIMES)
        self.is_birth = bool(words & _BIRTHS)
        numbered = self.is_entity and words & _NUMBERS and "of" not in words
        joined = any(word.removesuffix("id") in _ENTITIES for word in words - _ENTITIES)
        self.is_id = bool(words & _IDS or numbered or joined)
