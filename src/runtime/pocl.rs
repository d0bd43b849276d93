//! What is particular to PoCL, the usual OpenCL driver for CPUs.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use super::Device;

pub(super) fn drives(device: &Device) -> bool {
    device.identity.to_lowercase().contains("pocl")
}

/// PoCL offers no device unless it can write to its cache folder, and jobs often run with a read-only home.
/// This lends it a private temporary folder then. It must precede the first OpenCL call.
pub(super) fn provide_cache_folder() {
    let root = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let own = root.or_else(|| env::var_os("HOME").map(|home| PathBuf::from(home).join(".cache")));
    let Some(own) = own.map(|root| root.join("pocl/kcache")) else { return };
    let is_writable = own.ancestors().find(|path| path.exists()).is_some_and(|it| tempfile::tempfile_in(it).is_ok());
    if is_writable || env::var_os("POCL_CACHE_DIR").is_some() {
        return;
    }
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    let folder = env::temp_dir().join(format!("miopen-cl-pocl-{user}"));
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    if fs::symlink_metadata(&folder).is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0) {
        // SAFETY: a C thread could be reading the environment, but PoCL's own start-up, which follows, sets
        // variables too.
        unsafe { env::set_var("POCL_CACHE_DIR", folder) };
    }
}
