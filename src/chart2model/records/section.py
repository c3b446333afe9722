"""The base of the study file's sections about records."""

from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from chart2model.errors import StudyError, suggestion

Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    """Frozen. An unknown key, at any depth, is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(
                    f'the key "{key}" is not known.{suggestion(key, cls.model_fields)} '
                    f"The keys there are: {', '.join(cls.model_fields)}"
                )
        return given

    @classmethod
    def parse(cls, given: Any, source: str | Path, where: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(part for part in (where, *first["loc"]) if isinstance(part, str) and part)
            problem = first["msg"].removeprefix("Value error, ")
            problem = "is missing. Add it" if first["type"] == "missing" else f"is wrong: {problem}"
            raise StudyError(f"{source}: {key or 'the file'} {problem}.") from None

    def changed(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)
