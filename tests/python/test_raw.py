import ctypes as c
import platform
import subprocess

import pytest

from bench import LIBRARY, c_program
from miopen_cl import MIOpenError, raw


@pytest.fixture(scope="module")
def exports():
    """The library's functions, each with its symbol version."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    return [line.split()[2] for line in listing.splitlines() if " T " in line]


def test_the_functions_read_from_the_headers_are_the_exported_ones(exports):
    exported = {name.partition("@")[0] for name in exports if name.startswith("miopen")}
    # Like upstream, the header leaves these out.
    assert set(raw.declarations.functions) == {name for name in exported if not name.endswith("ConvolutionFindMode")}


def test_every_export_has_a_symbol_version_where_the_linker_allows_one(exports):
    strays = [name for name in exports if "@@" not in name]
    assert exports
    # Elsewhere, Rust ships no linker that takes a second version script.
    if strays != exports or platform.machine() == "x86_64":
        assert strays == [], "these are missing from their file's versioned!"


def test_constants_and_layouts_agree_with_the_c_compiler():
    claims = dict(raw.declarations.constants)
    for name, kind in raw.declarations.types.items():
        if kind is not None:
            claims[f"sizeof({name})"] = c.sizeof(kind)
        for field, _ in getattr(kind, "_fields_", ()):
            if not field.startswith("_"):
                claims[f"offsetof({name}, {field})"] = getattr(kind, field).offset
    prints = "".join(f'printf("%ld ", (long){claim});' for claim in claims)
    source = f"#include <miopen/miopen.h>\n#include <miopengemm/gemm.h>\n#include <stdio.h>\nint main() {{{prints}}}"
    assert dict(zip(claims, map(int, c_program.output_of(source).split()), strict=True)) == claims
    assert claims["sizeof(miopenConvAlgoPerf_t)"] == 16


def test_a_bound_call_runs_and_raises_as_a_plain_one_does():
    major = c.c_size_t()
    raw.bind("miopenGetVersion", c.byref(major), None, None)()
    assert major.value == 2
    with pytest.raises(MIOpenError, match="miopenCreate") as caught:
        raw.bind("miopenCreate", None)()
    assert raw.miopenGetErrorString(caught.value.status) == b"miopenStatusBadParm"


def test_an_undeclared_name_is_no_attribute():
    assert not hasattr(raw, "miopenNothing")
