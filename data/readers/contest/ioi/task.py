"""An IOI task's settings."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from upsolve.data.readers.leniency import fold


class Task(Struct):
    """problem.json, with the keys of both layouts."""

    time_limit: str | float = ""
    memory_limit: str | float = ""
    name: str = ""
    score_precision: Annotated[int, Meta(ge=0, le=15)] = 2
    code: str = ""
    task_type: str = ""
    task_type_params: dict[str, Any] = {}
    title: str = ""
    type: str = ""
    has_grader: bool | None = None
    has_checker: bool | None = None
    num_processes: int = 1
    grader_name: str = "grader"

    @property
    def is_export(self) -> bool:
        return bool(self.task_type)

    @property
    def kind(self) -> str:
        return (self.task_type or self.type or "Batch").lower()

    @property
    def short_name(self) -> str:
        return self.code if self.is_export else self.name

    def parameter(self, name: str) -> str:
        """An export's `task_type_parameters_TYPE_name`, or the empty string."""
        values = self.task_type_params.items()
        return next((str(value) for key, value in values if fold(key).endswith(fold(name))), "")
