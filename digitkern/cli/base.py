"""What every command shares: sections in its help, Kaldi's spellings, config files and logging."""

import copy
import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from digitkern.base.errors import SettingError
from digitkern.cli import COMMANDS
from digitkern.cli.config import parse_config

Function = Callable[..., Any]

_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Option(click.Option):
    """It has a section in the help. A flag also has a --no- form, which undoes a config."""

    def __init__(self, *args: Any, section: str = "Options", **settings: Any) -> None:
        super().__init__(*args, **{"show_default": True, **settings})
        self.section = section
        self._as_declared = copy.copy(self)
        if self.is_flag and not self.secondary_opts:
            self.secondary_opts = ["--no-" + self.opts[-1].removeprefix("--")]

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        return click.Option.get_help_record(self._as_declared, ctx)


@dataclass(frozen=True)
class Parameter:
    """A decorator that gives a command's function the parameter `name`."""

    name: str
    decorate: Callable[[Function], Function]

    def __call__(self, function: Function) -> Function:
        return self.decorate(function)


def option(*names: str, **settings: Any) -> Parameter:
    return Parameter(str(click.Option(names).name), click.option(*names, cls=Option, **settings))


def gather(name: str, build: Function, *members: Parameter) -> Parameter:
    """Options that arrive as one object: the parameter `name` is `build` called with each member's
    value under the member's name. A member may itself be gathered."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(**values: Any) -> Any:
            made = build(**{member.name: values.pop(member.name) for member in members})
            return function(**values, **{name: made})

        decorated: Function = call
        for member in reversed(members):
            decorated = member(decorated)
        return decorated

    return Parameter(name, decorate)


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        spelled = [new for argument in args[:end] for new in self._respell(argument)]
        return super().parse_args(ctx, spelled + args[end:])

    def options(self) -> dict[str, click.Option]:
        every = (p for p in self.params if isinstance(p, click.Option))
        return {name: p for p in every for name in (*p.opts, *p.secondary_opts)}

    def _respell(self, argument: str) -> list[str]:
        """Kaldi's --use_energy=false as click's --no-use-energy."""
        name, equals, value = argument.partition("=")
        if not (known := self.options().get(name := name.replace("_", "-"))):
            return [argument]
        if known.is_flag and name in known.opts and value.lower() in _TRUTHS:
            return [name] if _TRUTHS[value.lower()] else known.secondary_opts[:1]
        return [name + equals + value]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)


def command(name: str) -> Callable[[Function], click.Command]:
    """A command whose help starts with its summary in the main help."""

    def make(function: Function) -> click.Command:
        quiet = option(
            "-q",
            "--quiet",
            is_flag=True,
            expose_value=False,
            callback=_start_logging,
            help="Print only results, warnings and errors.",
        )
        made = click.command(name, cls=Command)(function)
        made.help = f"{COMMANDS[name]}\n\n{inspect.getdoc(function)}"
        quiet(made)
        return made

    return make


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno == logging.WARNING else "") + record.getMessage()


def _start_logging(ctx: click.Context, parameter: click.Parameter, quiet: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log = logging.getLogger("digitkern")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    logging.raiseExceptions = False  # a closed standard error must not end in a traceback


def _load_configs(ctx: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]) -> None:
    """Makes the files' values the defaults, so that the command line wins."""
    from digitkern.base.files import read_text

    assert isinstance(ctx.command, Command)
    options, values = ctx.command.options(), {}
    for path in paths:
        for line, name, text in parse_config(read_text(path), str(path)):
            known = options.get(name)
            if name in ("--config", "--allow-pipes"):
                raise SettingError(f"{path}:{line}: {name} must be given on the command line")
            if not known or not known.name:
                raise SettingError(
                    f"{path}:{line}: {ctx.command.name} has no option {name}; remove it"
                )
            if not text and not known.is_flag:
                raise SettingError(f"{path}:{line}: {name} needs a value, as in {name}=VALUE")
            try:
                value = known.type.convert(text or "true", known, ctx)
            except click.BadParameter as error:
                raise SettingError(f"{path}:{line}: {name}: {error.message}") from None
            values[known.name] = not value if name in known.secondary_opts else value
            ctx.meta.setdefault("places", {})[known.name] = f"{path}:{line}"
    ctx.default_map = values
    ctx.meta["configs"] = paths


config_option = option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=_load_configs,
    help="A file of --name=value lines; may be repeated. The command line wins.",
)
