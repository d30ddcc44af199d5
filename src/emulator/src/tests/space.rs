//! Launches from a packet, in an address space that lasts.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use super::Case;
use crate::memory::{Backing, Journal, MapError, Mapping, Memory, NewRegion, Region, RegionKind};
use crate::state::{AccessKind, Cause, Wave};
use crate::testing::Loaded;
use crate::{Context, Entry, GridRun, Host, Module, Options, Packet, Refusal, Workgroup, run_grid};
use base::Cancel;
use dispatch::End;

const DATA: u64 = Loaded::DATA;
const COUNT: &str = "v_mov_b32 v1, 0\nv_mov_b32 v2, 1\nglobal_atomic_add v1, v2, s[0:1]";

fn run(context: &Context) -> GridRun {
    run_grid(context, &Options::default(), &Cancel::default(), &mut |_| {}, || ()).0
}

fn dwords(region: &Region) -> Vec<u32> {
    let bytes = region.contents(0..u64::MAX);
    bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect()
}

#[test]
fn memory_lasts_between_launches_and_a_launch_keeps_the_regions_of_its_start() {
    let mut loaded = Loaded::new(&Case::new("gfx942", COUNT));
    let counter = loaded.allocate(DATA, 4, false);
    run(&loaded.context());
    let before = loaded.memory.clone();
    loaded.memory.unmap(DATA).unwrap();
    run(&Context::launch(&loaded.module, before, &loaded.packet, Entry::Preload).unwrap());
    assert_eq!(dwords(&counter), [128]);
    let cause = run(&loaded.context()).fault.unwrap().cause;
    assert_eq!(cause, Cause::WildAddress { kind: AccessKind::Atomic, address: DATA });
}

#[test]
fn a_descriptor_in_memory_is_enough_to_launch() {
    let case = Case::new("gfx1100", &format!("{COUNT}\ns_trap 2"));
    let mut loaded = Loaded::new(&case);
    let counter = loaded.allocate(DATA, 4, false);
    let mut bare = case.program.clone();
    bare.object.kernels.clear();
    bare.object.sections.clear();
    bare.object.symbols.clear();
    bare.object.bytes.clear();
    bare.object.metadata = None;
    loaded.module = Module::new(bare.into(), loaded.module.base);
    assert_eq!(run(&loaded.context()).fault.unwrap().cause, Cause::Trap { id: Some(2) });
    assert_eq!(dwords(&counter), [32]);

    let packet = Packet { descriptor: 64, ..loaded.packet };
    let refused = Context::launch(&loaded.module, loaded.memory.clone(), &packet, Entry::Preload);
    assert_eq!(refused.err(), Some(Refusal::NoDescriptor(64)));
}

#[test]
fn workgroups_at_the_edge_are_cut_short() {
    // Each work-item adds 1 to its own cell of a table that is 64 wide.
    let body = "s_lshl_b32 s2, s2, 4
        s_lshl_b32 s3, s3, 3
        v_add_u32 v0, s2, v0
        v_add_u32 v1, s3, v1
        v_lshl_add_u32 v1, v1, 6, v0
        v_lshlrev_b32 v1, 2, v1
        v_mov_b32 v2, 1
        s_barrier
        global_atomic_add v1, v2, s[0:1]";
    let ids = ".amdhsa_system_sgpr_workgroup_id_y 1\n.amdhsa_system_vgpr_workitem_id 1";
    let mut loaded = Loaded::new(&Case::with("gfx908", body, ids, ""));
    let table = loaded.allocate(DATA, 4 * 64 * 32, false);
    loaded.packet.workgroup = [16, 8, 1];
    loaded.packet.grid = [37, 19, 1];
    let context = loaded.context();
    assert_eq!(run(&context).outcome.end, End::Finished);
    let expected = (0..64 * 32).map(|cell| u32::from(cell % 64 < 37 && cell / 64 < 19));
    assert_eq!(dwords(&table), expected.collect::<Vec<_>>());
    // 16 by 8 work-items take two waves, and 5 by 8 take one.
    assert_eq!([0, 2].map(|index| Workgroup::new(&context, index, &mut ()).waves.len()), [2, 1]);
}

#[test]
fn a_lane_that_reaches_a_neighbour_is_served_by_it() {
    let body = "v_lshlrev_b32 v1, 2, v0\nglobal_store_dword v1, v0, s[0:1]";
    let mut loaded = Loaded::new(&Case::new("gfx942", body));
    let first = loaded.allocate(DATA, 8, false);
    let second = loaded.allocate(DATA + 16, 8, false);
    assert_eq!(run(&loaded.context()).outcome.end, End::Finished);
    assert_eq!([dwords(&first), dwords(&second)], [[0, 1], [4, 5]]);
}

/// Without `unsafe` its two views cannot be the same bytes, which shows which one an access took.
#[derive(Default)]
struct HostMemory {
    dwords: [AtomicU32; 4],
    qwords: [AtomicU64; 2],
    events: Mutex<Vec<u32>>,
}

impl Mapping for HostMemory {
    fn dwords(&self) -> &[AtomicU32] {
        &self.dwords
    }

    fn qwords(&self) -> &[AtomicU64] {
        &self.qwords
    }
}

impl Host for HostMemory {
    fn interrupt(&self, wave: &Wave) {
        self.events.lock().unwrap().push(wave.m0());
        self.dwords[1].store(self.dwords[0].load(SeqCst) + 1, SeqCst);
    }
}

