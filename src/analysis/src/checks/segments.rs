//! The sizes of LDS, scratch and the kernarg segment: descriptor against metadata, code and limits.

use super::declarations::Declaration::{self, Directive, Key};
use super::declarations::error_if;
use super::{Context, Findings};
use diagnostic::{Code, Severity};
use isa::{Action, Feature, MemoryOp, Op, Space};

pub const CODES: &[Code] = &[SEGMENT_SIZE, SEGMENT_LIMIT, SCRATCH_DISABLED];

const SEGMENT_SIZE: Code = Code {
    name: "segment-size",
    summary: "The descriptor and the metadata give different sizes for LDS, scratch or kernargs",
    explanation: "Each size is written twice, and no tool compares the two. The HIP runtime takes \
        the metadata's, while a program that uses HSA directly takes the descriptor's. It is an \
        error when the metadata's is the smaller and the code plainly needs more. A descriptor that \
        leaves `.amdhsa_kernarg_size` at 0 is fine.",
};

const SEGMENT_LIMIT: Code = Code {
    name: "segment-limit",
    summary: "The kernel asks for more LDS, scratch or work-items than the processor has",
    explanation: "The assembler does not check these sizes, and the launch fails. A workgroup holds \
        at most 1024 work-items and 64 KiB of LDS (160 KiB on gfx950, 320 KiB on gfx1250). The \
        limit on a wave's scratch is the width of the dispatcher's size field.",
};

const SCRATCH_DISABLED: Code = Code {
    name: "scratch-disabled",
    summary: "The code uses scratch memory, and the kernel asks for none",
    explanation: "A `scratch_*` instruction needs a size in `.amdhsa_private_segment_fixed_size` and \
        in the metadata's `.private_segment_fixed_size`. It also needs \
        `.amdhsa_enable_private_segment 1`, which before gfx942 and gfx11 is called \
        `.amdhsa_system_sgpr_private_segment_wavefront_offset`.",
};

const WORKGROUP_LIMIT: u32 = 1024;

