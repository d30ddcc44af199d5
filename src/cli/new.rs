//! `wavebench new`: a kernel skeleton, its launch file, and the matching host structs.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueHint;
use serde_json::json;

use super::layout::draw;
use super::output::{print, print_findings};
use super::plan::{Signature, print_json, remarks};
use abi::{Parameter, SignatureError, Skeleton, is_identifier};
use diagnostic::printable;
use pipeline::{Status, new_kernel};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the assembly. The launch file goes beside it
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    signature: Signature,
    /// The kernel's name [default: the file's stem]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

pub fn main(Args { file, signature, kernel }: Args) -> Result<Status> {
    let path = file.to_string_lossy();
    if path.parse::<Parameter>().is_ok() {
        bail!("`{path}` is an argument; the file comes first, as in `wavebench new k.s {path}`");
    }
    let name = kernel.unwrap_or_else(|| new_kernel::name_for(&file));
    if !is_identifier(&name) {
        bail!(SignatureError::Name(name));
    }
    let (parameters, options, report) = signature.read()?;
    let skeleton = Skeleton::new(&name, &parameters, &options);
    let launch_path = new_kernel::write(&file, &skeleton)?;
    let launch_path = launch_path.to_string_lossy();
    let layout = &skeleton.layout;
    let c = skeleton.c_struct();
    let rust = skeleton.rust_struct();
    if signature.json {
        let files = [&path, &launch_path];
        let cost = &skeleton.fallback_cost;
        let extra = json!({"files": files, "host": {"c": c, "rust": rust}, "fallback_cost": cost});
        print_json(&report, layout, extra)?;
    } else {
        print_findings(&report)?;
        let cost: String =
            skeleton.fallback_cost.iter().map(|cost| format!("\n{cost}\n")).collect();
        let wrote = format!("Wrote {path} and {launch_path}. Open it with: wavebench {path}");
        let tables = draw(layout);
        let remarks = remarks(layout);
        let wrote = printable(&wrote);
        print(&format!("{tables}{remarks}{cost}\n// C\n{c}\n// Rust\n{rust}\n{wrote}\n"))?;
    }
    Ok(Status::Ok)
}
