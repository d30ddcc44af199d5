//! What the loader needs in order to find a kernel: its symbols, their alignment, its metadata.

use super::declarations::Declaration::Key;
use super::declarations::error_if;
use super::{Context, Findings};
use code_object::KernelMetadata;
use diagnostic::{Code, Diagnostic, Edit, Origin, Severity, Span, closest};

pub const CODES: &[Code] = &[KERNEL_SYMBOL, MISSING_METADATA, ALIGNMENT];

const KERNEL_SYMBOL: Code = Code {
    name: "kernel-symbol",
    summary: "The runtime cannot get from a kernel's name to its code",
    explanation: "HIP looks a kernel up by its symbol and by the metadata's `.name`. So `.name` must be \
        the name after `.amdhsa_kernel`, `.symbol` must be that plus `.kd`, the kernel's label must \
        be `.globl`, and the label must be in `.text`.",
};

const MISSING_METADATA: Code = Code {
    name: "missing-metadata",
    summary: "A kernel has no entry in the metadata",
    explanation: "HIP finds kernels and copies their arguments by the `.amdgpu_metadata` block, so \
        only a program that uses HSA directly can launch this one. `wavebench new` writes a \
        complete block to start from.",
};

const ALIGNMENT: Code = Code {
    name: "alignment",
    summary: "A kernel's code or descriptor is not aligned",
    explanation: "The dispatcher drops the low 8 bits of the entry address, so the label needs \
        `.p2align 8` before it. The descriptor needs `.p2align 6`. It is a warning when the \
        address is right only by the luck of the link.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let object = &cx.program.object;
    let source = &cx.program.source;
    let name = &cx.kernel.name;
    let error = |message: String| Diagnostic::error(&KERNEL_SYMBOL, Origin::Static, message);
    if cx.cfg.entry.is_none() {
        let finding = error(format!("there is no code at `{name}`"));
        let help = "put the label in `.text`, with the instructions after it";
        findings.push(finding.at(cx.label().or_else(|| source.descriptor(name))).with_help(help));
    } else {
        let at = (cx.kernel.entry, cx.label());
        aligned(cx, findings, "the kernel's code", at, 8);
    }
    let at = (cx.kernel.descriptor_address, source.descriptor(name));
    aligned(cx, findings, "the descriptor", at, 6);
    if object.symbol(&format!("{name}.kd")).is_some_and(|symbol| !symbol.exported) {
        let finding = error(format!("`{name}` is not exported, so the loader cannot find it"));
        let line = format!(".globl {name}");
        let help = format!("declare `{line}`, and do not make it `.hidden`");
        let finding = finding.at(cx.label()).with_help(help);
        findings.push(finding.with_fix(
            format!("add {line}"),
            cx.label(),
            Edit::InsertBefore(line),
        ));
    }
    metadata(cx, findings);
}

fn aligned(cx: &Context, findings: &mut Findings, what: &str, at: (u64, Option<Span>), power: u32) {
    let (address, span) = at;
    let bytes = 1 << power;
    let wrong = !address.is_multiple_of(bytes);
    let lucky = cx.program.object.section_at(address).is_some_and(|it| it.align < bytes);
    let message = match (wrong, lucky) {
        (true, _) => format!("{what} is at {address:#x}, which is not a multiple of {bytes}"),
        (_, true) if span.is_some() => format!("{what} is on a multiple of {bytes} only by chance"),
        _ => return,
    };
    let finding = Diagnostic::new(error_if(wrong), &ALIGNMENT, Origin::Static, message);
    let mut finding =
        finding.at(span.clone()).with_help(format!("put `.p2align {power}` above this line"));
    // An inserted line would go after the label, where it does no good.
    let word = span.as_ref().and_then(|it| cx.program.source.text(it)?.split_whitespace().next());
    if let Some(word) = word.filter(|it| it.starts_with(&cx.kernel.name) || *it == ".amdhsa_kernel")
    {
        let edit = Edit::Replace { old: word.into(), new: format!(".p2align {power}\n{word}") };
        finding = finding.with_fix(format!("add .p2align {power}"), span, edit);
    }
    findings.push(finding);
}

