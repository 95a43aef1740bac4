import click

from digitkern.cli.base import command


@command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def main(shell: str) -> None:
    """Load it from your shell's start-up file.

    \b
    Example:
      eval "$(digitkern completion bash)"
    """
    from click.shell_completion import get_completion_class

    from digitkern.cli import group

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(group, {}, "digitkern", "_DIGITKERN_COMPLETE").source())
