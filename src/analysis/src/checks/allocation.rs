//! The registers that the code names, against those that the descriptor and metadata declare.

use super::declarations::Declaration::{self, Directive, Key};
use super::declarations::error_if;
use super::{Context, Findings};
use diagnostic::{Code, Severity};
use isa::{File, Register};

pub const CODES: &[Code] = &[REGISTER_ALLOCATION, REGISTER_COUNT];

const REGISTER_ALLOCATION: Code = Code {
    name: "register-allocation",
    summary: "The code uses a register beyond those that the descriptor allocates",
    explanation: "A wave gets the registers that `.amdhsa_next_free_vgpr` and \
        `.amdhsa_next_free_sgpr` ask for. Beyond them, the ISA guides say that reads give register \
        0 and writes are dropped. On gfx90a and later CDNA, `.amdhsa_next_free_vgpr` counts VGPRs \
        and AGPRs together, and `.amdhsa_accum_offset` says where the AGPRs start. It is a warning \
        when the register exists only because allocations are rounded up, and when a VGPR \
        shares its place with an AGPR that holds no value at the time. It is a note when the \
        code never names that AGPR.",
};

const REGISTER_COUNT: Code = Code {
    name: "register-count",
    summary: "The metadata counts fewer registers than the code uses",
    explanation: "Hardware goes by the descriptor, so the kernel still runs. The runtime works out \
        occupancy and the largest workgroup from `.vgpr_count` and `.sgpr_count`, and profilers \
        report them. SGPRs hardly ever limit either, so for those it is a note.",
};

const NEXT_VGPR: Declaration = Directive(".amdhsa_next_free_vgpr");
const NEXT_SGPR: Declaration = Directive(".amdhsa_next_free_sgpr");
const ACCUM_OFFSET: Declaration = Directive(".amdhsa_accum_offset");

/// gfx9 hands out SGPRs in blocks of this many, though the descriptor counts in eights.
const SGPR_GRANULE: u32 = 16;

pub fn check(cx: &Context, findings: &mut Findings) {
    let [mut vgprs, mut agprs, mut sgprs] = [0_u32; 3];
    numbered(cx).for_each(|(_, run)| {
        let end = match run.file {
            File::Vgpr => &mut vgprs,
            File::Agpr => &mut agprs,
            File::Scalar => &mut sgprs,
        };
        *end = u32::from(run.end()).max(*end);
    });
    let vectors_fit = vectors(cx, findings, vgprs, agprs).is_none();
    let scalars_fit = scalars(cx, findings, sgprs).is_none();
    let Some(metadata) = &cx.kernel.metadata else { return };
    // Hand-written kernels disagree on whether AGPRs and VCC count, so neither is asked for.
    for (fits, key, stated, used, in_all) in [
        (vectors_fit, ".vgpr_count", metadata.vgpr_count, vgprs, cx.resources.vgprs),
        (scalars_fit, ".sgpr_count", metadata.sgpr_count, sgprs, cx.resources.sgprs),
    ] {
        if fits && stated < used {
            let message = format!("`{key}` is {stated}, but the code uses {used}");
            let severity = if key == ".sgpr_count" { Severity::Note } else { Severity::Warning };
            let finding = cx.finding_about(severity, &REGISTER_COUNT, Key(key), message);
            findings.push(cx.setting(finding, Key(key), in_all));
        }
    }
}

/// Each run of numbered registers that an instruction names, in order of address.
fn numbered(cx: &Context) -> impl Iterator<Item = (usize, Register)> {
    let runs = cx.cfg.instructions().flat_map(|index| {
        let instruction = cx.instruction(index);
        instruction.writes.iter().chain(&instruction.reads).map(move |&run| (index, run))
    });
    runs.filter(|(_, run)| run.is_vector() || run.is_sgpr())
}

/// Those of one file.
fn named(cx: &Context, file: File) -> impl Iterator<Item = (usize, Register)> {
    numbered(cx).filter(move |(_, run)| run.file == file)
}

fn first_beyond(cx: &Context, file: File, limit: u32) -> Option<(usize, Register)> {
    named(cx, file).find(|(_, run)| u32::from(run.end()) > limit)
}

