//! A process's GPU address space. The runtime chooses each address, and we supply the memory.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::mirror::Mirror;
use super::pages::{PAGE_BYTES, Pages};
use super::topology::memory_bytes;
use super::wire::REMEMBERED_FREES;
use crate::linux::lock::lock;
use emulator::memory::{Backing, Mapping, Memory, NewRegion, Region, RegionKind};

/// The doorbells are the first pages of the file. Nothing reads them: a queue's indices say the same.
pub const DOORBELL_BYTES: u64 = 8192;
/// The file is sparse, and no part of it is used twice.
const FILE_BYTES: u64 = 1 << 62;
/// Larger mirrors are too slow to refresh many times a second.
const LIVE_MIRROR_BYTES: u64 = 1 << 20;

pub struct Space {
    file: File,
    /// The process's own address space.
    pub host: Arc<File>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    allocations: BTreeMap<u64, Arc<Allocation>>,
    /// The same, as the emulator sees them.
    memory: Memory,
    mirrors: Vec<(Arc<Mirror>, Arc<Region>)>,
    used_file_bytes: u64,
    used_device_bytes: u64,
    device_allocations: u64,
    host_allocations: u64,
    /// The latest last.
    freed: VecDeque<(Range<u64>, String)>,
    running_launches: usize,
}

/// Whole pages at one GPU address.
pub struct Allocation {
    pub addresses: Range<u64>,
    pub kind: Kind,
    store: Store,
    /// The part that the program asked for, which is all that a kernel may use.
    region: Arc<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Host,
    /// The program's own pages, from this address of its on.
    Registered(u64),
}

enum Store {
    File { pages: Arc<Pages>, offset: u64 },
    Program { host: Arc<File>, address: u64 },
}

/// An address at which there is nothing that can be used as was asked.
#[derive(Clone, Copy, Debug)]
pub struct Unmapped(pub u64);

/// Eight bytes that the program sees change at once. They outlive their allocation.
pub struct Qword(Arc<Pages>, usize);

/// What one launch sees. Dropping it hands the launch's stores to the program.
pub struct Lease<'a> {
    space: &'a Space,
    pub memory: Memory,
}

impl Space {
    pub fn new(file: File, host: File) -> io::Result<Self> {
        file.set_len(FILE_BYTES)?;
        let state = State { used_file_bytes: DOORBELL_BYTES, ..State::default() };
        Ok(Self { file, host: Arc::new(host), state: Mutex::new(state) })
    }

    /// Gives the offset at which the process can map it. `asked` is the part that the program
    /// wanted, as offsets, unless the runtime wants it for itself.
    pub fn allocate(
        &self,
        addresses: Range<u64>,
        kind: Kind,
        asked: Option<Range<u64>>,
    ) -> Result<u64, Errno> {
        let bytes = addresses.end - addresses.start;
        let mut state = lock(&self.state);
        let device_bytes = if kind == Kind::Device { bytes } else { 0 };
        if bytes > memory_bytes() || state.used_device_bytes + device_bytes > memory_bytes() {
            return Err(Errno::NOMEM);
        }
        let name = state.name(kind, asked.is_some());
        let region_kind = match kind {
            _ if asked.is_some() => RegionKind::Allocation,
            Kind::Device => RegionKind::Image,
            _ => RegionKind::Runtime,
        };
        let is_blank = kind == Kind::Device && asked.is_some();
        let usable = asked.unwrap_or(0..bytes);
        let usable_bytes = usable.end - usable.start;
        let offset = state.used_file_bytes;
        let mut mirror = None;
        let (store, mapping): (Store, Arc<dyn Mapping>) = match kind {
            Kind::Registered(address) => {
                let new = Mirror::new(self.host.clone(), address + usable.start, usable_bytes);
                let new = mirror.insert(Arc::new(new.or(Err(Errno::NOMEM))?));
                (Store::Program { host: self.host.clone(), address }, new.clone())
            }
            Kind::Device | Kind::Host => {
                let pages = Arc::new(Pages::of(&self.file, offset, bytes).or(Err(Errno::NOMEM))?);
                (Store::File { pages: pages.clone(), offset }, pages)
            }
        };
        let backing = Backing::Shared(mapping);
        let new = NewRegion {
            kind: region_kind,
            name,
            bytes: usable_bytes,
            backing,
            is_blank,
            earlier_stores: None,
        };
        let region = state.memory.map(addresses.start + usable.start, new).or(Err(Errno::INVAL))?;
        state.used_file_bytes += bytes.next_multiple_of(PAGE_BYTES);
        state.used_device_bytes += device_bytes;
        state.mirrors.extend(mirror.map(|mirror| (mirror, region.clone())));
        state
            .allocations
            .insert(addresses.start, Arc::new(Allocation { addresses, kind, store, region }));
        Ok(offset)
    }

