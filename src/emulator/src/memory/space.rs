//! The address space: every region that a pointer can reach.
//!
//! A region lies where its owner says, or else alone in the middle of a 32 GiB slot. There an
//! address names its region by a shift, and one that has strayed by any 32-bit offset is still
//! nearest to the region that it came from.

use std::sync::Arc;

use super::cells::SCRATCH_BASE;
use super::region::{MapError, NewRegion, Region};

const SLOT_SHIFT: u32 = 35;
const SLOT_BYTES: u64 = 1 << SLOT_SHIFT;
/// Slot 0 stays empty for null and truncated pointers, and slot 1 is scratch.
const FIRST_SLOT: u64 = 2;
/// Below this, every address suits a buffer descriptor and lies in no aperture.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// An address space. It may outlive any number of launches.
///
/// A clone has the same regions, with the very same bytes. A launch takes one, so it keeps the
/// regions of its start whatever is mapped or unmapped meanwhile.
#[derive(Clone, Default)]
pub struct Memory {
    by_id: Vec<Option<Arc<Region>>>,
    /// Each region's base and id, in order.
    by_address: Vec<(u64, usize)>,
}

impl Memory {
    /// Every [`Region::id`] is less than this.
    pub const MAX_REGIONS: usize = 1 << 19;
    /// The most regions that [`Self::allocate`] can place.
    pub const SLOTS: u64 = (ADDRESS_LIMIT >> SLOT_SHIFT) - FIRST_SLOT;

    /// Adds a region at `base`, which must be a multiple of 8.
    pub fn map(&mut self, base: u64, new: NewRegion) -> Result<Arc<Region>, MapError> {
        // Even an empty region keeps its address to itself.
        let end = base.saturating_add(new.bytes.max(1));
        // A buffer descriptor that points into these 4 GiB is taken to mean scratch.
        let meets_scratch = (base >> 32..=(end - 1) >> 32).contains(&(SCRATCH_BASE >> 32));
        if !base.is_multiple_of(8) || end > ADDRESS_LIMIT || meets_scratch {
            return Err(MapError::BadAddress(base));
        }
        if let Some(other) = self.overlapping(base, end) {
            return Err(MapError::Overlap(other.name.clone()));
        }
        let id = self.free_id();
        if id >= Self::MAX_REGIONS {
            return Err(MapError::Full);
        }
        let region = Arc::new(Region::new(id, base, new)?);
        self.by_id.resize(self.by_id.len().max(id + 1), None);
        self.by_id[id] = Some(region.clone());
        self.by_address.insert(self.count_up_to(base), (base, id));
        Ok(region)
    }

    /// Adds a region at [`Self::free_address`].
    pub fn allocate(&mut self, new: NewRegion, straddle: bool) -> Result<Arc<Region>, MapError> {
        self.map(self.free_address(new.bytes, straddle)?, new)
    }

    /// A place for a region, far from every other. One that is to `straddle` has a multiple of
    /// 4 GiB a few lanes in, so that an address whose carry was dropped goes wild.
    pub fn free_address(&self, bytes: u64, straddle: bool) -> Result<u64, MapError> {
        let place_in = |slot: u64| {
            // Low halves differ too, so that a pointer made of halves of two points at neither.
            let middle = slot << SLOT_SHIFT | (SLOT_BYTES / 2) | (1 + slot % 64) << 24;
            let below_boundary = (bytes / 2).min(128) & !15;
            let straddling = middle.next_multiple_of(1 << 32) - below_boundary;
            let base = if straddle { straddling } else { middle };
            let end = base.checked_add(bytes)?.checked_next_multiple_of(SLOT_BYTES)?;
            let is_free = self.overlapping(slot << SLOT_SHIFT, end).is_none();
            (is_free && end <= ADDRESS_LIMIT).then_some(base)
        };
        // The slot that goes with the region's id is the one that `near` tries first.
        let first = (self.free_id() as u64).min(Self::SLOTS);
        let mut slots = (first..Self::SLOTS).chain(0..first);
        slots.find_map(|slot| place_in(FIRST_SLOT + slot)).ok_or(MapError::Full)
    }

    /// Removes the region that starts at `base`. Its bytes last until no launch has it.
    pub fn unmap(&mut self, base: u64) -> Option<Arc<Region>> {
        let place = self.by_address.binary_search_by_key(&base, |entry| entry.0).ok()?;
        let (_, id) = self.by_address.remove(place);
        self.by_id[id].take()
    }

    /// Every region, in order of id. Until one is unmapped, that is the order of their mapping.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.by_id.iter().flatten().map(|region| &**region)
    }

    /// Gives up the regions, so that each can be freed once it is copied out.
    pub fn into_regions(self) -> impl Iterator<Item = Arc<Region>> {
        self.by_id.into_iter().flatten()
    }

    /// The region with this id.
    #[inline(always)]
    pub fn get(&self, id: usize) -> Option<&Region> {
        self.by_id.get(id)?.as_deref()
    }

    /// The region that has a byte at `address`.
    pub fn find(&self, address: u64) -> Option<&Region> {
        self.near(address).filter(|region| region.contains(address))
    }

    /// The bytes from `address` on, if one region holds them all.
    pub fn read(&self, address: u64, bytes: u64) -> Option<Vec<u8>> {
        let region = self.find(address)?;
        let start = address - region.base;
        let end = start.checked_add(bytes).filter(|&end| end <= region.bytes)?;
        Some(region.contents(start..end))
    }

    /// The region that holds `address`, or else the nearest within 16 GiB.
    #[inline(always)]
    pub fn near(&self, address: u64) -> Option<&Region> {
        match self.get((address >> SLOT_SHIFT).wrapping_sub(FIRST_SLOT) as usize) {
            Some(region) if region.contains(address) => Some(region),
            _ => self.search(address),
        }
    }

    #[inline(never)]
    fn search(&self, address: u64) -> Option<&Region> {
        let count = self.count_up_to(address);
        let below = count.checked_sub(1).and_then(|place| self.nth(place));
        let below = below.map(|it| ((address - it.base).saturating_sub(it.bytes), it));
        // Kernels run off the end of a buffer far more often than off its start.
        if let Some((..Region::MARGIN_BYTES, region)) = below {
            return Some(region);
        }
        let above = self.nth(count).map(|it| (it.base - address, it));
        let (distance, nearest) = below.into_iter().chain(above).min_by_key(|it| it.0)?;
        (distance < SLOT_BYTES / 2).then_some(nearest)
    }

    /// How many regions start at or below `address`.
    fn count_up_to(&self, address: u64) -> usize {
        self.by_address.partition_point(|entry| entry.0 <= address)
    }

    /// By its place in order of address.
    fn nth(&self, place: usize) -> Option<&Region> {
        self.get(self.by_address.get(place)?.1)
    }

    fn overlapping(&self, start: u64, end: u64) -> Option<&Region> {
        let last = self.nth(self.count_up_to(end - 1).checked_sub(1)?)?;
        (last.base + last.bytes.max(1) > start).then_some(last)
    }

    fn free_id(&self) -> usize {
        match self.by_id.len() == self.by_address.len() {
            true => self.by_id.len(),
            false => self.by_id.iter().take_while(|region| region.is_some()).count(),
        }
    }
}

impl std::ops::Index<usize> for Memory {
    type Output = Region;

    /// The region with an id that this space has given out.
    #[inline(always)]
    fn index(&self, id: usize) -> &Region {
        self.get(id).unwrap_or_else(|| unreachable!("a launch keeps its regions"))
    }
}
