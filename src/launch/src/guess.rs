//! A small launch for a kernel that has no launch file.
//!
//! One workgroup runs. Every integer is the size of a wave and every buffer has room for its
//! square and more, which suits most kernels over vectors and matrices.

use std::fmt::Write;
use std::path::Path;

use super::mistake::mistake;
use super::{Element, Launch, LaunchFile, Parameter, Step, TritonDump, parameters};
use code_object::{Argument, Kernel};
use diagnostic::Diagnostic;

const SIZE: u32 = 64;
const ELEMENTS: u32 = 16384;
/// For each argument that points into LDS.
const LDS_BYTES: u32 = 4096;

/// Makes up a launch from the metadata, and from Triton's dump if there is one.
pub fn guess(kernel: &Kernel, dump: Option<&TritonDump>) -> Result<Launch, Diagnostic> {
    let cannot = |why: &str| {
        mistake(None, format!("cannot guess a launch for `{}`: {why}", kernel.name))
            .with_help("write a launch file")
    };
    if kernel.args().is_empty() && kernel.kernarg_bytes() > 0 {
        return Err(cannot("its metadata does not list its arguments"));
    }
    let file = LaunchFile::parse(&guessed_text(kernel, dump), Path::new(""));
    let launch = file.ok().and_then(|mut file| file.launches.pop());
    let launch = launch.ok_or_else(|| cannot("its arguments are too unusual"))?;
    let unplaced = |step| Step { span: None, kernel_span: None, ..step };
    let steps = launch.steps.into_iter().map(unplaced).collect();
    Ok(Launch { guessed: true, span: None, steps, ..launch })
}

/// The guessed launch as a launch file, for the user to start from.
pub fn guessed_text(kernel: &Kernel, dump: Option<&TritonDump>) -> String {
    let metadata = kernel.metadata.as_ref();
    let most = metadata.map(|it| it.max_flat_workgroup_size).filter(|&most| most > 0);
    let sizes = dump.and_then(|dump| dump.sizes);
    // Triton compiles for one size, which the metadata has only as the largest.
    let of_triton = sizes.map(|it| it.num_warps.saturating_mul(it.warp_size)).or(dump.and(most));
    let required = metadata.and_then(|it| it.required_workgroup).or(of_triton.map(|it| [it, 1, 1]));
    let workgroup = required.unwrap_or([most.unwrap_or(SIZE).min(SIZE), 1, 1]);
    let mut text = format!(
        "launches:\n  - name: guessed\n    kernel: {}\n    grid: [1]\n    workgroup: {workgroup:?}\n",
        quoted(&kernel.name)
    );
    if let count @ 1.. = lds_pointers(kernel).count() as u32 {
        let padding = kernel.dynamic_lds_start() - kernel.lds_bytes();
        _ = writeln!(text, "    lds: {}", padding + count * LDS_BYTES);
    }
    match (dump, sizes) {
        (_, Some(sizes)) => _ = writeln!(text, "    lds: {}", sizes.shared),
        (Some(_), None) => {
            let most =
                kernel.descriptor.processor().lds_limit_bytes.saturating_sub(kernel.lds_bytes());
            _ = writeln!(text, "    lds: {most}  # Triton's own size is `shared`, in its cache");
        }
        (None, None) => {}
    }
    text += "    args:\n";
    for parameter in parameters(kernel, dump) {
        for (suffix, offset, rest) in entries(&parameter, kernel) {
            let name = quoted(&format!("{}{suffix}", parameter.name));
            _ = writeln!(text, "      - {{name: {name}, offset: {offset}, {rest}}}");
        }
    }
    text
}

fn lds_pointers(kernel: &Kernel) -> impl Iterator<Item = &Argument> {
    kernel.args().iter().filter(|arg| arg.is_lds_pointer())
}

/// A name as YAML reads it back.
pub fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name != "null";
    if is_plain { name.into() } else { serde_json::Value::from(name).to_string() }
}

/// The entries for one argument: the end of each one's name, its offset and its other keys.
fn entries(parameter: &Parameter, kernel: &Kernel) -> Vec<(String, u32, String)> {
    let &Parameter { declared: arg, element, is_added, .. } = parameter;
    let keys = match element.filter(|element| element.bits() == 8 * arg.size as usize) {
        _ if is_added => "type: u64, value: 0".into(),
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
