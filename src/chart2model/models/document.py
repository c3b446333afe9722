"""The base of everything that is read from a study file or a model file."""

from pydantic import BaseModel, ConfigDict


class Document(BaseModel):
    """Frozen, and strict about unknown keys. Validators are built on first use, to keep start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
