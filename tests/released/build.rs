//! Takes the last release's examples and tests out of git, and lists them as modules.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const RELEASE: &str = "e6a276e";

fn git(arguments: &[&str]) -> String {
    let output = Command::new("git").args(["-C", "../.."]).args(arguments).output().expect("git runs");
    assert!(output.status.success(), "this needs the history: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("the sources are UTF-8")
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let mut modules = String::new();
    for name in git(&["ls-tree", "-r", "--name-only", RELEASE]).lines().filter(|name| name.ends_with(".rs")) {
        let parts: Vec<_> = name.split('/').collect();
        if !parts.contains(&"tests") && !parts.contains(&"examples") {
            continue;
        }
        let path = out.join(name);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("the folder is made");
        fs::write(&path, git(&["show", &format!("{RELEASE}:{name}")])).expect("the file is written");
        // The command's own test runs the binary, and uses no crate.
        if let ["crates", package, _, file] = parts[..]
            && package != "cli"
        {
            writeln!(modules, "#[path = {path:?}] mod {package}_{};", file.trim_end_matches(".rs")).expect("it fits");
        }
    }
    fs::write(out.join("modules.rs"), modules).expect("the file is written");
}
