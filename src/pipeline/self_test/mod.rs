//! The self-test: small kernels for each family of instructions, on the emulator and on a GPU.
//!
//! Each has a result worked out on the host, so when the two devices differ, it shows which is wrong.

mod cases;
mod source;

use std::path::Path;
use std::{fs, io};

use super::{Pipeline, Report, Request};
use crate::cancel::Cancel;
use crate::device::{Choice, Devices};
use crate::isa::Target;
use crate::toolchain;

/// Writes the kernels for `target` into `folder`, and runs them. Each launch is named `FAMILY/CASE`.
pub fn run(
    folder: &Path,
    target: Target,
    assembler: toolchain::Choice,
    (devices, device): (Devices, Choice),
) -> io::Result<Report> {
    let mut request = Request::new(folder.join("self-test.s"));
    let cases: Vec<_> = cases::all().filter(|case| (case.runs_on)(target.processor)).collect();
    fs::write(&request.job.path, source::assembly(&cases, target.processor))?;
    fs::write(request.launch_path(), source::launch_file(&cases, target.processor))?;
    (request.job.target, request.assembler) = (Some(target), assembler);
    (request.run.device, request.run.remotes) = (device, vec![devices.place().clone()]);
    Ok(Pipeline { devices, ..Pipeline::default() }.run(&request, &Cancel::default(), &|_| {}))
}
