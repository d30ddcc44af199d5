//! Skeletons for random signatures, built, analysed and run.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use abi::{Layout, PlanOptions, Skeleton, parse_signature};
use analysis::analyse;
use code_object::Program;
use emulator::{Context, Entry, Options, Workgroup};
use isa::{Feature, Generation, Processor};
use launch::{Buffer, Dispatch, Element};
use toolchain::testing::assemble;

const TYPES: &str = "ptr ptr:u8 ptr:f64 ptr:f16 u32 f32 i32 u64 f64 u8 i16 f16 u8x2 f32x4 u32x8";

fn skeletons(targets: Vec<&'static str>) -> impl Strategy<Value = Skeleton> {
    let types = prop::collection::vec(select(TYPES.split(' ').collect::<Vec<_>>()), 0..24);
    let choices = (prop::option::weighted(0.3, 0..18_u32), 1..=3_u32, any::<[bool; 2]>());
    (select(targets), types, choices).prop_map(
        |(target, types, (cap, dimensions, [lazy, keep_order]))| {
            let words: Vec<_> =
                types.iter().enumerate().map(|(at, ty)| format!("a{at}:{ty}")).collect();
            let defaults = PlanOptions::new(target.parse().unwrap());
            let options = PlanOptions { cap, dimensions, lazy, keep_order, ..defaults };
            Skeleton::new("k", &parse_signature(&words).unwrap(), &options)
        },
    )
}

/// Builds a skeleton, which must check clean and map to the layout that it was written from.
fn built(skeleton: &Skeleton) -> Program {
    let source = skeleton.assembly();
    let program = assemble(&source);
    let analysis = analyse(&program, &program.object.kernels[0], &Default::default());
    // gfx1250 has a note on what is not checked there.
    assert!(
        analysis.diagnostics.iter().all(|it| it.code == "not-checked"),
        "{:#?}\n{source}",
        analysis.diagnostics
    );
    let account = |layout: &Layout| {
        // An argument for which no SGPRs are left is planned as loaded, and is not loaded yet.
        let arrives = |it: &abi::Slot| (!it.sgprs.is_empty()).then_some(it.how);
        let args = layout
            .args
            .iter()
            .map(|it| (it.name.clone(), it.bytes.clone(), arrives(it), it.registers()));
        let loads = layout
            .loads
            .iter()
            .filter(|it| !it.fallback)
            .map(|it| (it.bytes.clone(), it.sgprs.clone()));
        (
            layout.kernarg_bytes,
            layout.entry.clone(),
            args.collect::<Vec<_>>(),
            loads.collect::<Vec<_>>(),
        )
    };
    assert_eq!(account(&analysis.kernargs.layout), account(&skeleton.layout), "{source}");
    program
}

/// Runs one wave, and looks for each argument where the source's own symbols say that it is.
fn check_arrival(program: &Program, entry: Entry, mut kernarg: Vec<u8>) {
    let kernel = &program.object.kernels[0];
    let source = program.source.files[0].text();
    kernarg.truncate(kernel.kernarg_bytes() as usize);
    let mut dispatch = Dispatch {
        kernel: "k".into(),
        grid: [1; 3],
        workgroup: [kernel.wave_size(), 1, 1],
        kernarg,
        ..Dispatch::default()
    };
    for (buffer, arg) in kernel.args().iter().filter(|arg| arg.is_buffer()).enumerate() {
        dispatch.buffers.push(Buffer::new("", Element::U8, vec![512], vec![0; 512].into()));
        let offset = arg.offset as usize;
        dispatch.pointers.push(dispatch::Pointer {
            holder: None,
            offset,
            buffer,
            skipped_bytes: 0,
        });
    }
    let context =
        Context::new(program, &dispatch, &Options { entry, ..Options::default() }).unwrap();
    let mut expected = dispatch.kernarg.clone();
    for (pointer, region) in dispatch.pointers.iter().zip(context.memory.regions()) {
        expected[pointer.offset..][..8].copy_from_slice(&region.base.to_le_bytes());
    }
    let mut workgroup = Workgroup::new(&context, 0, &mut ());
    while !workgroup.is_finished() {
        assert!(workgroup.step(&context, &mut ()).is_ok(), "{entry:?}\n{source}");
    }
    let sgprs: Vec<u8> = workgroup.waves[0].sgprs.iter().flat_map(|it| it.to_le_bytes()).collect();
    for (index, arg) in kernel.args().iter().enumerate() {
        let symbol = |kind: &str| -> Option<usize> {
            let (_, rest) = source.split_once(&format!(".set {kind}_{}, ", arg.label(index)))?;
            rest.split_whitespace().next()?.parse().ok()
        };
        let Some(sgpr) = symbol("sgpr") else {
            assert!(arg.bytes().end > 256, "a{index} has no SGPRs\n{source}");
            continue;
        };
        let found = &sgprs[4 * sgpr + symbol("shift").unwrap_or(0) / 8..][..arg.size as usize];
        assert_eq!(
            found,
            &expected[arg.offset as usize..][..arg.size as usize],
            "{entry:?} s{sgpr}\n{source}"
        );
    }
}

fn names(wanted: fn(&Processor) -> bool) -> Vec<&'static str> {
    Processor::all().iter().filter(|it| wanted(it)).map(|it| it.name).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(3), max_shrink_iters: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_argument_arrives_by_both_entries(
        skeleton in prop_oneof![
            3 => skeletons(names(|it| it.has(Feature::PreloadPrologue))),
            1 => skeletons(names(|it| it.generation < Generation::Gfx125)),
        ],
        kernarg in prop::collection::vec(any::<u8>(), 1024),
    ) {
        let program = built(&skeleton);
        check_arrival(&program, Entry::Preload, kernarg.clone());
        check_arrival(&program, Entry::Fallback, kernarg);
    }

    #[test]
    fn the_map_equals_the_plan_where_nothing_can_be_emulated(
        skeleton in skeletons(names(|it| it.generation == Generation::Gfx125)),
    ) {
        built(&skeleton);
    }
}

#[test]
fn every_target_has_a_skeleton() {
    let parameters =
        parse_signature(&["a:f32", "y:ptr", "n:u8", "d:f64"].map(String::from)).unwrap();
    for target in names(|_| true) {
        built(&Skeleton::new("k", &parameters, &PlanOptions::new(target.parse().unwrap())));
    }
}

#[test]
fn a_signature_takes_the_launch_files_names_for_types() {
    let words = ["a:Float", "b:ptr:fp8", "c:half*", "d:f32x4", "e:ptr"].map(String::from);
    let read = super::signature(&words, "gfx942".parse().unwrap()).unwrap();
    let kinds: Vec<_> = read.iter().map(|it| it.kind.to_string()).collect();
    assert_eq!(kinds, ["f32", "ptr:fp8_fnuz", "ptr:f16", "f32x4", "ptr:f32"]);
}
