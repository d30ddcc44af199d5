//! Compiles the libraries that are loaded into the user's program, for this crate to embed.
//!
//! Stable cargo cannot depend on another package's `cdylib`, so this calls rustc itself.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    for (library, wire) in [("preload", "src/kfd/wire.rs"), ("tap", "src/tap/wire.rs")] {
        println!("cargo::rerun-if-changed={library}");
        println!("cargo::rerun-if-changed={wire}");
        if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
            compile(library)?;
        }
    }
    Ok(())
}

fn compile(library: &str) -> Result<(), Box<dyn Error>> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args([format!("{library}/lib.rs"), format!("--crate-name={library}")]);
    rustc.args(["--crate-type=cdylib", "--edition=2024"]);
    rustc.args(["-Copt-level=1", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.arg("-Ctarget-feature=-crt-static");
    rustc.arg("--target").arg(env::var("TARGET")?);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg("-o").arg(Path::new(&env::var("OUT_DIR")?).join(format!("{library}.so")));
    match rustc.status()?.success() {
        true => Ok(()),
        false => Err(format!("rustc could not build {library}/lib.rs").into()),
    }
}
