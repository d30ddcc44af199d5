//! What the code takes its entry registers for, against what the descriptor puts in them.

use std::ops::Range;

use super::declarations::Declaration::Directive;
use super::declarations::error_if;
use super::{Context, Findings};
use crate::kernargs::{State, Tag, Use};
use crate::liveness;
use abi::{AXES, EntryValue, How, Place};
use code_object::{Argument, UserSgpr};
use diagnostic::{Code, Diagnostic, Severity};
use isa::{
    Feature, Instruction, Op, Register, ScalarFunction as S, Type, Unit, VectorFunction as V,
};

pub const CODES: &[Code] = &[USER_SGPR_COUNT, ID_NOT_ENABLED, KERNARG_POINTER];

const USER_SGPR_COUNT: Code = Code {
    name: "user-sgpr-count",
    summary: "The descriptor asks for more user SGPRs than the dispatcher fills",
    explanation: "Pointers and preloaded dwords together may take 16 SGPRs, or 32 on gfx1250. The \
        assembler checks only the preloaded ones, so beside a kernarg pointer it accepts two more \
        than fit. `wavebench plan` finds the best layout that does.",
};

pub const ID_NOT_ENABLED: Code = Code {
    name: "id-not-enabled",
    summary: "The code reads a workgroup or work-item id from where none arrives",
    explanation: "Only the x ids are on by default. The others need \
        `.amdhsa_system_sgpr_workgroup_id_y` or `_z`, and `.amdhsa_system_vgpr_workitem_id`. \
        Workgroup ids follow the user SGPRs, so they move when preloading changes; from gfx12 on they \
        are in `ttmp9` and `ttmp7`. On gfx90a, later CDNA and gfx11 on, all work-item ids share `v0`. \
        `wavebench layout` shows where each one is.",
};

pub const KERNARG_POINTER: Code = Code {
    name: "kernarg-pointer",
    summary: "The code loads through registers that do not hold the kernarg pointer",
    explanation: "The pointer arrives only with `.amdhsa_user_sgpr_kernarg_segment_ptr 1`, which is \
        off by default. It follows the private segment buffer, the dispatch pointer and the queue \
        pointer, so enabling any of those moves it from `s[0:1]`.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    user_sgprs(cx, findings);
    let matters = liveness::matters(cx.program, cx.cfg);
    let pointer = kernarg_pointer(cx);
    // Without the pointer every register after it is two places off, which is the same fault.
    if pointer.is_none() {
        workgroup_ids(cx, findings, &matters);
    }
    pointer.into_iter().for_each(|finding| findings.push(finding));
    workitem_ids(cx, findings, &matters);
}

fn user_sgprs(cx: &Context, findings: &mut Findings) {
    let descriptor = &cx.kernel.descriptor;
    let limit = cx.processor().max_user_sgprs();
    let wanted = cx.kernargs.layout.entry.user_sgprs_wanted;
    let count = descriptor.user_sgpr_count();
    let (name, value, message) = if wanted > limit {
        let length = descriptor.preload_length();
        let budget = cx.kernargs.layout.preload_budget();
        let others = wanted - length;
        let message = format!(
            "{length} preloaded dwords and {others} other user SGPRs make {wanted}, and only {limit} are filled"
        );
        (".amdhsa_user_sgpr_kernarg_preload_length", budget, message)
    } else if count > limit {
        (
            ".amdhsa_user_sgpr_count",
            wanted,
            format!("{count} user SGPRs are more than the limit of {limit}"),
        )
    } else {
        return;
    };
    // No fix is offered: the workgroup ids would move, and the code must follow them.
    let finding = cx.finding_about(Severity::Error, &USER_SGPR_COUNT, Directive(name), message);
    findings.push(finding.with_help(format!("use `{name} {value}`, and load any other arguments")));
}

