//! The self-test: small kernels for each family of instructions, on the emulator and on a GPU.
//!
//! Each has a result worked out on the host, so when the two devices differ, it shows which is wrong.

mod cases;
mod source;

use std::path::Path;
use std::{fs, io};

use super::{Pipeline, Report, Request};
use base::Cancel;
use device::{Choice, Devices};
use isa::Target;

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
    request.job.target = Some(target);
    request.assembler = assembler;
    request.run.device = device;
    request.run.remotes = vec![devices.place().clone()];
    Ok(Pipeline { devices, ..Pipeline::default() }.run(&request, &Cancel::default(), &|_| {}))
}
