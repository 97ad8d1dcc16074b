//! Notes the commit that runs will record, and lets the tests and examples find libtorch.

#[path = "../learn/build.rs"]
mod libtorch;

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--no-optional-locks").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn commit() -> Option<String> {
    // Unpacked sources may lie inside somebody else's repository.
    git(&["ls-files", "--error-unmatch", "build.rs"])?;
    let head = git(&["rev-parse", "--git-path", "HEAD"])?;
    let reflog = git(&["rev-parse", "--git-path", "logs/HEAD"])?;
    for watched in [head, reflog, "..".to_owned()] {
        if std::path::Path::new(&watched).exists() {
            println!("cargo::rerun-if-changed={watched}");
        }
    }
    let is_clean = git(&["status", "--porcelain", "--", ".."])?.is_empty();
    Some(git(&["rev-parse", "--short=12", "HEAD"])? + if is_clean { "" } else { "-modified" })
}

fn main() {
    libtorch::main();
    // For a build from sources without their history.
    println!("cargo::rerun-if-env-changed=LOJFER_COMMIT");
    let commit = std::env::var("LOJFER_COMMIT").ok().or_else(commit);
    println!("cargo::rustc-env=LOJFER_COMMIT={}", commit.as_deref().unwrap_or("unknown"));
}
