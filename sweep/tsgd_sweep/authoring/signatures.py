"""Reads a sweep’s parameters from a function’s arguments or a pydantic model."""

import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from tsgd_sweep.contract.parameters import Parameter
from tsgd_sweep.contract.schemas import SEED
from tsgd_sweep.errors import InvalidInput


class _Lenient(GenerateJsonSchema):
    """Leaves it to `parameters_of` to name an argument that JSON cannot hold."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> dict[str, Any]:
        return {}


def parameters_of(model: type[BaseModel]) -> dict[str, Parameter]:
    parameters = {}
    for name, schema in model.model_json_schema(schema_generator=_Lenient)["properties"].items():
        if name == SEED:
            _check_seed(model)
            continue
        try:
            parameters[name] = Parameter.from_json_schema(schema)
        except ValueError:
            raise InvalidInput(
                f"{model.__name__}({name})",
                "annotate it as int, float, bool, str or a Literal, with a finite default.",
            ) from None
        if parameters[name].is_dataset and (name != "dataset" or parameters[name].nullable):
            raise InvalidInput(
                f"{model.__name__}({name})",
                "a DatasetName must be called dataset, and not be None.",
            )
    return parameters


def _check_seed(model: type[BaseModel]) -> None:
    kind: Any = model.model_fields[SEED].annotation
    try:
        TypeAdapter(kind).validate_python(1)
    except ValidationError:
        raise InvalidInput(
            f"{model.__name__}({SEED})", "it receives the run's seed. Make it an int, or rename it."
        ) from None


def arguments_of(function: Callable[..., Any], skip: int) -> dict[str, tuple[Any, Any]]:
    """The type and default of each argument of a function or a class, after the first `skip`."""
    annotated = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    hints = typing.get_type_hints(annotated, include_extras=True)
    return {
        argument.name: (
            hints.get(argument.name, int if argument.name == SEED else type(argument.default)),
            ... if argument.default is argument.empty else argument.default,
        )
        for argument in list(inspect.signature(function).parameters.values())[skip:]
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }


def model_with(name: str, arguments: Mapping[str, Any]) -> type[BaseModel]:
    config = ConfigDict(extra="forbid", protected_namespaces=(), arbitrary_types_allowed=True)
    return create_model(name, __config__=config, **arguments)
