//! Gives the shared library upstream's soname and symbol versions.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Empty nodes: each export joins one through `versioned!`.
const VERSION_NODES: &str = "MIOPEN_OpenCL_1 {};\nMIOPENGEMM_1 {};\n";

fn main() {
    // The kernels are embedded in the library.
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rustc-check-cfg=cfg(symbol_versions)");
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libMIOpen.so.1");
    // The caches hold OpenCL objects that cannot be released while unloading, so `dlclose` leaves them in place.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    if links_with_lld() {
        let script = PathBuf::from(variable("OUT_DIR")).join("versions.map");
        fs::write(&script, VERSION_NODES).expect("OUT_DIR is writable");
        println!("cargo::rustc-link-arg-cdylib=-Wl,--version-script={}", script.display());
        println!("cargo::rustc-cfg=symbol_versions");
    }
}

/// GNU ld rejects a second version script beside rustc's own. Rust uses the lld that it ships on this target only.
fn links_with_lld() -> bool {
    let libraries = Command::new(variable("RUSTC")).args(["--print", "target-libdir"]).output().expect("rustc runs");
    let lld = Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).with_file_name("bin/gcc-ld/ld.lld");
    variable("TARGET") == "x86_64-unknown-linux-gnu" && lld.exists()
}

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets it")
}
