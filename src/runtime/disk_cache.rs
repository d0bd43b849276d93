//! Program binaries that earlier processes compiled. Any failure here only costs a compilation.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use super::{Device, pocl, stored_file};
use crate::log;

/// Beyond this many bytes, the entries that were used longest ago go.
const LIMIT: u64 = 512 << 20;

static CUSTOM_ROOT: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("MIOPEN_CUSTOM_CACHE_DIR").filter(|root| !root.is_empty()).map(PathBuf::from));

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let root = CUSTOM_ROOT.clone().or_else(dirs::cache_dir).filter(|_| !log::switch("MIOPEN_DISABLE_CACHE"))?;
    // The process may change its working directory later.
    std::path::absolute(root.join("miopen-cl/programs")).ok()
});

pub(super) struct Entry(PathBuf);

impl Entry {
    /// `key` is a digest of everything that the binary depends on. There is no entry while the cache is off.
    pub fn new(device: &Device, key: &str) -> Option<Self> {
        // PoCL has a cache of its own, and compiles every kernel once more when it is asked for a binary.
        let is_wanted = CUSTOM_ROOT.is_some() || !pocl::drives(device);
        FOLDER.as_ref().filter(|_| is_wanted).map(|folder| Self(folder.join(key)))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        match stored_file::read(&self.0) {
            Ok(binary) => {
                let _ = File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
                Some(binary)
            }
            Err(error) => {
                if error.kind() != ErrorKind::NotFound {
                    log!(Info, "ignoring {}: {error}", self.0.display());
                }
                None
            }
        }
    }

    pub fn write(&self, binary: &[u8]) {
        let folder = self.0.parent().expect("an entry lies in the cache's folder");
        if let Err(error) = stored_file::write(&self.0, binary).and_then(|()| stored_file::trim(folder, LIMIT)) {
            log!(Info, "cannot store {}: {error}", self.0.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn trimming_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let entries = [0, 1, 2, 3].map(|age| {
            let entry = Entry(folder.path().join(age.to_string()));
            entry.write(&[0; 1000]);
            let written = SystemTime::now() - Duration::from_secs(10 + age);
            File::open(&entry.0).unwrap().set_modified(written).unwrap();
            entry
        });
        entries[3].read().unwrap();
        stored_file::trim(folder.path(), 2500).unwrap();
        assert_eq!(entries.map(|entry| entry.0.exists()), [true, false, false, true]);
    }
}
