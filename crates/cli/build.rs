//! Tells the linker where libtorch is, and how large a stack the main thread needs.

#[path = "../learn/build.rs"]
mod libtorch;

/// What Linux and macOS give. Windows would give one or two megabytes.
const STACK_BYTES: u32 = 8 << 20;

fn main() {
    libtorch::main();
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}");
    } else if target.contains("windows") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}");
    }
}
