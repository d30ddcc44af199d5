//! Launches from a packet, in an address space that lasts.

use base::Cancel;
use dispatch::Options;
use emulator::testing::Loaded;

const DATA: u64 = Loaded::DATA;

fn load(body: &str) -> Loaded {
    Loaded::new(&super::case("gfx942", body))
}

fn messages(loaded: &Loaded, sanitize: bool) -> Vec<String> {
    let options = Options { sanitize, ..Options::default() };
    let run = crate::run_launch(&loaded.context(), &options, &Cancel::default(), &mut |_| {});
    run.outcome.diagnostics.into_iter().map(|finding| finding.message).collect()
}

#[test]
fn a_finding_names_the_allocation_and_a_short_workgroup_has_no_absent_waves() {
    let body = "ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_lshl_add_u32 v1, s2, 9, v1
        global_store_dword v1, v0, s[0:1]";
    let mut loaded = load(body);
    loaded.allocate(DATA, 4 * 130, false);
    loaded.packet.grid[0] = 130;
    assert_eq!(messages(&loaded, true), [""; 0]);
    loaded.packet.grid[0] = 131;
    let expected = "this writes bytes 520 to 523 of the allocation at 0x7f1234500000, which has 520 \
        (workgroup 1, wave 0, lane 2)";
    assert_eq!(messages(&loaded, true), [expected]);
}

#[test]
fn what_an_earlier_launch_stored_is_initialised() {
    let copy = "global_load_dword v2, v1, s[0:1]
        s_waitcnt vmcnt(0)
        global_store_dword v1, v2, s[0:1] offset:512";
    for reader in [copy, "global_atomic_add v1, v0, s[0:1]"] {
        for (initialised, findings) in [(128, 0), (127, 1)] {
            let mut writer = load("global_store_dword v1, v0, s[0:1]");
            let region = writer.allocate(DATA, 1024, true);
            writer.packet.grid[0] = initialised;
            assert_eq!(messages(&writer, false), [""; 0]);

            // A second code object joins the same space.
            let case = super::case("gfx942", reader);
            let base = DATA + (1 << 20);
            let image = case.program.object.image(base).unwrap();
            let image = emulator::memory::NewRegion::holding(region.kind, "another image", image);
            writer.memory.map(base, image).unwrap();
            writer.packet.descriptor = base + case.program.object.kernels[0].descriptor_address;
            writer.packet.grid[0] = 128;
            writer.module = emulator::Module::new(case.program.into(), base);
            let found = messages(&writer, true);
            assert_eq!(found.len(), findings, "{found:?}");
            assert!(
                found.iter().all(|it| it.starts_with("byte 508 of the allocation")),
                "{found:?}"
            );
        }
    }
}