/// One size, as both places give it.
struct Segment {
    noun: &'static str,
    directive: (Declaration<'static>, u32),
    key: (Declaration<'static>, u32),
    limit: u32,
    /// Whether the code needs more than the metadata gives, if that is the smaller.
    used: bool,
}

pub fn check(cx: &Context, findings: &mut Findings) {
    let kernel = cx.kernel;
    let descriptor = &cx.kernel.descriptor;
    let lds = Segment {
        noun: "LDS",
        directive: (Directive(".amdhsa_group_segment_fixed_size"), descriptor.lds_bytes()),
        key: (Key(".group_segment_fixed_size"), kernel.lds_bytes()),
        limit: cx.processor().lds_limit_bytes,
        used: outgrows_lds(cx),
    };
    let scratch_access = first_access(cx, Space::Scratch);
    let scratch = Segment {
        noun: "scratch",
        directive: (Directive(".amdhsa_private_segment_fixed_size"), descriptor.scratch_bytes()),
        key: (Key(".private_segment_fixed_size"), kernel.scratch_bytes()),
        limit: wave_scratch_limit_bytes(cx) / kernel.wave_size(),
        used: scratch_access.is_some(),
    };
    // Arguments that a short segment cuts off have a finding of their own.
    let kernargs = Segment {
        noun: "kernargs",
        directive: (Directive(".amdhsa_kernarg_size"), descriptor.kernarg_bytes()),
        key: (Key(".kernarg_segment_size"), kernel.kernarg_bytes()),
        limit: u32::MAX,
        used: false,
    };
    compare(cx, findings, &lds);
    compare(cx, findings, &scratch);
    if descriptor.kernarg_bytes() != 0 {
        compare(cx, findings, &kernargs);
    }
    if let Some(index) = scratch_access {
        scratch_is_enabled(cx, findings, index);
    }
    workgroup_size(cx, findings);
}

fn first_access(cx: &Context, wanted: Space) -> Option<usize> {
    cx.cfg.instructions().find(|&index| match cx.instruction(index).op {
        Op::Memory(MemoryOp { space, action }) => {
            space == wanted
                && matches!(action, Action::Load(_) | Action::Store(_) | Action::Atomic(..))
        }
        _ => false,
    })
}

/// Whether an offset, or one store by each work-item, reaches past the metadata's LDS. Short of that
/// the metadata may be the one that is right: Tensile pads only the descriptor's size.
fn outgrows_lds(cx: &Context) -> bool {
    let workitems = cx.kernel.metadata.as_ref().map_or(1, |it| it.max_flat_workgroup_size);
    cx.cfg.instructions().map(|index| cx.instruction(index)).any(|instruction| {
        let Op::Memory(MemoryOp { space: Space::Lds, action }) = instruction.op else {
            return false;
        };
        let offset = instruction.modifiers.integer("offset").unwrap_or(0);
        let reach = match action {
            Action::Store(data) => (i64::from(workitems) * i64::from(data.bytes)).max(offset + 1),
            Action::Load(_) | Action::Atomic(..) => offset + 1,
            _ => 0,
        };
        reach > cx.kernel.lds_bytes().into()
    })
}

/// The `WAVESIZE` field of `COMPUTE_TMPRING_SIZE`, times its unit.
fn wave_scratch_limit_bytes(cx: &Context) -> u32 {
    if cx.processor().has(Feature::LargeScratch) {
        0x3ffff * 256
    } else if cx.processor().has(Feature::FineScratchSize) {
        0x7fff * 256
    } else {
        0x1fff * 1024
    }
}

fn compare(cx: &Context, findings: &mut Findings, segment: &Segment) {
    let &Segment { noun, directive, key, limit, used } = segment;
    let (smaller, larger) = if key.1 < directive.1 { (key, directive) } else { (directive, key) };
    if larger.1 > limit {
        let at = if directive.1 > limit { directive } else { key };
        let name = cx.processor().name;
        let message =
            format!("{} bytes of {noun} are more than the {limit} that {name} allows", at.1);
        let finding = cx.finding_about(Severity::Error, &SEGMENT_LIMIT, at.0, message);
        findings
            .push(finding.with_help(format!("make the kernel do with {limit}, and declare that")));
    } else if smaller.1 != larger.1 {
        let message = format!(
            "the descriptor asks for {} bytes of {noun} and the metadata for {}",
            directive.1, key.1
        );
        let finding = cx
            .finding_about(error_if(used && key.1 < directive.1), &SEGMENT_SIZE, smaller.0, message)
            .with_help("make them equal; HIP goes by the metadata")
            .with_related(cx.declared_at(larger.0), format!("{} here", larger.1));
        findings.push(cx.setting(finding, smaller.0, larger.1));
    }
}

fn scratch_is_enabled(cx: &Context, findings: &mut Findings, index: usize) {
    let kernel = cx.kernel;
    let descriptor = &cx.kernel.descriptor;
    let size = kernel.scratch_bytes().max(descriptor.scratch_bytes());
    let enable = match cx.processor().has(Feature::ArchitectedScratch) {
        true => ".amdhsa_enable_private_segment",
        false => ".amdhsa_system_sgpr_private_segment_wavefront_offset",
    };
    let finding = |message| cx.finding(Severity::Error, &SCRATCH_DISABLED, index, message);
    if size == 0 && !descriptor.uses_dynamic_stack() {
        findings.push(finding("this uses scratch, and the kernel's scratch size is 0").with_help(
            format!(
                "give the bytes for each work-item in `.amdhsa_private_segment_fixed_size` and \
                 `.private_segment_fixed_size`, and set `{enable} 1`"
            ),
        ));
    } else if !descriptor.scratch_enabled() {
        let finding = finding("this uses scratch, which the descriptor does not enable");
        findings.push(cx.setting(
            finding.with_help(format!("set `{enable} 1`")),
            Directive(enable),
            1,
        ));
    }
}

fn workgroup_size(cx: &Context, findings: &mut Findings) {
    let Some(metadata) = &cx.kernel.metadata else { return };
    let key = Key(".max_flat_workgroup_size");
    let largest = metadata.max_flat_workgroup_size;
    let required =
        metadata.required_workgroup.map_or(1, |it| it.into_iter().fold(1, u32::saturating_mul));
    let (message, value) = if largest > WORKGROUP_LIMIT {
        (
            format!("a workgroup holds at most {WORKGROUP_LIMIT} work-items, not {largest}"),
            WORKGROUP_LIMIT,
        )
    } else if required > largest {
        (format!("the kernel needs {required} or more work-items, and allows {largest}"), required)
    } else {
        return;
    };
    findings.push(cx.setting(
        cx.finding_about(Severity::Warning, &SEGMENT_LIMIT, key, message),
        key,
        value,
    ));
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{PLAIN, SCALE, check};

    #[test]
    fn descriptor_and_metadata_must_agree() {
        check(CODES, SCALE, &[("fixed_size: 256", "fixed_size: 0")],
            ".group_segment_fixed_size: //^ error: the descriptor asks for 256 bytes of LDS and the metadata for 0 ... fix:");
        check(CODES, SCALE, &[(".amdhsa_group_segment_fixed_size 256", "")],
            ".amdhsa_kernel //^ warning: the descriptor asks for 0 bytes of LDS ... fix:");
        check(CODES, SCALE, &[("fixed_size 256", "fixed_size 32768")], ".group_segment_fixed_size: //^ warning: the descriptor asks for 32768");
        check(CODES, SCALE, &[("kernarg_size 24", "kernarg_size 20")],
            ".amdhsa_kernarg_size //^ warning: the descriptor asks for 20 bytes of kernargs ... fix:");
        check(CODES, SCALE, &[(".amdhsa_kernarg_size 24", "")], "");
    }

    #[test]
    fn limits_are_the_processors() {
        let large = [("fixed_size 256", "fixed_size 65540"), ("fixed_size: 256", "fixed_size: 65540")];
        check(CODES, SCALE, &large, "65540 //^ error: 65540 bytes of LDS are more than the 65536");
        check(CODES, &SCALE.replace("gfx942", "gfx950"), &large, "");
        check(CODES, SCALE, &[("workgroup_size: 64", "workgroup_size: 2048")],
            "2048 //^ warning: a workgroup holds at most 1024 ... fix:");
    }

    #[test]
    fn scratch_needs_a_size_and_enabling() {
        let store = ("s_endpgm", "scratch_store_dword off, v0, off\ns_endpgm");
        check(CODES, PLAIN, &[store], "scratch_store //^ error: this uses scratch, and the kernel's scratch size is 0");
        let sized = (".amdhsa_accum", ".amdhsa_private_segment_fixed_size 4\n.amdhsa_accum");
        check(CODES, PLAIN, &[store, sized, ("private_segment_fixed_size: 0", "private_segment_fixed_size: 4")],
            "scratch_store //^ error: this uses scratch, which the descriptor does not enable ... fix:");
    }
}