fn kernarg_pointer(cx: &Context) -> Option<Diagnostic> {
    let kernargs = cx.kernargs;
    let entry = &cx.kernargs.layout.entry;
    let pointer = entry.kernarg_ptr();
    let ignored =
        kernargs.main.complete && kernargs.layout.args.iter().all(|it| it.how == How::Unused);
    // The prologue is there to load arguments, and nothing else does.
    let in_prologue =
        |used: &Use| kernargs.layout.loads.is_empty() && !kernargs.main.reaches(cx.cfg, used.index);
    let is_wrong = |used: &&Use| match used.fact.tag {
        Tag::Entry(EntryValue::User(UserSgpr::DispatchPtr | UserSgpr::QueuePtr), _) => {
            in_prologue(used) || ignored && kernargs.layout.args.iter().any(|slot| !slot.hidden)
        }
        Tag::Entry(
            EntryValue::User(UserSgpr::PrivateSegmentBuffer) | EntryValue::WorkgroupId(_),
            _,
        ) => true,
        Tag::NotPreloaded | Tag::Disabled(_) => pointer.is_none(),
        _ => false,
    };
    let is_base = |used: &&Use| {
        let instruction = cx.instruction(used.index);
        instruction.unit() == Unit::ScalarMemory
            && used.operand.count == 2
            && used.fact.slot == used.operand.index
    };
    let uses = kernargs.fallback.iter().chain([&kernargs.main]).flat_map(|trail| &trail.uses);
    let used =
        uses.filter(|it| it.certain).filter(is_base).filter(is_wrong).min_by_key(|it| it.index)?;
    let base = used.operand;
    let directive = UserSgpr::KernargPtr.directive();
    let (holds, may_be_meant) = match used.fact.tag {
        Tag::Entry(value @ EntryValue::User(UserSgpr::DispatchPtr | UserSgpr::QueuePtr), _) => {
            (format!("the {value}"), !in_prologue(used))
        }
        Tag::Entry(value, _) => (format!("the {value}"), false),
        _ => ("nothing".into(), false),
    };
    let finding = |cause: String| {
        let message = format!("this loads through {base}, which holds {holds}; {cause}");
        cx.finding(error_if(!may_be_meant), &KERNARG_POINTER, used.index, message)
    };
    Some(match pointer {
        Some(sgprs) => {
            let place = Place::Sgprs(sgprs);
            finding(format!("the kernarg pointer is in {place}"))
                .with_help(format!("load through {place}, or turn off the user SGPRs before it"))
        }
        None => {
            let finding = finding("the kernarg pointer is not enabled".into());
            cx.setting(finding.with_help(format!("set `{directive} 1`")), Directive(directive), 1)
        }
    })
}

fn workgroup_ids(cx: &Context, findings: &mut Findings, matters: &impl Fn(usize) -> bool) {
    let entry = &cx.kernargs.layout.entry;
    let trail = &cx.kernargs.main;
    let x = entry.place(EntryValue::WorkgroupId(0));
    let is_x = |it: &Use| it.fact.tag == Tag::Entry(EntryValue::WorkgroupId(0), 0);
    // If x is never read, or the prologue loads over it, then the code looks for it elsewhere.
    let is_overwritten = |sgprs: &Range<u32>| {
        cx.kernargs.layout.loads.iter().any(|it| it.fallback && it.sgprs.contains(&sgprs.start))
    };
    let moved_x = x.filter(|place| {
        place.sgprs().is_some_and(|sgprs| is_overwritten(&sgprs) || !trail.uses.iter().any(is_x))
    });
    moved_x.and_then(|x| pointer_as_id(cx, x)).into_iter().for_each(|it| findings.push(it));
    for (axis, name) in AXES.iter().enumerate() {
        // A compiler may name a pair for the sake of its low half.
        let reads = |it: &&Use| {
            it.fact.tag == Tag::Disabled(axis) && it.certain && !it.copied && it.operand.count == 1
        };
        let mut uses =
            trail.uses.iter().filter(reads).filter(|it| !trail.sets_up_scratch(it.index));
        let telling = uses.clone().find(|it| matters(it.index));
        let Some(used) = telling.or_else(|| uses.next()) else { continue };
        let index = used.fact.source.unwrap_or(used.index);
        let first = trail.uses_at(index).iter().find(|it| it.fact.tag == used.fact.tag);
        let register = first.unwrap_or(used).fact.register();
        let directive = format!(".amdhsa_system_sgpr_workgroup_id_{name}");
        let mut help = format!("if workgroup id {name} is meant, set `{directive} 1`");
        let finding =
            |message| cx.finding(error_if(telling.is_some()), &ID_NOT_ENABLED, index, message);
        findings.push(match (entry.place(EntryValue::WorkgroupId(axis)), moved_x) {
            (Some(place), _) => {
                let on = cx.processor().name;
                let message = format!("{register} is not set at entry; workgroup id {name} is in {place} on {on}");
                cx.finding(Severity::Warning, &ID_NOT_ENABLED, index, message)
            }
            (None, Some(x)) => {
                let message = format!("{register} holds nothing; workgroup id x is in {x}");
                finding(message).with_help(format!("the ids follow the user SGPRs; {help}"))
            }
            (None, None) => {
                let message = format!("{register} holds nothing: workgroup id {name} would be there, but is not enabled");
                help.extend(x.map(|place| format!("; workgroup id x is in {place}")));
                cx.setting(finding(message).with_help(help), Directive(&directive), 1)
            }
        });
    }
}

