"""The `mfhodg` command. Its subcommands import what they need only when they run."""

import pkgutil
from importlib import import_module

import click

from mfhodg import __version__


class _Modules(click.Group):
    """Its commands are the `main` of the modules in `package` whose names have `prefix`."""

    def __init__(self, name: str, package: str, prefix: str, summary: str) -> None:
        super().__init__(name, help=summary)
        self._package = package
        self._prefix = prefix

    def _modules(self) -> list[str]:
        folders = import_module(self._package).__path__
        names = (module.name for module in pkgutil.iter_modules(folders))
        own = (n.removeprefix(self._prefix) for n in names if n.startswith(self._prefix))
        return [name for name in own if name not in PLUMBING and not name.startswith("_")]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *self._modules()])

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in self._modules():
            return import_module(f"{self._package}.{self._prefix}{name}").main
        return super().get_command(ctx, name)


PLUMBING = ("options", "report", "tasks")  # modules there that are no commands
SUMMARY = "Recognise actions in RGB, depth and event-camera recordings."

main = click.version_option(__version__, prog_name="mfhodg")(
    _Modules("mfhodg", "mfhodg.cli", "_", SUMMARY)
)
main.add_command(
    _Modules(
        "benchmark", "mfhodg.benchmarks", "", "Compare the methods on a dataset, or time them."
    )
)
