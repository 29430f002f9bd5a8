"""A setting is declared once, as a dataclass's field. This reads what its flag needs from it."""

from dataclasses import MISSING, fields
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints


class Option(NamedTuple):
    type: Any
    default: Any
    help: str
    limits: tuple[float, ...]  # the lowest and the highest value, if there are any
    choices: list[Any]

    def allows(self, value: Any) -> bool:
        return not self.choices or value in self.choices


def options_of(settings: type) -> dict[str, Option]:
    """Each field with a default: `x: int = 1`, or `x: Annotated[int, "help", low, high] = 1`."""
    hints, options = get_type_hints(settings, include_extras=True), {}
    for field in fields(settings):
        hint = hints[field.name]
        kind, meaning, *allowed = get_args(hint) if get_origin(hint) is Annotated else (hint, "")
        choices = list(allowed.pop()) if len(allowed) == 1 else []
        if get_origin(kind) is Literal:
            kind, choices = type(field.default), list(get_args(kind))
        if field.default is not MISSING:
            options[field.name] = Option(kind, field.default, meaning, tuple(allowed), choices)
    return options
