"""From what a user calls a solver to where it is."""

import dataclasses
import os
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from srcloc_bench.errors import SolverError
from srcloc_bench.planning.tasks import solvers_of, tasks, trainable_solvers_of
from srcloc_bench.solvers.spec import SolverSpec
from srcloc_bench.store.manifest import RETRAINED
from srcloc_bench.text import one_line
from srcloc_envs.description import TaskSpec
from srcloc_localizers.learning.folders import solver_of


class WrongTaskError(SolverError):
    """A built-in solver of another task."""


def find_solver(solver: Any, task: TaskSpec) -> SolverSpec:
    """Take a name, `module:attr`, `file.py:attr`, a training folder, a class or an object."""
    if isinstance(solver, str | os.PathLike):
        text = os.fspath(solver)
        return dataclasses.replace(_find_named(text, task), typed=text)
    if not (callable(solver) or hasattr(solver, "act")):
        raise SolverError(
            f"the solver is a {type(solver).__name__}: expected a class that is built from a task, "
            "or an object with act(observation). Wrap a trained model in from_sb3 or per_agent."
        )
    return SolverSpec(one_line(getattr(solver, "__name__", type(solver).__name__)), held=solver)


@cache
def installed_solvers() -> dict[str, str]:
    """List the solvers that other packages offer."""
    return {point.name: point.value for point in entry_points(group="srcloc.solvers")}


def _find_named(text: str, task: TaskSpec) -> SolverSpec:
    if text in task.solvers:
        return SolverSpec(text, task.solvers[text])
    if listing := solvers_of(task).get(text):
        target, _, extra, privileged = listing
        return SolverSpec(text, target, extra=extra, built_in=True, privileged=privileged)
    if text in installed_solvers():
        return SolverSpec(text, installed_solvers()[text])
    if others := [other.name for other in tasks().values() if text in solvers_of(other)]:
        raise WrongTaskError(f"{text} solves {' and '.join(others)}, not {task.name}")
    path = os.path.expanduser(text)  # noqa: PTH111 (pathlib raises on "~x")
    if os.path.isdir(path):  # noqa: PTH112 (and reads "" as ".")
        return _find_trained(Path(path).resolve(), task)
    if text.endswith(".py"):
        raise SolverError(f"{text} names a file alone: add its class, as in {text}:Solver")
    source, _, attribute = text.rpartition(":")
    if source.endswith(".py") and attribute:
        file = Path(path.rpartition(":")[0]).resolve()
        if not file.is_file():
            raise SolverError(f"there is no file {source}: expected a solver as file.py:attr")
        return SolverSpec(one_line(f"{file.name}:{attribute}"), attribute, file=file)
    if source and attribute:
        return SolverSpec(one_line(text), text)
    names = ", ".join([*solvers_of(task), *installed_solvers()])
    raise SolverError(
        f"unknown solver {text!r}: expected file.py:attr, module:attr, "
        f"a training folder, or one of {names}"
    )


def _find_trained(folder: Path, task: TaskSpec) -> SolverSpec:
    method = solver_of(folder)
    listing = trainable_solvers_of(task).get(method)
    if listing is None:
        raise WrongTaskError(f"{folder} holds {method}, which is not a {task.name} solver")
    name = one_line(f"{method}@{folder.name}")
    spec = SolverSpec(name, listing.target, weights=folder, extra=listing.extra, built_in=True)
    return dataclasses.replace(spec, method=f"{method}{RETRAINED}")
