//! Finds the last store to an element, in the order of dispatch.

use std::ops::Range;

use diagnostic::Site;
use emulator::memory::{Access, AccessKind, Space};
use emulator::state::{Wave, lanes_of};
use emulator::{Context, GridObserver, Observer, Workgroup};

/// Watches for stores to one element.
#[derive(Clone)]
pub struct Finder {
    /// Buffers are the first regions, in their own order.
    region: usize,
    bytes: Range<i64>,
    buffer_bytes: i64,
    element: dispatch::Element,
    workgroup: [u32; 3],
    stores: Stores,
}

/// One lane's store or atomic.
#[derive(Clone, Copy)]
pub struct Store {
    pub pc: usize,
    pub site: Site,
}

/// What some workgroups did to the element.
#[derive(Clone, Default)]
pub struct Stores {
    pub count: u64,
    pub last: Option<Store>,
    pub previous: Option<Store>,
    /// The nearest other element that was written, and by what.
    pub nearest: Option<(usize, Store)>,
    /// How many bytes away that is.
    distance: i64,
}

impl Finder {
    pub fn new(context: &Context, Subject { buffer, element }: Subject) -> Self {
        let bytes = context.buffers[buffer].element.bytes_of(element..element + 1);
        Self {
            region: buffer,
            bytes: bytes.start as i64..bytes.end as i64,
            buffer_bytes: context.buffers[buffer].bytes.len() as i64,
            element: context.buffers[buffer].element,
            workgroup: [0; 3],
            stores: Stores::default(),
        }
    }

    /// Whether the last store so far is the one that this wave made at this step.
    pub fn has_seen(&self, site: Site) -> bool {
        self.stores
            .last
            .is_some_and(|last| (last.site.wave, last.site.step) == (site.wave, site.step))
    }

    /// The element's region, and its bytes there.
    pub fn bytes(&self) -> (usize, Range<i64>) {
        (self.region, self.bytes.clone())
    }
}

impl Stores {
    fn approach(&mut self, distance: i64, nearest: Option<(usize, Store)>) {
        if nearest.is_some() && (self.nearest.is_none() || distance < self.distance) {
            self.distance = distance;
            self.nearest = nearest;
        }
    }
}

impl Observer for Finder {
    fn workgroup_start(&mut self, workgroup: &Workgroup) {
        self.workgroup = workgroup.id;
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        let is_there = matches!(access.space, Space::Global(region) if region.id == self.region);
        if !is_there || access.kind == AccessKind::Load {
            return;
        }
        let Range { start, end } = self.bytes.clone();
        let stores = &mut self.stores;
        for lane in lanes_of(access.lanes) {
            let lanes = if access.addresses.len() == 1 { 0 } else { 1 << lane };
            let site =
                Site { workgroup: self.workgroup, wave: wave.index, lanes, step: wave.steps };
            let store = Store { pc: wave.pc, site };
            let first = access.offset(lane);
            let closest = start.clamp(first, first + i64::from(access.bytes) - 1);
            if (start..end).contains(&closest) {
                stores.previous = stores.last.replace(store);
                stores.count += 1;
            } else if (0..self.buffer_bytes).contains(&closest) {
                stores.approach(
                    (closest - start).abs(),
                    Some((self.element.count_in(closest as usize), store)),
                );
            }
        }
    }
}

impl GridObserver for Finder {
    type Summary = Stores;

    fn take_summary(&mut self) -> Stores {
        std::mem::take(&mut self.stores)
    }

    fn merge(earlier: &mut Stores, later: Stores) {
        earlier.count += later.count;
        if later.last.is_some() {
            earlier.previous = later.previous.or(earlier.last);
            earlier.last = later.last;
        }
        earlier.approach(later.distance, later.nearest);
    }
}

/// One element of one of a dispatch's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    pub buffer: usize,
    pub element: usize,
}
