"""A directory in which commands run, and which is kept if they fail."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from targets import Command

SECONDS = 120


class Failure(Exception):
    """Something went wrong with a program."""


@dataclass
class Verdict:
    seed: int
    aim: str
    failure: str = ""
    in_llvm: bool = False
    """The failure is there without nestfold too."""
    default: bool = False
    """The program was built with default settings."""
    compared: int = 0
    discarded: int = 0
    fired: set[str] = field(default_factory=set)
    ran: set[str] | None = None
    """The rewritten paths that ran, if they were traced."""


class Workbench:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.history: list[Command] = []

    def run(self, *commands: Command, seconds: int = SECONDS, tolerated: int = 0,
            warnings: bool = True) -> str:
        """Returns all that the last command printed. Status 0 is always tolerated."""
        printed = ""
        for command in commands:
            self.history.append(command)
            try:
                done = subprocess.run(command, cwd=self.directory, timeout=seconds, text=True,
                                      errors="replace", stdout=subprocess.PIPE,
                                      stderr=subprocess.STDOUT if warnings else subprocess.DEVNULL)
            except subprocess.TimeoutExpired:
                raise Failure(f"{command[0]} took more than {seconds} s") from None
            printed = done.stdout
            if done.returncode not in (0, tolerated):
                raise Failure(f"{printed}{command[0]} ended with status {done.returncode}")
        return printed

    def read(self, name: str) -> str:
        return (self.directory / name).read_text()

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def keep(self, destination: Path, failure: str) -> None:
        script = ["#!/bin/sh", "set -ex", 'cd "$(dirname "$0")"', *map(shlex.join, self.history)]
        self.write("repeat.sh", "\n".join([*script, ""]))
        (self.directory / "repeat.sh").chmod(0o755)
        self.write("failure.txt", failure + "\n")
        shutil.copytree(self.directory, destination, dirs_exist_ok=True)
