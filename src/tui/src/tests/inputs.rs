//! The listing, binaries and compiled sources.

use std::fs;

use crate::samples::SAMPLES;
use crate::testing::Workbench;
use toolchain::testing::{assemble, kernel};

fn object_of(name: &str) -> Vec<u8> {
    let sample = SAMPLES.iter().find(|sample| sample.name == name).unwrap();
    assemble(sample.source).object.bytes
}

/// Opens `bytes` as `k.co`, beside the source and the launch file of saxpy.
fn with_binary(name: &str, bytes: &[u8]) -> Workbench {
    let mut bench = Workbench::sample("saxpy");
    let path = bench.path(name);
    fs::write(&path, bytes).unwrap();
    bench.act(crate::kit::message::Message::call(move |model: &mut crate::model::Model| {
        model.open_kernel(&path)
    }));
    bench.resize(160, 40);
    bench
}

fn cursor_text(bench: &Workbench) -> String {
    let buffer = &bench.app.model.documents.current.buffer;
    buffer.line(buffer.cursor_line()).trim().into()
}

/// The instructions that the listing marks as coming from the cursor's line.
fn linked(bench: &mut Workbench) -> Vec<String> {
    let screen = bench.screen();
    let rows = screen.lines().filter_map(|line| line.split_once('▌'));
    rows.map(|(_, row)| row.split_whitespace().skip(2).take(2).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn the_listing_expands_macros_and_links_lines_both_ways() {
    let body = "\n.macro two n\ns_nop \\n\ns_sleep \\n\n.endm\n.Lagain: two 1\ntwo 2\ns_cbranch_scc0 .Lagain\ns_endpgm";
    let mut bench = Workbench::open(&[("k.s", &kernel("gfx942", body))]);
    bench.keys("A").shows("bf800002").shows("s_cbranch_scc0 .Lagain  ").shows("Results");
    assert_eq!(linked(bench.keys("g7<enter>")), ["s_nop 2", "s_sleep 2"]);
    assert_eq!(linked(bench.keys("g3<enter>")), ["s_nop 1", "s_nop 2"]);
    assert_eq!(cursor_text(bench.keys("<tab>jjjj")), "s_cbranch_scc0 .Lagain");
    assert_eq!(cursor_text(bench.keys("k<enter>")), "s_sleep \\n");
    bench.shows("k.s:4 ← k.s:7").keys("A").lacks("Listing");
}

#[test]
fn a_dump_leads_to_the_source_that_its_locs_name() {
    let body = "\n.file 1 \"add.py\"\n.loc 1 1 0\ns_nop 1\n.loc 1 2 0\ns_nop 2\ns_endpgm";
    let mut bench =
        Workbench::open(&[("k.amdgcn", &kernel("gfx942", body)), ("add.py", "load\nstore\n")]);
    assert_eq!(cursor_text(bench.keys("Ag6<enter><tab>u")), "store");
    assert_eq!(linked(bench.keys("k")), ["s_nop 1"]);
}

#[test]
fn a_binary_shows_its_listing_and_one_key_copies_it() {
    let object = object_of("saxpy");
    let mut bench = with_binary("k.co", &object);
    let before = bench.file("k.s");
    bench
        .shows("✓ pass")
        .shows("s_branch .L")
        .shows(" 2  01500 ")
        .keys("i")
        .shows("cannot be edited");
    bench.keys("E").shows("1 k-2.s").shows("✓ pass").shows("builds to the same code");
    assert!(bench.file("k-2.s").contains(".amdhsa_kernel saxpy"));
    assert_eq!((bench.file("k.s"), fs::read(bench.path("k.co")).unwrap()), (before, object));
}

#[test]
fn a_library_asks_which_kernel() {
    let objects = ["store", "reduce", "saxpy_gfx1100"].map(object_of).concat();
    let mut bench = with_binary("lib.a", &[b"!<arch>\n", &objects[..]].concat());
    bench.shows("3 kernels in this file").keys("1100<enter>").shows("lib.a · gfx1100 · saxpy");
    assert_eq!(cursor_text(&bench), "saxpy:");
    bench.keys("Kred<enter>").shows("lib.a · gfx942 · reduce").keys("T").shows("2 kernels");
}

#[test]
#[ignore = "needs clang"]
fn a_compiled_source_opens_beside_its_isa() {
    let source = "kernel void k(global int *y, int a) {\n  *y = a * a;\n}\n";
    let mut bench = Workbench::open(&[("k.cl", source)]);
    assert!(
        linked(bench.keys("j")).iter().any(|it| it.starts_with("s_mul_i32")),
        "{}",
        bench.screen()
    );
    bench.keys("C2<enter>");
    assert_eq!(
        bench.app.model.runs.built.as_ref().unwrap().kernels[0].kernel.descriptor.preload_length(),
        3
    );
    bench.keys("E").shows("1 k.s").lacks("Listing");
}