    /// Frees the allocation that starts at `address`, and gives the addresses that it had.
    pub fn free(&self, address: u64) -> Result<Range<u64>, Errno> {
        let mut state = lock(&self.state);
        let allocation = state.allocations.remove(&address).ok_or(Errno::INVAL)?;
        let Allocation { addresses, kind, store, region } = &*allocation;
        let bytes = addresses.end - addresses.start;
        state.memory.unmap(region.base);
        state.mirrors.retain(|(_, of)| !Arc::ptr_eq(of, region));
        state.used_device_bytes -= if *kind == Kind::Device { bytes } else { 0 };
        if state.freed.len() == REMEMBERED_FREES {
            state.freed.pop_front();
        }
        state.freed.push_back((addresses.clone(), region.name.clone()));
        if let Store::File { offset, .. } = *store {
            fallocate(
                &self.file,
                FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
                offset,
                bytes,
            )?;
        }
        Ok(addresses.clone())
    }

    pub fn free_device_bytes(&self) -> u64 {
        memory_bytes().saturating_sub(lock(&self.state).used_device_bytes)
    }

    /// The name of what last lay at an address, if it was freed lately.
    pub fn freed_at(&self, address: u64) -> Option<String> {
        let state = lock(&self.state);
        state.freed.iter().rfind(|(was, _)| was.contains(&address)).map(|(_, name)| name.clone())
    }

    pub fn find(&self, address: u64) -> Result<Arc<Allocation>, Unmapped> {
        let state = lock(&self.state);
        let before = state.allocations.range(..=address).next_back().map(|(_, it)| it);
        before.filter(|it| it.addresses.contains(&address)).cloned().ok_or(Unmapped(address))
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), Unmapped> {
        let allocation = self.find(address)?;
        let offset = allocation.offset(address, into.len())?;
        let done = match &allocation.store {
            Store::File { pages, .. } => pages.read(offset, into),
            Store::Program { host, address } => host.read_exact_at(into, address + offset).ok(),
        };
        done.ok_or(Unmapped(address))
    }

    /// Reads a structure.
    pub fn get<T: bytemuck::Pod>(&self, address: u64) -> Result<T, Unmapped> {
        let mut value = T::zeroed();
        self.read(address, bytemuck::bytes_of_mut(&mut value)).map(|()| value)
    }

    /// Writes bytes, which then count as initialised.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Unmapped> {
        let allocation = self.find(address)?;
        let offset = allocation.offset(address, bytes.len())?;
        let done = match &allocation.store {
            Store::File { pages, .. } => {
                let end = allocation.region.bytes;
                allocation
                    .region
                    .mark_written(offset.min(end)..end.min(offset + bytes.len() as u64));
                pages.write(offset, bytes)
            }
            Store::Program { host, address } => host.write_all_at(bytes, address + offset).ok(),
        };
        done.ok_or(Unmapped(address))
    }

    pub fn qword(&self, address: u64) -> Result<Qword, Unmapped> {
        let allocation = self.find(address)?;
        match &allocation.store {
            Store::File { pages, .. } if address.is_multiple_of(8) => {
                Ok(Qword(pages.clone(), allocation.offset(address, 8)? as usize / 8))
            }
            _ => Err(Unmapped(address)),
        }
    }

    pub fn lease(&self) -> Lease<'_> {
        let mut state = lock(&self.state);
        state.running_launches += 1;
        state.mirrors.iter().for_each(|(mirror, _)| mirror.refresh());
        Lease { space: self, memory: state.memory.clone() }
    }
}

impl State {
    /// What findings call a new allocation.
    fn name(&mut self, kind: Kind, is_asked_for: bool) -> String {
        let (place, count) = match kind {
            _ if !is_asked_for && kind == Kind::Device => return "the code object".into(),
            _ if !is_asked_for => return "the runtime's own memory".into(),
            Kind::Device => ("device", &mut self.device_allocations),
            Kind::Host | Kind::Registered(_) => ("host", &mut self.host_allocations),
        };
        *count += 1;
        format!("{place} allocation {count}")
    }
}

impl Allocation {
    fn offset(&self, address: u64, bytes: usize) -> Result<u64, Unmapped> {
        let fits = bytes as u64 <= self.addresses.end - address;
        fits.then_some(address - self.addresses.start).ok_or(Unmapped(self.addresses.end))
    }
}

impl Deref for Qword {
    type Target = AtomicU64;

    fn deref(&self) -> &AtomicU64 {
        &self.0.qwords()[self.1]
    }
}

impl Lease<'_> {
    /// Lets a running kernel and the program see each other's stores to registered memory.
    pub fn refresh(&self) {
        let state = lock(&self.space.state);
        let small = state.mirrors.iter().filter(|(_, region)| region.bytes <= LIVE_MIRROR_BYTES);
        small.for_each(|(mirror, _)| mirror.refresh());
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.space.state);
        state.running_launches -= 1;
        for (mirror, _) in &state.mirrors {
            mirror.refresh();
            if state.running_launches == 0 {
                mirror.retire();
            }
        }
    }
}
