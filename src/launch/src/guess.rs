//! A small launch for a kernel that has no launch file.
//!
//! One workgroup runs. Every integer is the size of a wave and every buffer has room for its
//! square and more, which suits most kernels over vectors and matrices.

use std::fmt::Write;
use std::path::Path;

use super::mistake::mistake;
use super::types::Type;
use super::{Element, Launch, LaunchFile, Step};
use code_object::{Argument, Kernel, parameter_types};
use diagnostic::Diagnostic;

const SIZE: u32 = 64;
const ELEMENTS: u32 = 16384;
/// For each argument that points into LDS.
const LDS_BYTES: u32 = 4096;

/// Makes up a launch from the metadata.
pub fn guess(kernel: &Kernel) -> Result<Launch, Diagnostic> {
    let cannot = |why: &str| {
        mistake(None, format!("cannot guess a launch for `{}`: {why}", kernel.name))
            .with_help("write a launch file")
    };
    if kernel.args().is_empty() && kernel.kernarg_bytes() > 0 {
        return Err(cannot("its metadata does not list its arguments"));
    }
    let file = LaunchFile::parse(&guessed_text(kernel), Path::new(""));
    let launch = file.ok().and_then(|mut file| file.launches.pop());
    let launch = launch.ok_or_else(|| cannot("its arguments are too unusual"))?;
    let unplaced = |step| Step { span: None, kernel_span: None, ..step };
    let steps = launch.steps.into_iter().map(unplaced).collect();
    Ok(Launch { guessed: true, span: None, steps, ..launch })
}

/// The guessed launch as a launch file, for the user to start from.
pub fn guessed_text(kernel: &Kernel) -> String {
    let metadata = kernel.metadata.as_ref();
    let most = metadata.map(|it| it.max_flat_workgroup_size).filter(|&most| most > 0);
    let required = metadata.and_then(|it| it.required_workgroup);
    let workgroup = required.unwrap_or([most.unwrap_or(SIZE).min(SIZE), 1, 1]);
    let mut text = format!(
        "launches:\n  - name: guessed\n    kernel: {}\n    grid: [1]\n    workgroup: {workgroup:?}\n",
        quoted(&kernel.name)
    );
    if let count @ 1.. = lds_pointers(kernel).count() as u32 {
        let padding = kernel.dynamic_lds_start() - kernel.lds_bytes();
        _ = writeln!(text, "    lds: {}", padding + count * LDS_BYTES);
    }
    text += "    args:\n";
    let args = kernel.args();
    let explicit = || args.iter().enumerate().filter(|(_, arg)| !arg.is_hidden());
    // HIP's metadata has no types, but its symbols do.
    let types = parameter_types(&kernel.name).filter(|types| types.len() == explicit().count());
    let mut types = types.into_iter().flatten();
    for (index, arg) in explicit() {
        let repeated = args[..index].iter().any(|earlier| earlier.name == arg.name);
        let name = if repeated { format!("arg{index}") } else { arg.label(index) };
        for (suffix, offset, rest) in entries(arg, types.next(), kernel) {
            let name = quoted(&format!("{name}{suffix}"));
            _ = writeln!(text, "      - {{name: {name}, offset: {offset}, {rest}}}");
        }
    }
    text
}

fn lds_pointers(kernel: &Kernel) -> impl Iterator<Item = &Argument> {
    kernel.args().iter().filter(|arg| arg.is_lds_pointer())
}

fn quoted(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}

/// The entries for one argument: the end of each one's name, its offset and its other keys.
fn entries(arg: &Argument, in_cpp: Option<String>, kernel: &Kernel) -> Vec<(String, u32, String)> {
    let mut stated = [&arg.type_name, &arg.value_type, &in_cpp].into_iter().flatten();
    let element = stated
        .find_map(|name| Type::named(name.trim_end_matches(['*', ' ']).trim_end_matches(" const")));
    let element = element.map(|element| element.on(kernel.descriptor.processor()));
    let keys = match element.filter(|element| element.size() == arg.size as usize) {
        _ if arg.is_buffer() => {
            let fill =
                if arg.access.as_deref() == Some("write_only") { "" } else { ", fill: iota" };
            format!("type: {}, count: {ELEMENTS}{fill}", element.unwrap_or(Element::F32))
        }
        _ if arg.is_lds_pointer() => {
            let earlier = lds_pointers(kernel).filter(|it| it.offset < arg.offset).count() as u32;
            let start = kernel.dynamic_lds_start().saturating_add(earlier * LDS_BYTES);
            format!("type: u32, value: {start}")
        }
        Some(element) if element.is_float() => format!("type: {element}, value: 2.0"),
        Some(element) => format!("type: {element}, value: {SIZE}"),
        None if matches!(arg.size, 1 | 2 | 4 | 8) => {
            format!("type: u{}, value: {SIZE}", 8 * arg.size)
        }
        None => {
            let step = if arg.size.is_multiple_of(4) { 4 } else { 1 };
            let keys = format!("type: u{}, value: 0", 8 * step);
            let field = |at: u32| (format!("_{at}"), arg.offset.saturating_add(at), keys.clone());
            return (0..arg.size.min(4096)).step_by(step).map(field).collect();
        }
    };
    vec![(String::new(), arg.offset, keys)]
}
