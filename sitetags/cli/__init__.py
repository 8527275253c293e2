"""The `sitetags` command. Each subcommand is a lazily imported module with `add_arguments` and `run`."""

import os
import sys
from argparse import REMAINDER, ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module

from extraction.errors import SitetagsError
from sitetags import __version__
from sitetags.cli.terminal import say

COMMANDS = {
    "crawl": "crawl a list of domains and tag each homepage",
    "tag": "tag saved pages or texts",
    "export": "send records to Elasticsearch, or write them as a table, or into your own",
    "diff": "list the sites that died, moved or changed topic between two crawls",
    "similar": "find lookalikes of some sites, or the sites nearest to a text",
    "learn": "make categories from your own example sites",
    "report": "write a page that charts and searches the records",
    "eval": "measure precision, recall and F1 on labelled documents",
    "concepts": "build a concept index from a Wikipedia dump",
}


def _dispatch(arguments: list[str] | None) -> int:
    parser = ArgumentParser(
        prog="sitetags",
        usage="sitetags COMMAND [--help] ...",
        description="Find out what websites are about.\n\ncommands:\n"
        + "\n".join(f"  {name:10}{about}" for name, about in COMMANDS.items()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sitetags {__version__}")
    parser.add_argument("command", choices=COMMANDS, nargs="?", metavar="COMMAND", help="one of the above")
    parser.add_argument("rest", nargs=REMAINDER, metavar="...", help="its arguments")
    chosen = parser.parse_args(arguments)
    if chosen.command is None:
        parser.print_help(sys.stderr)
        return 2
    command = import_module(f"sitetags.cli.{chosen.command}")
    parser = ArgumentParser(prog=f"sitetags {chosen.command}", description=COMMANDS[chosen.command])
    command.add_arguments(parser)
    # Python 3.11 takes `similar`'s optional terms for none if a flag comes before them.
    parse = parser.parse_intermixed_args if chosen.command == "similar" else parser.parse_args
    code: int = command.run(parse(chosen.rest))
    sys.stdout.flush()
    return code


def main(arguments: list[str] | None = None) -> int:
    try:
        return _dispatch(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on exit.
        return 141
    except KeyboardInterrupt:
        return 130
    except SitetagsError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    say(f"sitetags: {message}")
    return 1
