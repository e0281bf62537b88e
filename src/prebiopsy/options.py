"""Options that are defined once, and serve as Python keywords, flags, keys of a study file and controls of a form."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any, ClassVar, Literal, ParamSpec, Self, TypeVar, cast, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import core_schema

from prebiopsy.errors import Advice, InputError, Setting, field_fault
from prebiopsy.wording import suggestion

Shape = Literal["switch", "choice", "list", "mapping", "value"]
SHARES = ("RISK", "SHARE")  # the metavars of options that may be given as a percentage
RADIOMICS_HEADING = "Radiomics (only for tables of image features)"
UNCHECKED = GetPydanticSchema(lambda _type, _handler: core_schema.any_schema())
"""Marks the type of a table, model or function, which the code that opens it checks."""


@dataclass(frozen=True)
class _Choices:
    names: Iterable[str]


def option(default: Any, metavar: str, description: str, *, choices: Iterable[str] = (), **limits: Any) -> Any:
    """Define an option. `choices` are for one whose values come from a registry, and not from its type."""
    field: Any = Field(default, title=metavar, description=description, **limits)
    field.metadata.append(_Choices(choices))
    return field


def choices_of(field: FieldInfo) -> tuple[str, ...]:
    """Return the values that an option may take, or () if it is not a choice."""
    if get_origin(field.annotation) is Mapping:
        return ()
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return get_args(kind)
    return tuple(name for entry in field.metadata if isinstance(entry, _Choices) for name in entry.names)


def shape_of(field: FieldInfo) -> Shape:
    """Classify an option by how it is typed, which decides its flag and its control."""
    if field.annotation is bool:
        return "switch"
    if choices_of(field):
        return "choice"
    if get_origin(field.annotation) is Mapping:
        return "mapping"
    return "list" if get_origin(field.annotation) is Sequence else "value"


Group = TypeVar("Group", bound="Options")


class Options(BaseModel):
    """A command's arguments. Those with `exclude=True`, such as the table, are no part of a study file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    groups: ClassVar[tuple[type["Options"], ...]] = ()  # whose options it holds: see `composed`
    heading: ClassVar[str] = ""  # of its options in the help, if not its docstring

    @classmethod
    def settable(cls) -> dict[str, FieldInfo]:
        """Return the options that a flag, a study file or a form may set."""
        return {name: field for name, field in cls.model_fields.items() if not field.exclude}

    @classmethod
    def heading_of(cls, name: str) -> str:
        """Return the heading of the group or class that defines an option."""
        owners = (*cls.groups, *(base for base in reversed(cls.__mro__) if issubclass(base, Options)))
        owner = next(each for each in owners if name in each.settable())
        return owner.heading or (owner.__doc__ or "").rstrip(".")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate keywords, flags or a form. An option that is None counts as left out."""
        complete = cls.completed({name: value for name, value in given.items() if value is not None})
        for name in complete:
            if name not in cls.model_fields:
                raise InputError(f'"{name}" is not an option.', remedy=suggestion(str(name), cls.settable()))
        try:
            options = cls.model_validate({name: value for name, value in complete.items() if value is not None})
        except ValidationError as error:
            finding = error.errors()[0]
            raise field_fault(finding).at(Setting(str(finding["loc"][0]))) from None
        options.check()
        for group in cls.groups:
            options.group(group)
        return options

    @classmethod
    def completed(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Add to the given options those that follow from them, such as a study file's."""
        return given

    def check(self) -> None:
        """Refuse options that do not go together."""

    def group(self, kind: type[Group]) -> Group:
        """Take out one group of these options, checked by the group's own rules."""
        return kind.parse({name: getattr(self, name) for name in kind.model_fields})

    def is_set(self, name: str) -> bool:
        """Whether an option asks for something that its default does not."""
        value = getattr(self, name)
        return bool(value) and value != type(self).model_fields[name].default

    @field_validator("*", mode="before")
    @classmethod
    def _from_text(cls, value: Any, info: ValidationInfo) -> Any:
        """Accept the command line's forms in Python too: "15%", one text for a list, "KEY=VALUE" for a mapping."""
        name = str(info.field_name)
        field = cls.model_fields[name]
        shape = shape_of(field)
        if shape == "list":
            entries = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            return tuple(_comma_separated(entry) if isinstance(entry, list | tuple) else entry for entry in entries)
        if shape == "mapping":
            return cls.as_mapping(name, value)
        if shape == "choice" and value not in choices_of(field):
            raise InputError(f'"{value}" is not one of its choices.', remedy=suggestion(str(value), choices_of(field)))
        if field.title in SHARES and isinstance(value, str) and value.endswith("%"):
            return _share(value)
        return value

    @classmethod
    def as_mapping(cls, name: str, value: Any) -> Any:
        """Read a mapping of texts from a mapping, or from texts such as "psa=Total PSA"."""
        if isinstance(value, Mapping):
            return {key: str(entry) if _is_number(entry) else entry for key, entry in value.items()}
        if not isinstance(value, str | list | tuple):
            return value
        pattern = str(cls.model_fields[name].title)
        pairs: dict[str, str] = {}
        for pair in map(str, [value] if isinstance(value, str) else value):
            # A header may itself hold "=", so the sign that counts is the one farthest from it.
            key, sign, entry = pair.rpartition("=") if pattern.startswith("HEADER") else pair.partition("=")
            if not sign:
                raise InputError(f'"{pair}" has no "=".', place=Setting(name), remedy=f"Write it as {pattern}.")
            if pairs.setdefault(key.strip(), entry.strip()) != entry.strip():
                raise InputError(f'"{key}" is given twice, with different values.', place=Setting(name))
        return pairs


