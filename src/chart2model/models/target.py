"""What a model predicts."""

from typing import Literal

from chart2model.models.document import Document

OutcomeType = Literal["binary", "time-to-event", "continuous", "ordinal", "multinomial"]


class Target(Document):
    """The outcome column, and what its labels mean."""

    column: str
    type: OutcomeType = "binary"
    event: str = ""
    non_event: str | None = None  # for a time to event, the label of censoring
    label: str | None = None
    time: str | None = None
    horizon: float | None = None
    other_horizons: list[float] = []  # noqa: RUF012
    competing: list[str] = []  # noqa: RUF012
    censored: list[str] = []  # noqa: RUF012
    levels: list[str] = []  # noqa: RUF012

    @property
    def title(self) -> str:
        plain = self.event.lower() in ("", "1", "yes", "true") and not self.competing
        return self.label or (self.column if plain else f"{self.column} = {self.event}")

    @property
    def censoring(self) -> list[str]:
        """The labels that mean no event."""
        return self.censored or ([self.non_event] if self.non_event else [])

    @property
    def is_risk(self) -> bool:
        return self.type in ("binary", "time-to-event")
