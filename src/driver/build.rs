//! Compiles the library that is loaded into the user's program, for this crate to embed.
//!
//! Stable cargo cannot depend on another package's `cdylib`, so this calls rustc itself.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed=src/kfd/wire.rs");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["preload/lib.rs", "--crate-name=preload", "--crate-type=cdylib", "--edition=2024"]);
    rustc.args(["-Copt-level=1", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.arg("-Ctarget-feature=-crt-static");
    rustc.arg("--target").arg(env::var("TARGET")?);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg("-o").arg(Path::new(&env::var("OUT_DIR")?).join("preload.so"));
    match rustc.status()?.success() {
        true => Ok(()),
        false => Err("rustc could not build preload/lib.rs".into()),
    }
}
