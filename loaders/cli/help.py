"""How the help shows options."""

from __future__ import annotations

from typing import Any

from typer.core import TyperGroup


class Commands(TyperGroup):
    """A flag takes no value, so no type follows it. Typer would print `--json <bool>`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _untype_flags(self, ctx)
        return super().parse_args(ctx, args)


def _untype_flags(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _untype_flags(each, context)