fn metadata(cx: &Context, findings: &mut Findings) {
    let object = &cx.program.object;
    let kernel = cx.kernel;
    let own = format!("{}.kd", kernel.name);
    match &kernel.metadata {
        Some(entry) if entry.symbol != own => findings.push(wrong_symbol(cx, entry, Some(&own))),
        Some(entry) if entry.name != kernel.name => findings.push(wrong_name(cx, entry)),
        Some(_) => {}
        None => {
            let message = format!("`{}` has no metadata, so HIP cannot launch it", kernel.name);
            let finding = Diagnostic::warning(&MISSING_METADATA, Origin::Static, message);
            findings.push(finding.at(cx.program.source.descriptor(&kernel.name)));
        }
    }
    // An entry that belongs to no kernel is told once, by the first kernel that it may be meant for.
    let teller = object.kernels.iter().find(|it| it.metadata.is_none()).or(object.kernels.first());
    if teller.is_some_and(|teller| teller.name == kernel.name) {
        let claimed = object.kernels.iter().filter_map(|kernel| kernel.metadata.as_ref());
        let claimed: rustc_hash::FxHashSet<_> = claimed.map(|it| (&it.name, &it.symbol)).collect();
        let entries = object.metadata.iter().flat_map(|metadata| &metadata.kernels);
        for entry in entries.filter(|it| !claimed.contains(&(&it.name, &it.symbol))) {
            let near = closest(&entry.symbol, [&*own]).filter(|_| kernel.metadata.is_none());
            findings.push(wrong_symbol(cx, entry, near));
        }
    }
}

fn wrong_name(cx: &Context, entry: &KernelMetadata) -> Diagnostic {
    let own = &cx.kernel.name;
    let span = cx.program.source.metadata_key(&entry.name, ".name").or_else(|| cx.label());
    let message =
        format!("the metadata calls `{own}` `{}`, and HIP finds it by neither name", entry.name);
    let finding = Diagnostic::error(&KERNEL_SYMBOL, Origin::Static, message).at(span.clone());
    let line = span.as_ref().and_then(|span| cx.program.source.text(span)).unwrap_or_default();
    let written = line.split_once(".name").and_then(|(_, rest)| rest.split_once(&entry.name));
    let Some((gap, _)) = written else { return finding };
    let edit =
        Edit::Replace { old: format!(".name{gap}{}", entry.name), new: format!(".name{gap}{own}") };
    finding.with_fix(format!("use {own}"), span, edit)
}

fn wrong_symbol(cx: &Context, entry: &KernelMetadata, meant: Option<&str>) -> Diagnostic {
    let source = &cx.program.source;
    let symbol = &entry.symbol;
    let span =
        source.metadata_key(&entry.name, ".symbol").or_else(|| cx.declared_at(Key(".symbol")));
    let exists =
        cx.program.object.kernels.iter().any(|it| Some(&*it.name) == symbol.strip_suffix(".kd"));
    let mut message = match exists {
        true => {
            format!("`{}` names the descriptor `{symbol}`, which is another kernel's", entry.name)
        }
        false => format!("there is no descriptor `{symbol}`"),
    };
    message.extend(meant.map(|meant| format!("; did you mean `{meant}`?")));
    let severity = if exists && meant.is_none() { Severity::Warning } else { Severity::Error };
    let finding =
        Diagnostic::new(severity, &KERNEL_SYMBOL, Origin::Static, message).at(span.clone());
    let line = span.as_ref().and_then(|span| source.text(span)).unwrap_or_default();
    let written = line.find(".symbol").and_then(|key| {
        let value = key + ".symbol".len();
        Some(&line[key..value + line[value..].find(symbol.as_str())?])
    });
    let (Some(meant), Some(start)) = (meant, written) else { return finding };
    let edit = Edit::Replace { old: format!("{start}{symbol}"), new: format!("{start}{meant}") };
    finding.with_fix(format!("use {meant}"), span, edit)
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{SCALE, check};

    #[test]
    fn the_metadata_must_lead_to_the_descriptor() {
        check(CODES, SCALE, &[("scale.kd", "scal.kd")],
            "scal.kd //^ error: there is no descriptor `scal.kd`; did you mean `scale.kd`? ... fix:");
        check(CODES, SCALE, &[(".name: scale", ".name: other")],
            ".name: other //^ error: the metadata calls `scale` `other` ... fix:");
        check(CODES, &SCALE[..SCALE.find(".amdgpu_metadata").unwrap()], &[],
            ".amdhsa_kernel //^ warning: `scale` has no metadata");
    }

    #[test]
    fn the_loader_must_see_the_kernel() {
        check(CODES, SCALE, &[(".globl scale", "")], "scale: //^ error: `scale` is not exported ... fix:");
    }

    #[test]
    fn code_and_descriptor_must_be_aligned() {
        check(CODES, SCALE, &[(".p2align 8", ".p2align 8\ns_nop 0")], "scale: //^ error: the kernel's code is at 0x ... fix:");
        check(CODES, SCALE, &[(".p2align 6", ".p2align 6\n.long 0")], ".amdhsa_kernel //^ error: the descriptor is at 0x ... fix:");
    }
}
