"""Repeats a call of the library from C, without Python's overhead."""

import ctypes as c
import functools
import subprocess
import tempfile
from typing import Any

from miopen_cl import raw

from .timing import Repeat

_C_TYPES = {
    c.c_bool: "_Bool",
    c.c_int: "int",
    c.c_uint: "unsigned",
    c.c_float: "float",
    c.c_double: "double",
    c.c_size_t: "unsigned long",
    c.c_void_p: "void *",
}


@functools.cache
def _loop_for(name: str) -> Any:
    types = [_C_TYPES[each] for each in raw.declarations.functions[name].parameters]
    parameters = ", ".join(f"{kind} a{index}" for index, kind in enumerate(types))
    arguments = ", ".join(f"a{index}" for index in range(len(types)))
    source = f"void loop(int n, void (*call)({parameters}), {parameters}) {{ while (n--) call({arguments}); }}"
    with tempfile.NamedTemporaryFile() as library:
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library.name, "-xc", "-"], input=source, text=True, check=True)
        return c.CDLL(library.name).loop


class Call:
    """A function of the library with its arguments."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self._name, self._arguments = name, arguments
        self._once = raw.bind(name, *arguments)

    def __call__(self) -> None:
        """Raises if it fails."""
        self._once()

    def repeating(self) -> Repeat:
        """The loop ignores statuses, so one checked call comes first."""
        self._once()
        parameters = raw.declarations.functions[self._name].parameters
        converted = [kind.from_param(value) for kind, value in zip(parameters, self._arguments, strict=True)]
        loop, function = _loop_for(self._name), raw.library[self._name]
        return lambda count: loop(count, function, *converted)
