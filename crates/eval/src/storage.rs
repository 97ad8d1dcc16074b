//! Writing that a kill or a full disk cannot leave half done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Writes a file whole and durably, replacing any that is there. Missing folders are made.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create(&partial)?;
        file.write_all(bytes).and_then(|()| file.sync_all())?;
        fs::rename(&partial, path)
    };
    // On a full disk the fragment would only take up what little room there is.
    write().inspect_err(|_| _ = fs::remove_file(&partial))
}