/// In a kernel that never reads the id at `x`: the first half of a pointer that is scaled as an id is.
fn pointer_as_id(cx: &Context, x: &Place) -> Option<Diagnostic> {
    let mut uses = cx.kernargs.main.uses.iter().filter(|it| it.certain && it.fact.source.is_none());
    let (used, pointer) = uses.find_map(|used| {
        let pointer = match used.fact.tag {
            Tag::Pointer(0) | Tag::PointerHigh => "the kernarg pointer".into(),
            Tag::Bytes { offset, .. } => {
                let holds =
                    |arg: &Argument| arg.is_buffer() && arg.bytes().contains(&(offset as u32));
                let (index, arg) = cx.kernel.args().iter().enumerate().find(|it| holds(it.1))?;
                format!("the pointer `{}`", arg.label(index))
            }
            _ => return None,
        };
        let is_scaled = used.operand.count == 1 && scales(cx.instruction(used.index), used.operand);
        is_scaled.then_some((used, pointer))
    })?;
    let message = format!("{} holds half of {pointer}; workgroup id x is in {x}", used.operand);
    let finding = cx.finding(Severity::Warning, &ID_NOT_ENABLED, used.index, message);
    Some(finding.with_help("the ids follow the user SGPRs"))
}

/// Whether an instruction multiplies a register, or shifts it left.
fn scales(instruction: &Instruction, register: Register) -> bool {
    let operands = match instruction.op {
        Op::Scalar(op) => match op.function {
            S::ShiftLeft | S::ShiftAdd(_) => 1..2,
            S::Mul => 1..3,
            _ => return false,
        },
        Op::Vector(op) => {
            let first = op.destinations();
            match op.function {
                V::ShiftLeft => first + 1..first + 2,
                V::ShiftAdd | V::ShiftOr => first..first + 1,
                V::Mul | V::Mad => first..first + 2,
                _ => return false,
            }
        }
        _ => return false,
    };
    operands.into_iter().any(|at| instruction.register(at) == Some(register))
}

fn workitem_ids(cx: &Context, findings: &mut Findings, matters: &impl Fn(usize) -> bool) {
    let enabled = cx.kernel.descriptor.workitem_id_dimensions();
    let packed = cx.processor().has(Feature::PackedWorkitemIds);
    let mut first_reads = [None; 3];
    cx.kernargs.main.visit(cx.program, cx.cfg, |index, state| {
        for axis in 1..3 {
            let register = Register::vgprs(axis, 1);
            let instruction = cx.instruction(index);
            let read = match (packed, u32::from(axis) < enabled) {
                (true, false) => extracts_field(instruction, state, 10 * i64::from(axis)),
                (false, true) => false,
                _ => !state.written.contains(register) && reads_as_source(instruction, register),
            };
            // Generators unpack every field of v0, whether or not they go on to use it.
            let is_field = packed && u32::from(axis) >= enabled;
            let first = &mut first_reads[usize::from(axis)];
            *first = first.or_else(|| (read && (!is_field || matters(index))).then_some(index));
        }
    });
    for (axis, index) in
        first_reads.into_iter().enumerate().filter_map(|(axis, it)| Some((axis, it?)))
    {
        let name = AXES[axis];
        if let Some(place) = cx.kernargs.layout.entry.place(EntryValue::WorkitemId(axis)) {
            let message = format!(
                "v{axis} holds nothing; work-item id {name} is in {place} on {}",
                cx.processor().name
            );
            let help = format!("extract it with `v_bfe_u32 v{axis}, v0, {}, 10`", 10 * axis);
            findings
                .push(cx.finding(Severity::Error, &ID_NOT_ENABLED, index, message).with_help(help));
            continue;
        }
        let message = match packed {
            true => format!(
                "this takes work-item id {name} from v0, where it is 0 as it is not enabled"
            ),
            false => format!(
                "v{axis} holds nothing: work-item id {name} would be there, but is not enabled"
            ),
        };
        let directive = ".amdhsa_system_vgpr_workitem_id";
        let finding =
            cx.finding(error_if(!packed && matters(index)), &ID_NOT_ENABLED, index, message);
        let finding = finding.with_help(format!("if that id is meant, set `{directive} {axis}`"));
        findings.push(cx.setting(finding, Directive(directive), axis as u32));
    }
}

/// Whether an ALU instruction computes from this register alone, and not as an accumulator or a
/// half that it keeps.
fn reads_as_source(instruction: &Instruction, register: Register) -> bool {
    instruction.unit() == Unit::Vector
        && instruction.reads.contains(&register)
        && (1..instruction.operands.len())
            .any(|source| instruction.register(source) == Some(register))
}

