//! A launch's grid, workgroup and LDS, held against what the kernel and the hardware allow.

use super::fill::Filler;
use super::formula::Formula;
use super::{Dispatch, Step};
use code_object::Kernel;
use diagnostic::{Code, Diagnostic, Origin};
use isa::Feature;

pub const LAUNCH_SHAPE: Code = Code {
    name: "launch-shape",
    summary: "The grid, the workgroup or the dynamic LDS does not suit the kernel.",
    explanation: "`grid` counts workgroups, not work-items. HIP refuses a workgroup of more than \
        1024 work-items or more than `.max_flat_workgroup_size`, more than 65536 workgroups in y or \
        z, 2^32 work-items along an axis, and more LDS than the target has. wavebench takes at \
        most 2^28 workgroups in all. A kernel that does not \
        ask for the id of an axis cannot tell apart the workgroups or work-items along it.",
};

const MAX_WORKGROUP: u64 = 1024;
const MAX_GRID_YZ: u32 = 65536;
/// Four times what it takes to give each byte of the largest buffers a lane.
const MAX_WORKGROUPS: u64 = 1 << 28;
const AXES: [char; 3] = ['x', 'y', 'z'];

/// One to three numbers, none of them zero.
pub fn dimensions(sizes: &[Formula], filler: &Filler) -> Result<[u32; 3], Diagnostic> {
    let mut dimensions = [1; 3];
    for (axis, size) in sizes.iter().enumerate() {
        let slot =
            dimensions.get_mut(axis).ok_or_else(|| size.error("give at most three numbers"))?;
        *slot = filler.whole(size, u32::MAX.into())? as u32;
        if *slot == 0 {
            return Err(size.error("a dimension cannot be 0"));
        }
    }
    Ok(dimensions)
}

pub fn check(dispatch: &Dispatch, step: &Step, kernel: &Kernel) -> Vec<Diagnostic> {
    let refusals = [
        (workgroup_problem(dispatch, kernel), step.workgroup.first()),
        (grid_problem(dispatch), step.grid.first()),
        (lds_problem(dispatch, kernel), step.lds.as_ref()),
    ];
    let place = |formula: Option<&Formula>| formula.map_or(&step.span, |it| &it.span).clone();
    let refusals = refusals.into_iter().filter_map(|(problem, formula)| {
        Some(Diagnostic::blocked(&LAUNCH_SHAPE, Origin::Launch, problem?).at(place(formula)))
    });
    let mut findings: Vec<Diagnostic> = refusals.collect();
    let descriptor = &kernel.descriptor;
    let mut warn = |formula, message: String, directive: String| {
        let warning = Diagnostic::warning(&LAUNCH_SHAPE, Origin::Launch, message);
        findings.push(warning.at(place(formula)).with_help(format!("add `.amdhsa_{directive}`")));
    };
    for (axis, name) in AXES.into_iter().enumerate() {
        let has_id = descriptor.workgroup_ids()[axis]
            || descriptor.processor().has(Feature::WorkgroupIdsInTtmps);
        let groups = dispatch.grid[axis];
        let items = dispatch.workgroup[axis];
        if groups > 1 && !has_id {
            let message =
                format!("the grid is {groups} in {name}, but the kernel gets no id for it");
            warn(step.grid.get(axis), message, format!("system_sgpr_workgroup_id_{name} 1"));
        }
        if items > 1 && axis as u32 >= descriptor.workitem_id_dimensions() {
            let message =
                format!("the workgroup is {items} in {name}, but the kernel gets no id for it");
            warn(step.workgroup.get(axis), message, format!("system_vgpr_workitem_id {axis}"));
        }
    }
    findings
}

fn workgroup_problem(dispatch: &Dispatch, kernel: &Kernel) -> Option<String> {
    let items = dispatch.workgroup.iter().fold(1u64, |all, &n| all.saturating_mul(n.into()));
    if items > MAX_WORKGROUP {
        return Some(format!("a workgroup holds at most {MAX_WORKGROUP} work-items, not {items}"));
    }
    let metadata = kernel.metadata.as_ref()?;
    let most = metadata.max_flat_workgroup_size;
    match metadata.required_workgroup {
        Some(required) if required != dispatch.workgroup => {
            Some(format!("the kernel's `.reqd_workgroup_size` is {required:?}"))
        }
        _ => (most > 0 && items > most.into()).then(|| {
            format!(
                "the workgroup has {items} work-items, but `.max_flat_workgroup_size` is {most}"
            )
        }),
    }
}

fn grid_problem(dispatch: &Dispatch) -> Option<String> {
    let along_an_axis = AXES.into_iter().enumerate().find_map(|(axis, name)| {
        let most = if axis == 0 { u32::MAX / dispatch.workgroup[0] } else { MAX_GRID_YZ };
        let groups = dispatch.grid[axis];
        (groups > most).then(|| format!("the grid is {groups} in {name}, and the most is {most}"))
    });
    along_an_axis.or_else(|| {
        let all: u64 = dispatch.grid.into_iter().map(u64::from).product();
        (all > MAX_WORKGROUPS)
            .then(|| format!("the grid has {all} workgroups, and the most is {MAX_WORKGROUPS}"))
    })
}

fn lds_problem(dispatch: &Dispatch, kernel: &Kernel) -> Option<String> {
    let fixed = kernel.lds_bytes();
    let dynamic = dispatch.lds_bytes;
    let processor = kernel.descriptor.processor();
    let name = processor.name;
    let limit = processor.lds_limit_bytes;
    // Too much fixed LDS is the kernel's own fault, which the static checks report.
    (dynamic > 0 && fixed.saturating_add(dynamic) > limit).then(|| {
        format!("{dynamic} bytes of dynamic LDS and {fixed} fixed exceed the {limit} of {name}")
    })
}
