"""From a solver's name to the class that builds it."""

import dataclasses
import hashlib
import importlib.util
import json
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from operator import attrgetter
from pathlib import Path, PurePath
from traceback import extract_tb
from types import ModuleType
from typing import Any

from srcloc_bench.errors import SolverError
from srcloc_bench.families import FAMILIES, Family
from srcloc_bench.store.manifest import SolverCard
from srcloc_bench.text import one_line
from srcloc_envs.errors import needs_extra
from srcloc_envs.task import Task
from srcloc_localizers.learning.folders import read_card, solver_of, weights_file

ENTRY_POINT_GROUP = "srcloc.solvers"
_MAX_ERROR_CHARS = 300

Factory = Callable[[Task], Any]


class WrongTaskError(SolverError):
    """A built-in solver of another task."""


@dataclass(frozen=True)
class SolverSpec:
    """Where a solver is. Making one imports nothing, so only workers run a solver's code."""

    name: str
    """What results call it. It holds no folder."""
    target: str = ""
    """`module:attr`, or the `attr` of `file`."""
    file: Path | None = None
    weights: Path | None = None
    extra: str | None = None
    built_in: bool = False
    method: str = ""
    """What several trainings of it are called together, if not `name`."""
    typed: str = ""
    """What the user wrote."""
    held: Any = None
    """A class, function or instance that the caller holds in memory."""

    @property
    def is_instance(self) -> bool:
        return hasattr(self.held, "act") and not isinstance(self.held, type)

    def renamed(self, name: str) -> "SolverSpec":
        """Call it `name`. Trainings named `mine@0`, `mine@1` and so on are of one method."""
        if not (name := one_line(name)):
            raise SolverError("a solver's name is empty")
        return dataclasses.replace(self, name=name, typed=name, method=name.partition("@")[0])

    def load(self) -> Factory:
        if self.held is not None:
            return (lambda task: self.held) if self.is_instance else self.held
        if self.built_in:
            with needs_extra(self.extra or "all", f"the solver {self.name}"):
                factory = pkgutil.resolve_name(self.target)
        else:
            factory = self._import_outside_code()
        if self.weights is None:
            return factory
        trained: Any = partial(factory, weights=self.weights)
        trained.observation = getattr(factory, "observation", None)
        return trained

    def describe(self, solver: Any) -> SolverCard:
        """Collect what a manifest says of a built solver, or of None if it could not be built."""
        known: dict[str, Any] = {}
        if self.weights is not None:
            card = read_card(self.weights)
            known = {
                "settings": card.settings,
                "training_seed": card.seed,
                "training_steps": card.steps,
                "weights_sha256": _sha256(weights_file(self.weights)),
            }

        def told(name: str, kind: Callable[[Any], Any]) -> Any:
            try:
                value = getattr(solver, name, known.get(name))
                return None if value is None else kind(value)
            except (TypeError, ValueError) as error:
                raise SolverError(f"cannot record {name} of {self.name}: {error}") from error

        return SolverCard(
            name=self.name,
            method=self.method or self.name,
            privileged=bool(getattr(solver, "privileged", False)),
            settings=told("settings", _as_json),
            training_seed=told("training_seed", int),
            training_steps=told("training_steps", int),
            weights_sha256=told("weights_sha256", str),
            source_sha256=self._source_sha256(),
        )

    def _source_sha256(self) -> str | None:
        if self.built_in or self.held is not None:
            return None
        module = sys.modules.get(self.target.partition(":")[0])
        source = self.file or getattr(module, "__file__", None)
        return _sha256(Path(source)) if source else None

    def _import_outside_code(self) -> Factory:
        try:
            if self.file:
                module = _import_file(self.file, self.file.stat().st_mtime_ns)
                factory = attrgetter(self.target)(module)
            else:
                if "" not in sys.path:
                    sys.path.append("")
                factory = pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise SolverError(f"cannot load the solver {self.name}: {explain(error)}") from error
        if not callable(factory):
            raise SolverError(f"{self.name} is a {type(factory).__name__}: expected a class")
        return factory


def resolve_solver(text: str, family: Family) -> SolverSpec:
    """Find `NAME`, `module:attr`, `file.py:attr` or a folder that `srcloc train` wrote."""
    return dataclasses.replace(_find_solver(text, family), typed=text)


def _find_solver(text: str, family: Family) -> SolverSpec:
    if text in family.solvers:
        listing = family.solvers[text]
        return SolverSpec(text, listing.target, extra=listing.extra, built_in=True)
    for other in FAMILIES.values():
        if text in other.solvers:
            raise WrongTaskError(f"{text} solves {other.name}, not {family.name}")
    if text in installed_solvers():
        return SolverSpec(text, installed_solvers()[text])
    path = os.path.expanduser(text)  # noqa: PTH111 (pathlib raises on "~x")
    if os.path.isdir(path):  # noqa: PTH112 (and reads "" as ".")
        return _trained_solver(Path(path).resolve(), family)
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
    names = ", ".join([*family.solvers, *installed_solvers()])
    raise SolverError(
        f"unknown solver {text!r}: expected file.py:attr, module:attr, "
        f"a training folder, or one of {names}"
    )


def _trained_solver(folder: Path, family: Family) -> SolverSpec:
    method = solver_of(folder)
    listing = family.trainable_solvers.get(method)
    if listing is None:
        raise WrongTaskError(f"{folder} holds {method}, which is not a {family.name} solver")
    name = one_line(f"{method}@{folder.name}")
    spec = SolverSpec(name, listing.target, weights=folder, extra=listing.extra, built_in=True)
    return dataclasses.replace(spec, method=f"{method}@retrained")


def hold_solver(solver: Any) -> SolverSpec:
    if not (callable(solver) or hasattr(solver, "act")):
        raise SolverError(
            f"the solver is a {type(solver).__name__}: expected a class that is built from a task, "
            "or an object with act(observation). Wrap a trained model in from_sb3 or per_agent."
        )
    return SolverSpec(one_line(getattr(solver, "__name__", type(solver).__name__)), held=solver)


@cache
def installed_solvers() -> dict[str, str]:
    """List the solvers that other packages offer."""
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def explain(error: BaseException) -> str:
    """Say in one line what a solver raised, and in which line of which file."""
    message = one_line(f"{type(error).__name__}: {error}")[:_MAX_ERROR_CHARS]
    frame = extract_tb(error.__traceback__)[-1]
    if Path(frame.filename).is_relative_to(Path(__file__).parent) or frame.filename[0] == "<":
        return message
    return one_line(f"{message} ({Path(frame.filename).name}, line {frame.lineno})")


@cache
def _import_file(file: Path, modified_ns: int) -> ModuleType:
    """Import a file once per version of it, with its neighbours importable as a script's are."""
    name = f"srcloc_solver_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(file.parent))
    spec.loader.exec_module(module)
    return module


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _as_json(settings: Any) -> Any:
    return json.loads(json.dumps(settings, default=_plain), parse_constant=str)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, PurePath):
        return value.name
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__name__", type(value).__name__)
