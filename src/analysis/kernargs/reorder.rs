//! What the planner would make of the arguments of a kernel that already exists.

use super::Kernargs;
use crate::abi::{How, Item, Layout, PlanOptions, Slot, plan};
use crate::diagnostic::counted;
use crate::object::{Kernel, UserSgpr};

/// The best layout for the arguments that a kernel uses.
#[derive(Clone, Debug)]
pub struct Reordering {
    pub plan: Layout,
    /// For each of its arguments, the index of the same one in the kernel's own layout.
    pub origins: Vec<usize>,
    /// What it saves, one phrase each. Empty if the kernel's own layout is as good.
    pub gains: Vec<String>,
}

/// Far above the 4 KiB that HIP passes.
const LIMIT_BYTES: u64 = 1 << 16;

impl Kernargs {
    /// Plans the caller's arguments in order of first use, leaving out those that nothing uses.
    /// There is no plan when none is used.
    pub fn reordering(&self, kernel: &Kernel) -> Option<Reordering> {
        let layout = &self.layout;
        let explicit = layout.args.iter().filter(|slot| !slot.hidden);
        if explicit.clone().map(|slot| slot.bytes.len() as u64 + 1).sum::<u64>() > LIMIT_BYTES {
            return None;
        }
        let numbered = layout.args.iter().enumerate().filter(|(_, slot)| !slot.hidden);
        let mut used: Vec<_> =
            numbered.filter(|(_, slot)| self.first_use(slot).is_some()).collect();
        used.sort_by_cached_key(|(_, slot)| self.first_use(slot));
        // Names may repeat, so each argument goes through the planner under its number.
        let item = |&(index, slot): &(usize, &Slot)| Item {
            name: index.to_string(),
            type_name: slot.type_name.clone(),
            size: slot.bytes.len() as u32,
        };
        let items: Vec<Item> = used.iter().map(item).collect();
        let mut plan = plan(&layout.name, &items, &self.options(kernel));
        let origins: Vec<usize> = plan.args.iter().filter_map(|it| it.name.parse().ok()).collect();
        for (slot, &origin) in plan.args.iter_mut().zip(&origins) {
            slot.name.clone_from(&layout.args[origin].name);
        }

        let preloaded = |slot: &&Slot| slot.how == How::Preloaded;
        let now = used.iter().map(|it| it.1).filter(preloaded).count();
        let planned = plan.args.iter().filter(preloaded).count();
        let mut loads: Vec<_> = explicit.clone().flat_map(|slot| &slot.loads).collect();
        loads.sort_unstable();
        loads.dedup();
        let bytes = explicit.map(|slot| slot.bytes.end).max().unwrap_or(0);
        let all_loaded = plan.args.iter().all(|slot| !slot.sgprs.is_empty());
        let gains = [
            (planned > now)
                .then(|| format!("{} preloaded, not {now}", counted(planned, "argument"))),
            (all_loaded && plan.loads.len() < loads.len())
                .then(|| format!("{}, not {}", counted(plan.loads.len(), "load"), loads.len())),
            (plan.kernarg_bytes < bytes)
                .then(|| format!("{} bytes, not {bytes}", plan.kernarg_bytes)),
        ];
        (!used.is_empty()).then(|| Reordering {
            plan,
            origins,
            gains: gains.into_iter().flatten().collect(),
        })
    }

    /// The first instruction that needs an argument. One that is read where analysis cannot follow
    /// comes last.
    fn first_use(&self, slot: &Slot) -> Option<usize> {
        let into_vgprs = slot.sgprs.is_empty() && !slot.loads.is_empty();
        let unseen = slot.how == How::Unknown || into_vgprs;
        self.uses(&slot.bytes).next().or(unseen.then_some(usize::MAX))
    }

    fn options(&self, kernel: &Kernel) -> PlanOptions {
        let (descriptor, layout) = (&kernel.descriptor, &self.layout);
        // Hidden arguments stay where they are, and are read through the pointer.
        let reads_hidden = layout.args.iter().any(|slot| slot.hidden && slot.how != How::Unused);
        let kept = |&value: &UserSgpr| value != UserSgpr::KernargPtr || reads_hidden;
        let last_id = descriptor.workgroup_ids().iter().rposition(|&enabled| enabled);
        PlanOptions {
            dimensions: last_id.unwrap_or(0) as u32 + 1,
            // A kernel that already does without a fallback entry is not charged for one.
            fallback: layout.preload_length() == 0 || layout.loads.iter().any(|load| load.fallback),
            user_sgprs: UserSgpr::ALL.map(|value| descriptor.enables(value) && kept(&value)),
            ..PlanOptions::new(layout.target)
        }
    }
}

impl Reordering {
    /// One sentence on what reordering would gain.
    pub fn verdict(&self) -> String {
        match self.gains.is_empty() {
            true => "reordering would gain nothing".into(),
            false => format!("reordering would give {}", self.gains.join("; ")),
        }
    }
}
