"""Reads the library's C headers into ctypes terms. It knows only the plain C that cbindgen writes."""

import ctypes as c
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_SCALARS = {
    "void": None,
    "bool": c.c_bool,
    "int": c.c_int,
    "unsigned int": c.c_uint,
    "float": c.c_float,
    "double": c.c_double,
    "size_t": c.c_size_t,
    "int32_t": c.c_int32,
    "int64_t": c.c_int64,
    "uint32_t": c.c_uint32,
    "uint64_t": c.c_uint64,
    "cl_uint": c.c_uint32,
    "cl_mem": c.c_void_p,
    "cl_command_queue": c.c_void_p,
}
_NOT_DECLARATIONS = re.compile(r"/\*.*?\*/|//[^\n]*|#ifdef __cplusplus.*?#endif|#(?:\\\n|[^\n])*", re.DOTALL)
_STATEMENT = re.compile(r"((?:[^;{}]|\{(?:[^{}]|\{[^{}]*\})*\})+);")
_QUALIFIERS = re.compile(r"\b(?:const|struct|MIOPEN_EXPORT)\b")


@dataclass(frozen=True)
class Signature:
    result: Any
    parameters: list[Any]
    #: The result's type as the header spells it.
    result_name: str


class Declarations:
    def __init__(self, text: str) -> None:
        self.types: dict[str, Any] = dict(_SCALARS)
        self.constants: dict[str, int] = {}
        self.functions: dict[str, Signature] = {}
        for statement in _statements(_QUALIFIERS.sub("", _NOT_DECLARATIONS.sub("", text))):
            self._declare(statement)

    def _declare(self, statement: str) -> None:
        if match := re.fullmatch(r"typedef enum \w* ?\{(.*)\} (\w+)", statement):
            self.constants.update((name, int(value)) for name, value in re.findall(r"(\w+) = (-?\d+)", match[1]))
            self.types[match[2]] = c.c_int
        elif match := re.fullmatch(r"(?:typedef )?(\w*) ?\{(.*)\} ?(\w*)", statement):
            name = match[3] or match[1]
            self.types[name] = self._record(name, c.Structure, match[2])
        elif match := re.fullmatch(r"typedef (.*)\(\*(\w+)\)\((.*)\)", statement):
            self.types[match[2]] = c.CFUNCTYPE(self._type(match[1]), *self._parameters(match[3]))
        elif match := re.fullmatch(r"typedef (\w+) \1", statement):
            self.types[match[1]] = None  # Opaque, and so like void.
        elif match := re.fullmatch(r"typedef (.*)\b(\w+)", statement):
            self.types[match[2]] = self._type(match[1])
        elif match := re.fullmatch(r"(.*)\b(\w+)\((.*)\)", statement):
            result = c.c_char_p if match[1].split() == ["char", "*"] else self._type(match[1])
            self.functions[match[2]] = Signature(result, self._parameters(match[3]), match[1].strip())

    def _type(self, declaration: str) -> Any:
        """Of a type, with or without a name after it."""
        words = declaration.split()
        return c.c_void_p if "*" in declaration else self.types[" ".join(words[: 1 + (words[0] == "unsigned")])]

    def _parameters(self, text: str) -> list[Any]:
        types = [] if text == "void" else map(self._type, text.split(","))
        # ctypes would refuse None for a callback.
        return [c.c_void_p if issubclass(each, c._CFuncPtr) else each for each in types]  # type: ignore[attr-defined]

    def _record(self, name: str, kind: type, body: str) -> type:
        fields: list[tuple[str, Any]] = []
        anonymous: list[str] = []
        for member in _statements(body):
            if match := re.fullmatch(r"union \{(.*)\}", member):
                anonymous.append(f"_union{len(anonymous)}")
                fields.append((anonymous[-1], self._record(anonymous[-1], c.Union, match[1])))
            else:
                fields.append((re.findall(r"\w+", member)[-1], self._type(member)))
        return type(name, (kind,), {"_anonymous_": anonymous, "_fields_": fields})


def _statements(text: str) -> Iterator[str]:
    return (" ".join(statement.split()) for statement in _STATEMENT.findall(text))
