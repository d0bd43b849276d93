"""The C API under its C names: every function, enumerator and type of `miopen.h` and `gemm.h`.

Signatures are read from the headers. Pointers take `None`, an address, an array or `ctypes.byref`.
A function that fails raises `MIOpenError`. `MIOPEN_CL_LIBRARY` names a library to load in place of the packaged one.
"""

import ctypes as c
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._headers import Declarations

_PACKAGE = Path(__file__).parent
_HEADERS = "miopen/miopen.h", "miopengemm/gemm.h"

library = c.CDLL(os.environ.get("MIOPEN_CL_LIBRARY") or str(_PACKAGE / "libMIOpen.so.1"))
declarations = Declarations("".join((_PACKAGE / "include" / header).read_text("utf-8") for header in _HEADERS))


class MIOpenError(RuntimeError):
    """A call failed. `status` is its `miopenStatus_t`, or None after a GEMM, which has none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def _last_error() -> str:
    message: bytes = _function("miopenClGetLastError")()
    return message.decode(errors="replace")


def _check_status(status: int, *_: object) -> int:
    if status:
        raise MIOpenError(_last_error(), status)
    return status


def _check_gemm(outcome: Any, *_: object) -> Any:
    if not outcome.success:
        raise MIOpenError(_last_error())
    return outcome


_CHECKS: dict[str, Callable[..., Any]] = {"miopenStatus_t": _check_status, "miopengemmStatus_t": _check_gemm}


def _untyped(name: str) -> Any:
    function: Any = library[name]
    signature = declarations.functions[name]
    function.restype = signature.result
    if check := _CHECKS.get(signature.result_name):
        function.errcheck = check
    return function


@functools.cache
def _function(name: str) -> Any:
    function = _untyped(name)
    function.argtypes = declarations.functions[name].parameters
    return function


def bind(name: str, *arguments: Any) -> Callable[[], Any]:
    """A call with its arguments converted once, for loops in which the cost of ctypes would show."""
    parameters = declarations.functions[name].parameters
    converted = (parameter.from_param(argument) for parameter, argument in zip(parameters, arguments, strict=True))
    call = functools.partial(_untyped(name), *converted)
    # A converted argument does not keep its object alive.
    vars(call)["arguments"] = arguments
    return call


def __getattr__(name: str) -> Any:
    if name not in __dir__():
        raise AttributeError(f"the headers declare no {name}")
    found = _function(name) if name in declarations.functions else (declarations.types | declarations.constants)[name]
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return [*globals(), *declarations.functions, *declarations.constants, *declarations.types]