def composed(name: str, groups: Iterable[type[Options]]) -> type[Options]:
    """Make one class that holds the options of several groups side by side.

    A group's rules stay in the group, and `Options.group` takes it out again. To read an option that is defined
    elsewhere, a group declares it with `exclude=True`.
    """
    distinct = tuple(dict.fromkeys(groups))
    fields: dict[str, Any] = {}
    for group in distinct:
        if twice := fields.keys() & group.settable().keys():
            raise TypeError(f"{group.__name__} defines {min(twice)}, and so does another group.")
        fields |= {key: (field.annotation, field) for key, field in group.settable().items()}
    kind: type[Options] = create_model(name, __base__=Options, **fields)
    kind.groups = distinct
    return kind


def _is_number(value: object) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, bool)


def _share(percentage: str) -> float:
    try:
        return float(percentage.removesuffix("%").replace(",", ".")) / 100
    except ValueError:
        raise InputError("not a number.", remedy="Enter a number, such as 10% or 0.1.") from None


def _comma_separated(names: Iterable[object]) -> str:
    return ",".join(f'"{name}"' if "," in name and "(" not in name else name for name in map(str, names))


def needs(option_name: str, *remedy: str | Setting) -> InputError:
    """Build the error for an option that has no effect without another."""
    return InputError("has no effect as it stands.", place=Setting(option_name), remedy=Advice(*remedy))


Arguments = ParamSpec("Arguments")
OwnOptions = TypeVar("OwnOptions", bound=Options)
Returned = TypeVar("Returned")


def command(
    options: Callable[Arguments, OwnOptions],
) -> Callable[[Callable[[OwnOptions], Returned]], Callable[Arguments, Returned]]:
    """Make a function of one Options into a function of its fields.

    Type checkers take the keywords from the class's constructor. `help` and completion find them in the signature, and
    their descriptions in the docstring, where the Parameters section is put before Returns.
    """
    kind = cast(type[OwnOptions], options)
    fields = sorted(kind.model_fields.items(), key=lambda pair: pair[1].kw_only is not False)
    positional = [name for name, field in fields if field.kw_only is False]

    def decorate(study: Callable[[OwnOptions], Returned]) -> Callable[Arguments, Returned]:
        def call(*values: Any, **keywords: Any) -> Returned:
            by_position = dict(zip(positional, values, strict=False))
            if len(values) > len(positional) or by_position.keys() & keywords.keys():
                raise TypeError(f"{study.__name__}() takes {' and '.join(positional)} once, and the rest as keywords")
            return study(kind.parse(by_position | keywords))

        update_wrapper(call, study)
        parameters = [_parameter(name, field) for name, field in fields]
        returned = study.__annotations__["return"]
        call.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": returned}
        call.__dict__ = {"__signature__": inspect.Signature(parameters, return_annotation=returned)}
        section = "\n".join(["Parameters", "----------", *(_parameter_entry(name, field) for name, field in fields)])
        call.__doc__ = (inspect.getdoc(study) or "").replace("Returns\n---", f"{section}\n\nReturns\n---", 1)
        return call

    return decorate


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else field.default,
        annotation=field.annotation,
    )


_TYPES_BY_METAVAR = {
    "TABLE": "path or DataFrame",
    "M": "catalogue id, path, Model or a list of them",
    "FILE": "path",
    "FUNCTION": "callable",
}


def _parameter_entry(name: str, field: FieldInfo) -> str:
    """Write an option's entry in a NumPy-style Parameters section."""
    shape = shape_of(field)
    if shape == "choice":
        kind = "{" + ", ".join(f'"{choice}"' for choice in choices_of(field)) + "}"
    elif shape == "mapping":
        kind = "dict of " + str(field.title).replace("=", " to ")
    elif shape == "list":
        kind = "str or list of str"
    else:
        first: Any = next(iter(get_args(field.annotation)), field.annotation)
        kind = _TYPES_BY_METAVAR.get(str(field.title)) or first.__name__
    if isinstance(field.default, int | float | str) and field.default != "":
        kind += f", default {field.default!r}"
    return f"{name} : {kind}\n" + textwrap.fill(
        str(field.description), 110, initial_indent="    ", subsequent_indent="    "
    )
