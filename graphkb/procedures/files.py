"""Reading and checking a user's procedure file, in YAML or JSON."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from graphkb.errors import InputError
from graphkb.names import snake_case, squashed
from graphkb.procedures.procedure import Procedure

_LARGEST_FILE = 2**20
_MOST_TERMS = 1000
_NOTHING = ("", "null", "~")


class _Loader(yaml.BaseLoader):
    """Every value is text, so that a class may be called `no` or `1`."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few lines of them can stand for gigabytes
            raise yaml.MarkedYAMLError(problem="aliases are not allowed", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := squashed(str(key.value))) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is there twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _name(text: str) -> str:
    if not 0 < len(name := snake_case(text)) <= 100:
        raise ValueError("a name has 1 to 100 letters")
    return name


def _listed(value: Any) -> Any:
    return [word.strip() for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def _by_name(value: Any) -> Any:
    """A term with no traits may stand alone, in a list or with nothing after its colon."""
    if isinstance(value := _listed(value), list):
        entries = [item if isinstance(item, dict) else {str(item): ""} for item in value]
        value = {name: traits for entry in entries for name, traits in entry.items()}
    if not isinstance(value, dict):
        return value
    return {name: {} if traits in _NOTHING else traits for name, traits in value.items()}


def _as_members(value: Any) -> Any:
    return value if isinstance(value, dict) else {"members": value}


Name = Annotated[str, AfterValidator(_name)]
Words = Annotated[list[Annotated[str, Field(max_length=100)]], BeforeValidator(_listed)]
_TERMS: Any = Field(default={}, max_length=_MOST_TERMS)


class _Named(BaseModel):
    model_config = ConfigDict(extra="forbid")
    words: Words = []
    loose_words: Words = []


class _Object(_Named):
    colour: Name | None = None
    boxed: bool = True


class _Instrument(_Object):
    acts: bool = True
    container: bool = False
    stays: bool = False


class _Verb(_Named):
    ing: Name | None = None
    ed: Name | None = None


class _Group(_Named):
    members: Annotated[list[Name], BeforeValidator(_listed), Field(min_length=1)]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: Name
    words: Words = []
    instruments: Annotated[dict[Name, _Instrument], BeforeValidator(_by_name)] = _TERMS
    anatomy: Annotated[dict[Name, _Object], BeforeValidator(_by_name)] = _TERMS
    verbs: Annotated[dict[Name, _Verb], BeforeValidator(_by_name)] = _TERMS
    phases: Annotated[dict[Name, _Named], BeforeValidator(_by_name)] = _TERMS
    groups: dict[Name, Annotated[_Group, BeforeValidator(_as_members)]] = _TERMS


def read_procedure(path: Path) -> Procedure:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is larger than 1 MiB, so it is no procedure file.")
        data = path.read_bytes()
        # JSON is YAML, but for the tabs that it may be indented with.
        content = yaml.load(data.replace(b"\t", b" ") if path.suffix.lower() == ".json" else data, _Loader)
        if not isinstance(content, dict):
            raise InputError(f"{path} should list a procedure's instruments, anatomy, verbs and phases.")
        given = {snake_case(key): item for key, item in content.items() if item not in _NOTHING}
        record = _File.model_validate({"name": path.stem} | given)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML or JSON in UTF-8, or is nested too deeply.") from error
    except ValidationError as error:
        first = error.errors()[0]
        problem = (
            "there is no such setting here"
            if first["type"] == "extra_forbidden"
            else first["msg"].removeprefix("Value error, ")
        )
        raise InputError(f"{path}, {'.'.join(map(str, first['loc']))}: {problem}.") from error
    return _checked(path, Procedure.from_record(record.model_dump(exclude_unset=True)))


def _checked(path: Path, procedure: Procedure) -> Procedure:
    if both := procedure.instruments.keys() & procedure.anatomy.keys():
        raise InputError(f"{path}: {min(both)} is both an instrument and anatomy.")
    parts = (procedure.instruments, procedure.anatomy, procedure.verbs, procedure.phases)
    for name, group in procedure.groups.items():
        if any(name in part for part in parts):
            raise InputError(f"{path}: the group {name} needs a name of its own.")
        if not any(set(group.members) <= part.keys() for part in parts):
            raise InputError(f"{path}: {name} must group the file's own instruments, anatomy, verbs or phases.")
    return procedure