/// Whether it takes the bits from `shift` up out of a `v0` that is still as it arrived.
fn extracts_field(instruction: &Instruction, state: &State, shift: i64) -> bool {
    let Op::Vector(op) = instruction.op else { return false };
    let (value, amount) = match (op.function, op.result) {
        (V::BitFieldExtract, Type::U32) => (1, 2),
        (V::ShiftRight, Type::B32) => (2, 1),
        _ => return false,
    };
    let v0 = Register::vgprs(0, 1);
    instruction.register(value) == Some(v0)
        && !state.written.contains(v0)
        && instruction.operands.get(amount).and_then(|it| it.integer()) == Some(shift)
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{PLAIN, SCALE, check, plain_for};

    #[test]
    fn user_sgprs_are_limited() {
        check(CODES, SCALE, &[("preload_length 5", "preload_length 16"), ("kernarg_size 24", "kernarg_size 64")],
            "preload_length //^ error: 16 preloaded dwords and 2 other user SGPRs make 18");
    }

    #[test]
    fn ids_must_be_enabled() {
        let reading = |text| [("v_lshlrev_b32 v1, 2, v0", text)];
        check(CODES, PLAIN, &reading("s_mov_b32 s9, s3\nv_mov_b32 v1, s2\nv_add_u32 v1, s9, v1"), "s9, s3 //^ error: s3 holds nothing: workgroup id y ... fix:");
        check(CODES, SCALE, &[("preload_length 5", "preload_length 4")], "s7, 6 //^ error: s7 holds nothing; workgroup id x is in s6");
        check(CODES, PLAIN, &reading("s_mov_b32 s9, s3\nv_mov_b32 v1, s2"), "");
        check(CODES, SCALE, &[("s7, 6", "s2, 6")], "s2, 6 //^ warning: s2 holds half of the pointer `x`; workgroup id x is in s7");
        check(CODES, SCALE, &[(".amdhsa_accum", ".amdhsa_user_sgpr_count 9\n.amdhsa_accum")], "s7, 6 //^ warning: s7 is not set at entry; workgroup id x is in s9");
        check(CODES, SCALE, &[("s7, 6", "s1, 6")], "s1, 6 //^ warning: s1 holds half of the kernarg pointer");
        check(CODES, PLAIN, &reading("s_add_u32 s9, s3, 1\ns_addc_u32 s9, s9, 0"), "s9, s3 //^ warning: s3 holds nothing");
        check(CODES, PLAIN, &reading("v_bfe_u32 v9, v0, 10, 10\nv_add_u32 v9, v9, v9"), "");
        check(CODES, PLAIN, &reading("v_bfe_u32 v1, v0, 10, 10"), "v_bfe //^ warning: this takes work-item id y from v0 ... fix:");
        check(CODES, &plain_for("gfx906"), &reading("v_lshlrev_b32 v1, 2, v1"), "2, v1 //^ error: v1 holds nothing: work-item id y ... fix:");
        check(CODES, &plain_for("gfx1201"), &reading("v_mov_b32 v1, ttmp7"), "ttmp7 //^ error: ttmp7 holds nothing ... fix:");
        check(CODES, &plain_for("gfx1201"), &reading("v_mov_b32 v1, s2"), "v1, s2 //^ warning: s2 is not set at entry; workgroup id x is in ttmp9");
        check(CODES, PLAIN, &[reading("v_mov_b32 v1, v1")[0], (".amdhsa_accum", ".amdhsa_system_vgpr_workitem_id 1\n.amdhsa_accum")],
            "v1, v1 //^ error: v1 holds nothing; work-item id y is in v0 bits 19:10");
    }

    #[test]
    fn the_kernarg_pointer_must_be_where_the_code_looks() {
        let enable = ".amdhsa_user_sgpr_kernarg_segment_ptr 1";
        check(CODES, PLAIN, &[(enable, "")], "s[4:5], s[0:1] //^ error: this loads through s[0:1], which holds the workgroup id x ... fix:");
        let all: Vec<_> = crate::codes().filter(|it| it.name != "unwritten-register").copied().collect();
        check(&all, SCALE, &[(enable, "")], "s[2:3], s[0:1] //^ error: this loads through s[0:1], which holds nothing ... fix:");
        check(&all, SCALE, &[(enable, &format!("{enable}\n.amdhsa_user_sgpr_dispatch_ptr 1"))],
            "s[2:3], s[0:1] //^ error: this loads through s[0:1], which holds the dispatch pointer; the kernarg pointer is in s[2:3]");
        check(CODES, PLAIN, &[(enable, &format!("{enable}\n.amdhsa_user_sgpr_dispatch_ptr 1"))],
            "s[4:5], s[0:1] //^ warning: this loads through s[0:1], which holds the dispatch pointer; the kernarg pointer is in s[2:3]");
    }
}
