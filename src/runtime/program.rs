//! A kernel file with its compile-time parameters, and the source text that they make.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use include_dir::{Dir, include_dir};

use super::Capabilities;

static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Built from source as it stands.
    OpenCl,
    /// Uses Hopper's `sm_90a` instructions, which NVIDIA's OpenCL compiler cannot target: see [`Program::retarget`].
    Sm90a,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub file: &'static str,
    pub dialect: Dialect,
    /// For each work-item.
    pub most_registers: Option<u64>,
    defines: BTreeMap<String, String>,
}

impl Program {
    /// `file` is a path below `kernels/`.
    pub fn new(file: &'static str) -> Self {
        Self { file, dialect: Dialect::OpenCl, most_registers: None, defines: BTreeMap::new() }
    }

    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Only for NVIDIA's compiler. It ignores the limit in kernels that state their group size, so that is left out.
    pub fn within_registers(self, most: Option<u64>) -> Self {
        let limited = Self { most_registers: most, ..self };
        if most.is_some() { limited.define("reqd_work_group_size(x, y, z)", "") } else { limited }
    }

    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.defines.insert(name.into(), value.to_string());
        self
    }

    /// Defines `name` as 1 or 0.
    pub fn flag(self, name: impl Into<String>, on: bool) -> Self {
        self.define(name, u8::from(on))
    }

    /// One self-contained text: the definitions, then the file with each `#include "..."` expanded once.
    pub fn source(&self, device: &Capabilities) -> String {
        let mut text = format!("#define DEVICE_IS_CPU {}\n", u8::from(device.is_cpu));
        let _ = writeln!(text, "#define NVIDIA_ARCH {}", device.nvidia.map_or(0, |(major, minor)| 10 * major + minor));
        for (name, value) in &self.defines {
            let _ = writeln!(text, "#define {name} {value}");
        }
        expand(self.file, &mut Vec::new(), &mut text);
        text
    }

    /// NVIDIA's program binaries are PTX text. Instructions that need `sm_90a` pass through the OpenCL compiler as
    /// comments; this raises the target and uncomments them, ready for `clCreateProgramWithBinary`.
    pub fn retarget(ptx: &str) -> String {
        let retarget = |line: &str| match line {
            _ if line.starts_with(".target ") => line.replace("sm_90", "sm_90a"),
            // `setmaxnreg` is ignored unless the compiler knows how many registers a group starts with.
            _ if line.starts_with(".reqntid ") => format!("{line}.minnctapersm 1\n"),
            _ if line.contains("//not_sm_90a") => String::new(),
            _ => line.replace("//sm_90a ", ""),
        };
        ptx.split_inclusive('\n').map(retarget).collect()
    }
}

fn expand(file: &'static str, seen: &mut Vec<&'static str>, text: &mut String) {
    if seen.contains(&file) {
        return;
    }
    seen.push(file);
    let contents = KERNELS.get_file(file).and_then(|found| found.contents_utf8());
    let _ = writeln!(text, "#line 1 \"{file}\"");
    for (index, line) in contents.unwrap_or_else(|| panic!("kernels/{file} is not embedded")).lines().enumerate() {
        if let Some(included) = line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
            expand(included, seen, text);
            let _ = writeln!(text, "#line {} \"{file}\"", index + 2);
        } else {
            let _ = writeln!(text, "{line}");
        }
    }
}

#[test]
fn retargeting_swaps_the_lines_of_one_target_for_the_others() {
    let ptx = ".target sm_90\n\texit; //not_sm_90a\n\t//sm_90a wgmma.fence;\n\tret;\n";
    assert_eq!(Program::retarget(ptx), ".target sm_90a\n\twgmma.fence;\n\tret;\n");
}
