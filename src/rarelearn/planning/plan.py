"""What was found in a training table, on what evidence, and what was done about it."""

from dataclasses import dataclass
from typing import Literal

Topic = Literal["id", "copies", "synthetic", "groups", "time", "drift", "labels", "leak", "folds"]


@dataclass(frozen=True)
class Finding:
    topic: Topic
    # The column that it is about, or "".
    column: str
    evidence: str
    action: str

    def __str__(self) -> str:
        return f"{self.evidence} {self.action}".strip()


@dataclass(frozen=True, repr=False)
class Plan:
    """Prints as sentences, one finding a line."""

    findings: tuple[Finding, ...] = ()
    # Columns that are not features: ignored, given a role, or found to be ids.
    left_out: tuple[str, ...] = ()
    # The columns that the folds follow, whether named or found; "" if there is none.
    group_column: str = ""
    time_column: str = ""
    # Rows that were not learned from: copied, synthetic, or with a stray label.
    n_dropped: int = 0

    def columns(self, topic: Topic) -> list[str]:
        return [finding.column for finding in self.findings if finding.topic == topic]

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings))
