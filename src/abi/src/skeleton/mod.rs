//! Writes a new kernel from a signature: its assembly, its launch file and its host structs.
//!
//! The result builds, checks clean and passes as written, on every target and by either entry.

mod assembly;
mod host;

use rustc_hash::FxHashMap;

use super::signature::Scalar;
use super::{How, Item, Kind, Layout, Parameter, PlanOptions, Slot, plan};
use diagnostic::listed;

/// A kernel that is ready to be written out.
#[derive(Clone, Debug)]
pub struct Skeleton {
    pub layout: Layout,
    /// The type of each of the layout's arguments.
    kinds: Vec<Kind>,
    /// The argument that the body writes to: the signature's first pointer that has registers.
    output: Option<usize>,
    /// What keeping the kernarg pointer for the fallback entry costs against the plan, if anything.
    pub fallback_cost: Option<String>,
}

const WORKGROUP_SIZE: u32 = 64;
const WORKGROUPS: u32 = 4;

impl Skeleton {
    /// Lays out a kernel. `name` must be an identifier.
    pub fn new(name: &str, parameters: &[Parameter], options: &PlanOptions) -> Self {
        let items: Vec<Item> = parameters.iter().map(Item::from).collect();
        let layout = plan(name, &items, &PlanOptions { fallback: true, ..*options });
        let best = plan(name, &items, &PlanOptions { fallback: false, ..*options });
        let kind_of: FxHashMap<_, _> = parameters.iter().map(|it| (&it.name, it.kind)).collect();
        let kinds = layout.args.iter().map(|slot| kind_of[&slot.name]).collect();
        let mut pointers = parameters.iter().filter(|it| matches!(it.kind, Kind::Pointer(_)));
        let output = pointers.find_map(|pointer| {
            layout.args.iter().position(|slot| slot.name == pointer.name && !slot.sgprs.is_empty())
        });
        Self { fallback_cost: fallback_cost(&layout, &best), layout, kinds, output }
    }

    fn args(&self) -> impl Iterator<Item = (&Slot, Kind)> {
        self.layout.args.iter().zip(self.kinds.iter().copied())
    }

    /// The text of its launch file.
    pub fn launch_file(&self) -> String {
        let count = WORKGROUPS * WORKGROUP_SIZE;
        let args = self.args().enumerate().map(|(index, (slot, kind))| {
            let Slot { name, bytes, .. } = slot;
            match kind {
                Kind::Pointer(pointee) if self.output == Some(index) => {
                    launch_entry(name, pointee, format!("count: {count}, expect: 1"))
                }
                Kind::Pointer(pointee) => {
                    launch_entry(name, pointee, format!("count: {count}, fill: random"))
                }
                Kind::Value { scalar, lanes: 1 } => launch_entry(name, scalar, "value: 1".into()),
                Kind::Value { scalar, .. } => {
                    (bytes.clone().step_by(scalar.size as usize).enumerate())
                        .map(|(lane, at)| {
                            launch_entry(
                                &self.unused_name(format!("{name}_{lane}")),
                                scalar,
                                format!("offset: {at}, value: 1"),
                            )
                        })
                        .collect()
                }
            }
        });
        let args = if self.kinds.is_empty() { " []".into() } else { args.collect::<String>() };
        format!(
            "launches:\n  - name: small\n    grid: [{WORKGROUPS}]\n    \
             workgroup: [{WORKGROUP_SIZE}]\n    args:{args}\n"
        )
    }
}

fn launch_entry(name: &str, scalar: &Scalar, contents: String) -> String {
    // A launch file reads `y` and `n` as names, as everyone writes them.
    let quote = if reads_as_other_type(name) && name.len() > 1 { "\"" } else { "" };
    format!("\n      - {{name: {quote}{name}{quote}, type: {}, {contents}}}", scalar.name)
}

fn fallback_cost(layout: &Layout, best: &Layout) -> Option<String> {
    if layout.entry.kernarg_ptr() == best.entry.kernarg_ptr() {
        return None;
    }
    // The plan does without the pointer only when it preloads everything.
    let loaded = layout.args.iter().filter(|slot| slot.how == How::Loaded);
    let loaded: Vec<_> = loaded.map(|slot| format!("`{}`", slot.name)).collect();
    let effect = match loaded.len() {
        0 => "every argument is still preloaded, two registers higher".into(),
        _ => format!("{} must be loaded, which the plan would preload", listed(loaded)),
    };
    Some(format!("The fallback entry needs the kernarg pointer, which costs 2 SGPRs: {effect}."))
}

/// Whether YAML would take the bare word for a truth value, a number or nothing.
fn reads_as_other_type(word: &str) -> bool {
    let mut words = "y n yes no on off true false null inf infinity nan".split(' ');
    words.any(|special| special.eq_ignore_ascii_case(word))
}