/// Reports the first vector register that is out of range, if there is one.
fn vectors(cx: &Context, findings: &mut Findings, vgprs: u32, agprs: u32) -> Option<()> {
    let descriptor = &cx.kernel.descriptor;
    let processor = cx.processor();
    let rounded = descriptor.vgprs();
    let offset = descriptor.accum_offset();
    let declared = cx.declared_number(NEXT_VGPR);
    let declared = declared
        .filter(|it| it.max(&1).checked_next_multiple_of(descriptor.vgpr_unit()) == Some(rounded));
    let granule = processor.vgpr_granule * processor.default_wave_size() / cx.kernel.wave_size();
    let beyond = |total: u32| {
        let limits = (total, total.saturating_sub(offset.unwrap_or(0)));
        let files = [(File::Vgpr, vgprs, limits.0), (File::Agpr, agprs, limits.1)];
        let over = files.into_iter().filter(|&(_, used, limit)| used > limit);
        over.filter_map(|(file, _, limit)| Some((first_beyond(cx, file, limit)?, limit))).min()
    };
    let missing = beyond(rounded.next_multiple_of(granule.max(1)));
    // The file is shared, so a VGPR past the offset is an AGPR by another name. MIOpen does that.
    let is_named = |agpr: Register| named(cx, File::Agpr).any(|(_, run)| run.overlaps(agpr));
    let aliased = offset.filter(|&at| vgprs > at).and_then(|at| {
        let mut past = (at..vgprs).map(|it| Register::vgprs(it as u16, 1));
        let agpr =
            |vgpr: Register| Register { file: File::Agpr, index: vgpr.index - at as u16, count: 1 };
        let user = |vgpr: Register| named(cx, File::Vgpr).find(|(_, run)| run.overlaps(vgpr));
        let clash =
            past.find_map(|it| Some((user(it).filter(|_| agprs > 0 && is_named(agpr(it)))?.0, it)));
        let (index, run) = clash.or_else(|| first_beyond(cx, File::Vgpr, at))?;
        Some((((index, run), at), clash.map(|_| agpr(run))))
    });
    let clash = aliased.and_then(|it| it.1);
    let ((index, run), limit) =
        missing.or(aliased.map(|it| it.0)).or_else(|| beyond(declared.unwrap_or(rounded)))?;

    let noun = if run.file == File::Agpr { "AGPRs" } else { "VGPRs" };
    let message = match (missing, aliased, clash) {
        (Some(_), ..) => format!("{run} is beyond the allocation of {limit} {noun}"),
        (_, _, Some(agpr)) => format!(
            "{run} is past `.amdhsa_accum_offset {limit}`, so it is the same register as {agpr}"
        ),
        (_, Some(_), _) => format!("{run} is past `.amdhsa_accum_offset {limit}`, among the AGPRs"),
        _ => format!("{run} is beyond the {limit} {noun} declared, and exists only by rounding"),
    };
    let new_offset = offset.map(|offset| offset.max(vgprs.next_multiple_of(4)));
    let total = match new_offset {
        Some(at) if agprs > 0 => at + agprs,
        _ => vgprs.max(agprs),
    };
    let total = total.max(declared.unwrap_or(0));
    // The total goes first, since the assembler refuses an offset that is past it.
    let (declaration, value, help) = match new_offset.filter(|_| new_offset != offset) {
        Some(at) if total <= declared.unwrap_or(rounded) => {
            (ACCUM_OFFSET, at, format!("declare `.amdhsa_accum_offset {at}`"))
        }
        moved => {
            let then = moved.map(|at| format!(", and then `.amdhsa_accum_offset {at}`"));
            let then = then.unwrap_or_default();
            (NEXT_VGPR, total, format!("declare `.amdhsa_next_free_vgpr {total}`{then}"))
        }
    };
    // Two names for one register do harm only while both hold a value.
    let is_live_twice = clash.is_some_and(|agpr| {
        let overwrites = |written: Register, other: Register| {
            let mut writers = cx
                .cfg
                .instructions()
                .filter(|&it| cx.instruction(it).writes.iter().any(|it| it.overlaps(written)));
            writers.any(|it| cx.is_live_after(it, other))
        };
        overwrites(run, agpr) || overwrites(agpr, run)
    });
    let is_alias_only = missing.is_none() && aliased.is_some() && clash.is_none();
    let severity =
        if is_alias_only { Severity::Note } else { error_if(missing.is_some() || is_live_twice) };
    let finding = cx.finding(severity, &REGISTER_ALLOCATION, index, message);
    let finding =
        finding.with_help(help).with_related(cx.declared_at(declaration), "declared here");
    findings.push(cx.setting(finding, declaration, value));
    Some(())
}

