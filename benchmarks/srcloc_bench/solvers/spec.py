"""Where a solver is, and what a manifest says of it."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import ValidationError

from srcloc_bench.errors import SolverError
from srcloc_bench.store.manifest import CurveCard, SolverCard
from srcloc_bench.text import one_line
from srcloc_envs.options import first_fault
from srcloc_localizers.learning.folders import WEIGHTS_NAME, read_card


@dataclass(frozen=True)
class SolverSpec:
    """Making one imports nothing, so only workers run a solver's code."""

    name: str
    """What results call it. It holds no folder."""
    target: str = ""
    """`module:attr`, or the `attr` of `file`."""
    file: Path | None = None
    weights: Path | None = None
    extra: str | None = None
    built_in: bool = False
    privileged: bool = False
    method: str = ""
    """What several trainings of it are called together, if not `name`."""
    typed: str = ""
    """What the user wrote."""
    held: Any = None
    """A class, function or instance that the caller holds in memory."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for its constructor."""

    @property
    def is_instance(self) -> bool:
        return hasattr(self.held, "act") and not isinstance(self.held, type)

    def renamed(self, name: str) -> Self:
        """Call it `name`. Trainings named `mine@0`, `mine@1` and so on are of one method."""
        if not (name := one_line(name)):
            raise SolverError("a solver's name is empty")
        return dataclasses.replace(self, name=name, typed=name, method=name.partition("@")[0])

    def changed(self, arguments: Mapping[str, Any]) -> Self:
        """Give it other settings, and say so in its name."""
        if not arguments:
            return self
        if self.is_instance:
            raise SolverError(f"{self.name} is built already: pass its class to change a setting")
        shown = _as_json(arguments).items()
        suffix = one_line("".join(f"+{name}={value}" for name, value in shown))
        names = {key: getattr(self, key) + suffix for key in ("name", "typed", "method")}
        kept: Any = {key: name for key, name in names.items() if name != suffix}
        return dataclasses.replace(self, **kept, arguments=arguments)

    def describe(self, solver: Any, files: Mapping[str, str], source: str | None) -> SolverCard:
        """Collect what a manifest says of a built solver, or of None if it could not be built."""
        known: dict[str, Any] = {}
        if self.weights is not None:
            card = read_card(self.weights)
            known = {
                "settings": card.settings,
                "training_seed": card.seed,
                "training_steps": card.steps,
                "training_curve": card.curve,
                "weights_sha256": files.get(WEIGHTS_NAME),
            }

        def told(name: str, kind: Callable[[Any], Any]) -> Any:
            try:
                value = getattr(solver, name, known.get(name))
                return None if value is None else kind(value)
            except (TypeError, ValueError) as error:
                fault = first_fault(error) if isinstance(error, ValidationError) else error
                raise SolverError(f"cannot record {name} of {self.name}: {fault}") from error

        return SolverCard(
            name=self.name,
            method=self.method or self.name,
            privileged=self.privileged or bool(told("privileged", bool)),
            settings=told("settings", _as_json),
            arguments=_as_json(self.arguments),
            caveat=told("caveat", str) or "",
            training_seed=told("training_seed", int),
            training_steps=told("training_steps", int),
            training_curve=told("training_curve", CurveCard.model_validate),
            weights_sha256=told("weights_sha256", str),
            source_sha256=source,
            files=dict(files),
        )


def _as_json(settings: Any) -> Any:
    return json.loads(json.dumps(settings, default=_plain), parse_constant=str)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, PurePath):
        return value.name
    if hasattr(value, "tolist"):
        return value.tolist()
    return getattr(value, "__name__", type(value).__name__)
