//! Holds the committed C headers against the exports. `UPDATE_HEADERS=1 cargo test --test headers` rewrites them.

use std::{env, fs};

use cbindgen::{Builder, Config};

/// Each header with its settings and the module that it describes.
const HEADERS: [[&str; 3]; 2] = [
    ["include/miopen/miopen.h", "cbindgen.toml", "src/capi/mod.rs"],
    ["include/miopengemm/gemm.h", "src/capi/gemm/cbindgen.toml", "src/capi/gemm/c.rs"],
];

/// A handle type points to a struct tag, not to a typedef, so that a program may name a variable `miopenHandle`.
fn with_struct_tags(header: &str) -> String {
    header.replace("\ntypedef miopen", "\ntypedef struct miopen")
}

#[test]
fn the_headers_are_up_to_date() {
    for [header, settings, module] in HEADERS {
        let builder = Builder::new().with_config(Config::from_file(settings).unwrap()).with_src(module);
        let mut generated = Vec::new();
        builder.generate().unwrap().write(&mut generated);
        let generated = with_struct_tags(&String::from_utf8(generated).unwrap());
        if fs::read_to_string(header).ok().as_ref() != Some(&generated) {
            assert!(env::var_os("UPDATE_HEADERS").is_some(), "{header} is stale: run this test with UPDATE_HEADERS=1");
            fs::write(header, generated).unwrap();
        }
    }
}