/// Reports the first SGPR that is out of range, if there is one.
fn scalars(cx: &Context, findings: &mut Findings, sgprs: u32) -> Option<()> {
    let rounded = cx.kernel.descriptor.sgprs()?;
    let declared = cx.declared_number(NEXT_SGPR).filter(|&it| it <= rounded && rounded - it < 16);
    let allocated = rounded.next_multiple_of(SGPR_GRANULE);
    let missing = sgprs > allocated;
    let limit = if missing { allocated } else { declared.unwrap_or(rounded) };
    let (index, run) = first_beyond(cx, File::Scalar, limit)?;
    let message = match missing {
        true => format!("{run} is beyond the allocation of {limit} SGPRs"),
        false => format!(
            "{run} is beyond the {limit} SGPRs declared, and the spare ones above may hold VCC"
        ),
    };
    let finding = cx
        .finding(error_if(missing), &REGISTER_ALLOCATION, index, message)
        .with_help(format!("declare `.amdhsa_next_free_sgpr {sgprs}`"))
        .with_related(cx.declared_at(NEXT_SGPR), "declared here");
    findings.push(cx.setting(finding, NEXT_SGPR, sgprs));
    Some(())
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{PLAIN, SCALE, check, plain_for};

    #[test]
    fn registers_must_be_allocated() {
        check(CODES, SCALE, &[], "");
        check(CODES, SCALE, &[("ds_read_b32 v7", "ds_read_b32 v40"), (".vgpr_count: 12", ".vgpr_count: 48")],
            "ds_read_b32 v40 //^ error: v40 is beyond the allocation of 16 VGPRs ... fix:");
        check(CODES, SCALE, &[("ds_read_b32 v7", "ds_read_b32 v8")],
            "ds_read_b32 v8 //^ warning: v8 is past `.amdhsa_accum_offset 8`, so it is the same register as a0 ... fix:");
        check(CODES, SCALE, &[("next_free_vgpr 12", "next_free_vgpr 16"), (".vgpr_count: 12", ".vgpr_count: 20"), ("ds_read_b32 v7", "ds_read_b32 v14")],
            "v14 //^ note: v14 is past `.amdhsa_accum_offset 8`, among ... fix:");
        check(CODES, SCALE, &[("v_accvgpr_read_b32 v5, a0", "v_mov_b32 v8, 0\nv_accvgpr_read_b32 v5, a0")],
            "v_mov_b32 v8 //^ error: v8 is past `.amdhsa_accum_offset 8`, so it is the same register as a0 ... fix:");
        check(CODES, SCALE, &[("v5, a0", "v5, a8")], "v5, a8 //^ error: a8 is beyond the allocation of 8 AGPRs ... fix:");
        check(CODES, PLAIN, &[("s_endpgm", "s_mov_b32 s40, 0\ns_endpgm")],
            "s40 //^ error: s40 is beyond the allocation of 32 SGPRs ... fix:");
        check(CODES, &plain_for("gfx1100"), &[("s_endpgm", "v_mov_b32 v24, 0\ns_endpgm")],
            "v24 //^ error: v24 is beyond the allocation of 24 VGPRs ... fix:");
    }

    #[test]
    fn registers_that_rounding_provides_are_a_warning() {
        check(CODES, SCALE, &[("v5, a0", "v5, a5")], "v5, a5 //^ warning: a5 is beyond the 4 AGPRs declared ... fix:");
        check(CODES, SCALE, &[("free_sgpr 10", "free_sgpr 9")], "s9 //^ warning: s9 is beyond the 9 SGPRs declared ... fix:");
    }

    #[test]
    fn the_metadata_must_count_what_is_used() {
        check(CODES, SCALE, &[(".vgpr_count: 12", ".vgpr_count: 4")],
            ".vgpr_count //^ warning: `.vgpr_count` is 4, but the code uses 8 ... fix:");
    }
}
