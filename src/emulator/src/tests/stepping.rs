use super::Case;
use crate::memory::{Access, Journal, Space};
use crate::run::{Barrier, Context, Observer, Workgroup};
use crate::state::Wave;

/// Waves race on LDS and memory over several turns, so any change of order shows.
const RACY: &str = "v_mov_b32 v1, 0
    v_readfirstlane_b32 s5, v0
    s_mov_b32 s4, 0
    .Louter: s_mov_b32 s6, s5
    .Linner: v_add_u32 v2, v2, v0
    s_nop 0
    s_add_u32 s6, s6, 1
    s_cmp_lt_u32 s6, 200
    s_cbranch_scc1 .Linner
    ds_read_b32 v4, v1
    v_add_u32 v2, v2, v4
    ds_wrxchg_rtn_b32 v3, v1, v2
    global_atomic_swap v2, v1, v3, s[0:1] offset:60 sc0
    global_store_short v0, v2, s[0:1] offset:127
    s_add_u32 s4, s4, 1
    s_cmp_lt_u32 s4, 4
    s_cbranch_scc1 .Louter
    s_barrier";

fn racy(target: &str) -> Case {
    let body = match target {
        "gfx942" => RACY.to_owned(),
        _ => RACY.replace("v_add_u32", "v_add_nc_u32").replace("sc0", "glc"),
    };
    Case::new(target, &body).sized([1; 3], [160, 1, 1])
}

fn contents(context: &Context) -> (dispatch::Data, dispatch::ByteSet) {
    let region = &context.memory[0];
    (region.contents(0..u64::MAX).into(), region.written())
}

impl Observer for Journal {
    fn access(&mut self, _: &Wave, access: &Access) {
        self.record(access);
    }
}

fn step_to_end(workgroup: &mut Workgroup, context: &Context, observer: &mut impl Observer) {
    while !workgroup.is_finished() {
        workgroup.step(context, observer).unwrap();
    }
}

#[test]
fn stepping_gives_what_running_gives() {
    for target in ["gfx942", "gfx1030"] {
        let case = racy(target);
        let context = case.context();
        let outcome = case.run();
        let mut workgroup = Workgroup::new(&context, 0, &mut ());
        step_to_end(&mut workgroup, &context, &mut ());
        assert_eq!(outcome.instructions, Some(workgroup.steps()));
        assert_eq!(contents(&context), (outcome.buffers[0].clone(), outcome.written[0].clone()));
    }
}

#[test]
fn a_clone_and_a_journal_go_back_in_time() {
    let case = racy("gfx942");
    let context = case.context();
    let mut workgroup = Workgroup::new(&context, 0, &mut ());
    workgroup.run_turn(&context, &mut ()).unwrap();
    let mut checkpoint = workgroup.clone();
    let before = contents(&context);
    let [mut earlier, mut later] = [(); 2].map(|()| Journal::default());
    workgroup.run_turn(&context, &mut earlier).unwrap();
    step_to_end(&mut workgroup, &context, &mut later);
    let after = contents(&context);
    assert_ne!(after, before);
    earlier.extend(later);
    earlier.undo(&context.memory);
    assert_eq!(contents(&context), before);
    step_to_end(&mut checkpoint, &context, &mut ());
    assert!(checkpoint == workgroup && contents(&context) == after);
}

#[derive(Default)]
struct Log(Vec<String>);

impl Observer for Log {
    fn access(&mut self, wave: &Wave, access: &Access) {
        let space = match access.space {
            Space::Global(region) => &region.name,
            _ => "LDS",
        };
        let verb = access.kind.verb();
        let offset = access.offset(0);
        self.0.push(format!("{} {verb} {} at {offset} of {space}", wave.index, access.bytes));
    }

    fn barrier(&mut self, _: &Workgroup, event: Barrier) {
        self.0.push(format!("{event:?}"));
    }
}

#[test]
fn an_observer_sees_accesses_and_barriers_in_order() {
    let case = Case::new(
        "gfx942",
        "s_barrier\ns_mov_b32 m0, 8\nglobal_load_lds_ushort v0, s[0:1] offset:2",
    );
    let case = case.sized([1; 3], [65, 1, 1]);
    let context = case.context();
    let mut log = Log::default();
    step_to_end(&mut Workgroup::new(&context, 0, &mut ()), &context, &mut log);
    assert_eq!(
        log.0[..9],
        [
            "0 reads 8 at 0 of the kernarg segment",
            "Arrive { wave: 0, pc: 1 }",
            "1 reads 8 at 0 of the kernarg segment",
            "Arrive { wave: 1, pc: 1 }",
            "Complete { absent: 0 }",
            "Leave { wave: 0 }",
            "Leave { wave: 1 }",
            "0 reads 2 at 2 of `data`",
            "0 writes 4 at 10 of LDS",
        ]
    );
}
