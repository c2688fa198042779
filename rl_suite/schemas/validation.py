"""Checks plain dictionaries against the schemas, and words what is wrong."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rl_suite.errors import Refusal, suggest
from rl_suite.plugins.importing import locate
from rl_suite.plugins.user_code import origin
from rl_suite.schemas.algos import AlgoSettings
from rl_suite.schemas.base import Component
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.networks import NetworkSettings
from rl_suite.schemas.run import Config

COMPONENTS: dict[str, type[Component]] = {
    "env": EnvSettings,
    "algo": AlgoSettings,
    "network": NetworkSettings,
}

Model = TypeVar("Model", bound=BaseModel)


def validate(values: Mapping[str, Any]) -> Config:
    """The typed config, or a refusal that lists every bad key of the first bad section."""
    sections = {}
    for group, base in COMPONENTS.items():
        section = values.get(group)
        if not isinstance(section, dict) or not isinstance(section.get("_schema_"), str):
            raise Refusal(
                f"The {group} section names no _schema_. Start its YAML from a built-in option, "
                "with a line such as `defaults: [gym, _self_]`."
            )
        sections[group] = _check(locate(section["_schema_"], base), section, (group,))
    return _check(Config, {**values, **sections}, ())


def change_env(env: EnvSettings, changes: Mapping[str, Any], where: str) -> EnvSettings:
    """`env` with some keys replaced. Errors call those keys `where.KEY`."""
    values = env.model_dump()
    if values.get("factory") and "id" in changes:  # which is then made in the function's place
        values["factory"] = None
    return _check(type(env), merge(values, changes), (where,))


def validate_section(schema: type[Model], values: Mapping[str, Any], name: str) -> Model:
    return _check(schema, values, (name,))


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `base` with `changes` laid over it, dictionary by dictionary."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def flatten(values: Mapping[str, Any], prefix: str = "", separator: str = ".") -> dict[str, Any]:
    """The leaves of nested dictionaries, by dotted key."""
    leaves: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            leaves |= flatten(value, f"{prefix}{key}{separator}", separator)
        else:
            leaves[f"{prefix}{key}"] = value
    return leaves


def _check(schema: type[Model], values: Mapping[str, Any], where: tuple[str, ...]) -> Model:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        lines = (_explain(schema, problem, where) for problem in error.errors())
        raise Refusal("\n".join(lines)) from None


def _explain(schema: type[BaseModel], problem: Mapping[str, Any], where: tuple[str, ...]) -> str:
    *parents, last = (*where, *map(str, problem["loc"]))
    key = ".".join((*parents, last))
    if problem["type"] == "missing":
        return f"{key} needs a value."
    if problem["type"] == "extra_forbidden":
        for name in problem["loc"][:-1]:
            schema = schema.model_fields[name].annotation  # type: ignore[assignment]
        known = (name for name, field in schema.model_fields.items() if not field.alias)
        return f"There is no key {key}. {suggest(last, known)}"
    where_raised = origin(problem.get("ctx", {}).get("error"))
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return f"{key} cannot be {problem['input']!r}. {reason}.{where_raised}"