#[test]
fn the_host_answers_an_interrupt_through_shared_memory() {
    let body = format!(
        "{COUNT}
        s_mov_b32 m0, 7
        s_sendmsg sendmsg(MSG_INTERRUPT)
        global_load_dword v2, v1, s[0:1] offset:4
        v_mov_b32 v3, 1
        global_atomic_add_x2 v1, v[2:3], s[0:1] offset:8"
    );
    let host = Arc::new(HostMemory::default());
    let mut loaded = Loaded::new(&Case::new("gfx942", &body));
    let shared = |bytes| NewRegion {
        kind: RegionKind::Allocation,
        name: "shared".into(),
        bytes,
        backing: Backing::Shared(host.clone()),
        is_blank: false,
        earlier_stores: None,
    };
    assert_eq!(loaded.memory.map(DATA, shared(17)).err(), Some(MapError::ShortMapping));
    loaded.memory.map(DATA, shared(16)).unwrap();
    let mut context = loaded.context();
    context.host = Some(&*host);
    run(&context);
    assert_eq!(*host.events.lock().unwrap(), [7]);
    assert_eq!(host.qwords[1].load(SeqCst), 64 * (1 << 32 | 65));
}

#[test]
fn a_large_buffer_is_copied_in_only_where_it_is_touched() {
    const CHUNK: usize = 64 << 10;
    // By rows, by any lanes and unaligned, each across the end of a chunk, and then the last bytes.
    let body = "v_lshlrev_b32 v1, 2, v0
        v_add_u32 v2, 0x10000 - 8, v1
        global_load_dword v4, v2, s[0:1]
        v_xor_b32 v2, 4, v1
        v_add_u32 v2, 0x30000 - 8, v2
        global_load_dword v5, v2, s[0:1]
        v_mov_b32 v2, 0x50000 - 2
        global_load_dword v6, v2, s[0:1]
        v_mov_b32 v2, 0x400000
        global_load_ushort v7, v2, s[0:1]
        v_add_u32 v2, 0x70000 - 8, v1
        global_store_dword v2, v0, s[0:1]";
    let bytes: Vec<u8> = (0..64 * CHUNK + 2).map(|at| (at % 251) as u8).collect();
    let dword = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    let mut case = Case::new("gfx942", body);
    case.dispatch.buffers[0].bytes = dispatch::Data::lazy(bytes.len(), Arc::new(bytes.clone()));
    let context = case.context();
    let region = &context.memory[0];
    assert_eq!(region.resident_bytes(), 0);

    let mut journal = Journal::default();
    let mut workgroup = Workgroup::new(&context, 0, &mut ());
    workgroup.run_turn(&context, &mut journal).unwrap();
    let wave = &workgroup.waves[0];
    for lane in 0..64 {
        let expected = [CHUNK - 8 + 4 * lane, 3 * CHUNK - 8 + 4 * (lane ^ 1), 5 * CHUNK - 2];
        assert_eq!([4, 5, 6].map(|row| wave.vgpr(row)[lane]), expected.map(dword));
    }
    assert_eq!(wave.vgpr(7)[0], dword(64 * CHUNK - 2) >> 16);
    assert_eq!(region.resident_bytes(), 9 * CHUNK as u64);

    let mut stored = bytes.clone();
    stored.splice(7 * CHUNK - 8..7 * CHUNK + 248, (0..64).flat_map(u32::to_le_bytes));
    assert!(region.contents(0..u64::MAX) == stored);
    assert!(region.contents(3..9 * CHUNK as u64 + 1) == stored[3..=9 * CHUNK]);
    journal.undo(&context.memory);
    assert!(region.contents(0..u64::MAX) == bytes);
}

#[test]
fn regions_keep_apart() {
    let new = |bytes| NewRegion::holding(RegionKind::Allocation, "it", vec![0; bytes]);
    let mut memory = Memory::default();
    let region = memory.map(DATA, new(100)).unwrap();
    for base in [DATA - 8, DATA, DATA + 96] {
        assert_eq!(memory.map(base, new(9)).err(), Some(MapError::Overlap("it".into())));
    }
    for base in [DATA + 1001, 1 << 48, u64::MAX - 7, crate::memory::SCRATCH_BASE] {
        assert_eq!(memory.map(base, new(9)).err(), Some(MapError::BadAddress(base)));
    }
    assert_eq!([99, 100].map(|at| memory.find(DATA + at).is_some()), [true, false]);

    let [a, b] = [(); 2].map(|()| memory.allocate(new(8), false).unwrap().base);
    memory.unmap(DATA);
    let c = memory.allocate(new(8), false).unwrap().base;
    assert_eq!([a, b, c].map(|base| memory.near(base - (1 << 32)).unwrap().id), [1, 2, 0]);

    region.mark_written(3..70);
    assert!((0..100).filter(|&at| region.is_written(at)).eq(3..70));
}

#[test]
fn a_packet_reads_back_as_it_was_written() {
    let bytes: [u8; 64] = std::array::from_fn(|at| at as u8);
    let packet = Packet::parse(&bytes, 0, 0, 0);
    assert_eq!(
        (packet.workgroup[2], packet.grid[0], packet.lds_bytes),
        (0x908, 0xf0e_0d0c, 0x1f1e_1d1c)
    );
    assert_eq!(Packet::parse(&packet.to_bytes(), 0, 0, 0), packet);
}
