//! What the planner would make of the arguments of a kernel that already exists.

use std::collections::BTreeSet;

use super::Kernargs;
use abi::{How, Item, Layout, PlanOptions, Slot, plan};
use code_object::{Kernel, UserSgpr};
use diagnostic::counted;

/// The best layout for a kernel's arguments.
#[derive(Clone, Debug)]
pub struct Reordering {
    pub plan: Layout,
    /// For each of its arguments, the index of the same one in the kernel's own layout.
    pub origins: Vec<usize>,
    /// What only another order saves, one phrase each.
    pub gains: Vec<String>,
    /// What the kernel could save with its arguments left where they are.
    gains_in_place: Vec<String>,
}

/// What a layout costs.
#[derive(Clone, Copy)]
struct Cost {
    /// Of the arguments that the kernel uses.
    preloaded: usize,
    /// The loads of those arguments. Absent if some find no registers in a plan.
    loads: Option<usize>,
    bytes: u32,
}

/// Far above the 4 KiB that HIP passes.
const LIMIT_BYTES: u64 = 1 << 16;

impl Kernargs {
    /// Plans the caller's arguments in order of first use. Those that nothing uses come last, since
    /// the caller still passes them. There is no plan when none is used.
    pub fn reordering(&self, kernel: &Kernel) -> Option<Reordering> {
        let args = &self.layout.args;
        let mut order: Vec<usize> = (0..args.len()).filter(|&index| !args[index].hidden).collect();
        if order.iter().map(|&index| args[index].bytes.len() as u64 + 1).sum::<u64>() > LIMIT_BYTES
        {
            return None;
        }
        let first_uses: Vec<_> = args.iter().map(|slot| self.first_use(slot)).collect();
        if order.iter().all(|&index| first_uses[index].is_none()) {
            return None;
        }
        let cost = |layout: &Layout, origins: &[usize]| {
            Cost::of(
                layout.args.iter().zip(origins).map(|(slot, &it)| (slot, first_uses[it].is_some())),
            )
        };
        let options = self.options(kernel);
        order.sort_by_key(|&index| args[index].bytes.start);
        let (in_place, origins) = self.plan(&order, &PlanOptions { keep_order: true, ..options });
        let in_place = cost(&in_place, &origins);
        let now = Cost::of(order.iter().map(|&index| (&args[index], first_uses[index].is_some())));

        order.sort_by_key(|&index| (first_uses[index].is_none(), first_uses[index]));
        let (plan, origins) = self.plan(&order, &options);
        let gains = cost(&plan, &origins).gains_over(now.best_with(in_place));
        // Closing a hole moves the arguments after it, so that is no gain in place.
        let gains_in_place = Cost { bytes: now.bytes, ..in_place }.gains_over(now);
        Some(Reordering { plan, origins, gains, gains_in_place })
    }

    /// The plan for the arguments with these indices, and the index behind each of its own.
    fn plan(&self, order: &[usize], options: &PlanOptions) -> (Layout, Vec<usize>) {
        let args = &self.layout.args;
        // Names may repeat, so each argument goes through the planner under its number.
        let item = |&index: &usize| Item {
            name: index.to_string(),
            type_name: args[index].type_name.clone(),
            size: args[index].bytes.len() as u32,
        };
        let items: Vec<Item> = order.iter().map(item).collect();
        let mut plan = plan(&self.layout.name, &items, options);
        let origins: Vec<usize> = plan.args.iter().filter_map(|it| it.name.parse().ok()).collect();
        for (slot, &origin) in plan.args.iter_mut().zip(&origins) {
            slot.name.clone_from(&args[origin].name);
        }
        (plan, origins)
    }

    /// The first instruction that needs an argument. One that is read where analysis cannot follow
    /// comes last.
    fn first_use(&self, slot: &Slot) -> Option<usize> {
        let into_vgprs = slot.sgprs.is_empty() && !slot.loads.is_empty();
        let unseen = slot.how == How::Unknown || into_vgprs;
        self.uses(&slot.bytes).next().or(unseen.then_some(usize::MAX))
    }

    fn options(&self, kernel: &Kernel) -> PlanOptions {
        let descriptor = &kernel.descriptor;
        let layout = &self.layout;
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

impl Cost {
    /// From each argument, and whether the kernel uses it.
    fn of<'a>(slots: impl Iterator<Item = (&'a Slot, bool)> + Clone) -> Self {
        let used = slots.clone().filter(|it| it.1).map(|it| it.0);
        let loads: BTreeSet<usize> = used.clone().flat_map(|slot| &slot.loads).copied().collect();
        let all_arrive = used.clone().all(|slot| !slot.sgprs.is_empty() || !slot.loads.is_empty());
        let end = slots.map(|it| it.0.bytes.end).max().unwrap_or(0);
        Self {
            preloaded: used.filter(|slot| slot.how == How::Preloaded).count(),
            loads: all_arrive.then_some(loads.len()),
            bytes: end.checked_next_multiple_of(4).unwrap_or(end),
        }
    }

    /// The better of the two in each figure.
    fn best_with(self, other: Self) -> Self {
        Self {
            preloaded: self.preloaded.max(other.preloaded),
            loads: self.loads.into_iter().chain(other.loads).min(),
            bytes: self.bytes.min(other.bytes),
        }
    }

    /// A phrase for each figure that is better than the other's. Preloading fewer is never a gain.
    fn gains_over(self, other: Self) -> Vec<String> {
        let preloaded = (self.preloaded > other.preloaded).then(|| {
            format!("{} preloaded, not {}", counted(self.preloaded, "argument"), other.preloaded)
        });
        let loads = self.loads.zip(other.loads).filter(|(ours, theirs)| ours < theirs);
        let loads = loads.map(|(ours, theirs)| format!("{}, not {theirs}", counted(ours, "load")));
        let bytes = (self.bytes < other.bytes)
            .then(|| format!("{} bytes, not {}", self.bytes, other.bytes));
        let gains = [preloaded, loads, bytes].into_iter().flatten();
        gains.filter(|_| self.preloaded >= other.preloaded).collect()
    }
}

impl Reordering {
    /// One sentence on what reordering would gain, and what needs none.
    pub fn verdict(&self) -> String {
        let reordered = match self.gains.is_empty() {
            true => "reordering would gain nothing".into(),
            false => format!("reordering would give {}", self.gains.join("; ")),
        };
        match self.gains_in_place.is_empty() {
            true => reordered,
            false => {
                format!("{reordered} (the present order allows {})", self.gains_in_place.join("; "))
            }
        }
    }
}
