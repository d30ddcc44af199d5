//! Builds through the real assembler, seen from the outside.

use std::fs;

use super::testing::{assemble, build, build_job, kernel, kernel_with};
use super::{Built, Job};
use crate::object::Program;

/// Each instruction as `TEXT @LINE<CALL<CALL`.
fn listing(program: &Program) -> Vec<String> {
    let describe = |located: &crate::object::Located| {
        let spans = program.source.span(located.address).into_iter();
        let spans = spans.chain(program.source.macro_calls(located.address));
        let lines: Vec<_> = spans.map(|span| span.line.to_string()).collect();
        format!("{} @{}", located.instruction.text, lines.join("<"))
    };
    program.code.iter().map(describe).collect()
}

#[track_caller]
fn check_lines(body: &str, expected: &[&str]) {
    assert_eq!(listing(&assemble(&kernel("gfx942", body))), expected);
}

#[test]
fn instructions_map_through_macros_and_repeats() {
    check_lines(
        "\n.macro inner n\ns_nop \\n\n.endm\n.macro outer\ninner 1\ns_nop 2\n.irp n, 3, 4\ninner \\n\n\
         .endr\n.endm\nouter\ns_endpgm",
        &["s_nop 1 @3<6<12", "s_nop 2 @7<12", "s_nop 3 @3<9<12", "s_nop 4 @3<9<12", "s_endpgm @13"],
    );
    check_lines(
        "\n.altmacro\n.macro down n\n.if n\ndown %n-1\ns_nop n\n.endif\n.endm\ndown 2",
        &["s_nop 1 @6<5<9", "s_nop 2 @6<9"],
    );
}

#[test]
fn raw_words_and_padding_have_lines() {
    check_lines(
        ".long 0xbf800001\n/* s_nop 7\n*/ .p2align 3\n.if 0\ns_nop 2\n.endif\n.fill 1, 4, 0xffffffff",
        &["s_nop 1 @1", "s_nop 0 @3", ".long 0xffffffff @7"],
    );
}

#[test]
fn a_file_saved_on_windows_builds_the_same() {
    let clean = kernel("gfx942", "s_nop 1 ; caf?\n\ts_endpgm");
    let text = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let contents = Some(text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect());
    let saved = build_job(&Job { path: "k.s".into(), contents, ..Job::default() });
    assert_eq!(saved.program.unwrap().object.bytes, assemble(&clean).object.bytes);
}

#[test]
fn the_object_has_one_note_and_no_padding() {
    let object = assemble(&kernel("gfx1100", "s_endpgm")).object;
    assert_eq!(object.metadata.as_ref().unwrap().documents.len(), 1);
    assert_eq!((object.version, object.section(".text").unwrap().size), (5, 4));
    assert!(assemble("s_endpgm\n.end\nnonsense").object.metadata.is_none());
}

#[test]
fn the_source_chooses_version_features_and_wave_size() {
    for version in 4..=6 {
        let source =
            kernel("gfx90a:xnack-", &format!(".amdhsa_code_object_version {version}\ns_endpgm"));
        let object = assemble(&source).object;
        assert_eq!((object.version, object.target.to_string()), (version, "gfx90a:xnack-".into()));
    }
    let wave64 =
        kernel_with("gfx1100", "v_cmp_eq_u32 vcc, 0, v0", ".amdhsa_wavefront_size32 0", "");
    assert_eq!(listing(&assemble(&wave64)), ["v_cmp_eq_u32_e32 vcc, 0, v0 @1"]);
    for operands in ["v0.h, v1.h, v2.l", "v0, v1, v2"] {
        assert_eq!(assemble(&kernel("gfx1200", &format!("v_add_f16 {operands}"))).code.len(), 1);
    }
}

#[test]
fn the_users_target_wins_over_the_sources() {
    let contents = Some(kernel("gfx942", "s_endpgm").into());
    let built = build_job(&Job { contents, target: "gfx950".parse().ok(), ..Job::default() });
    assert_eq!(built.program.unwrap().object.target.to_string(), "gfx950");
    assert!(built.diagnostics[0].message.starts_with("built for gfx950"));
}

#[test]
fn descriptor_and_metadata_places_are_found() {
    let source = include_str!("../../tests/cases/scale/good.s");
    let map = assemble(source).source;
    let text = |span: Option<_>| map.text(&span.unwrap()).unwrap().trim();
    assert_eq!(text(map.directive("scale", ".amdhsa_accum_offset")), ".amdhsa_accum_offset 8");
    assert_eq!(text(map.metadata_key("scale", ".sgpr_count")), ".sgpr_count: 16");
    assert!(text(map.argument("scale", 2)).contains(".name: count"));
    assert_eq!(text(map.label(".Lbody")), ".Lbody:");
}

#[test]
fn the_sources_own_locs_are_kept_aside() {
    let program = assemble(&kernel("gfx942", ".file 1 \"/src\" \"add.py\"\n.loc 1 42 7\ns_endpgm"));
    let address = program.code[0].address;
    assert_eq!(program.source.span(address).unwrap().to_string(), "k.s:3");
    assert_eq!(
        program.source.stretch(address).unwrap().origin.as_ref().unwrap().to_string(),
        "/src/add.py:42"
    );
}

/// Builds `main.s` among other files, with `inc` as an include folder and `N` defined as 5.
fn build_files(files: &[(&str, &str)]) -> (Built, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inc")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let built = build_job(&Job {
        path: folder.path().join("main.s"),
        target: "gfx942".parse().ok(),
        includes: vec![folder.path().join("inc")],
        defines: vec![("N".into(), "5".into())],
        ..Job::default()
    });
    let said = built.diagnostics.iter().map(|finding| {
        let related: String = finding.related.iter().map(|it| format!(" < {}", it.span)).collect();
        let text = format!("{}: {}{related}", finding.span.as_ref().unwrap(), finding.message);
        text.replace(&format!("{}/", folder.path().display()), "")
    });
    let said = said.collect();
    (built, said)
}

#[test]
fn includes_are_searched_for_and_reported() {
    let main = ".if 0\n.include \"absent.inc\"\n.endif\n.include \"a b.inc\"\n.include \"a b.inc\"";
    let guarded = ".ifndef A\nA = 1\n.include \"a b.inc\"\ns_nop N\n.endif";
    let (built, said) = build_files(&[("main.s", main), ("inc/a b.inc", guarded)]);
    assert_eq!(listing(&built.program.unwrap()), ["s_nop 5 @4"], "{said:?}");
    assert!(built.inputs.iter().any(|path| path.ends_with("inc/absent.inc")));
}

#[test]
fn errors_are_placed_through_macros_and_includes() {
    let macros = ".macro m r\n.rept 3\n\tv_mov_b32 v[0, \\r\n.endr\n.endm";
    let (built, said) = build_files(&[("main.s", ".include \"m.inc\"\n  m v1"), ("m.inc", macros)]);
    assert_eq!(said, ["m.inc:3:15: expected a closing square bracket < main.s:2:3"]);
    assert_eq!(built.diagnostics[0].count, 3);
}

#[test]
fn endless_sources_are_refused() {
    let (_, said) = build_files(&[("main.s", "s_nop 0\n.include \"main.s\"")]);
    assert_eq!(said, ["main.s:2: `main.s` includes itself"]);
    let (_, said) = build_files(&[("main.s", ".rept 1000\n.rept N * 1000\ns_nop 0\n.endr\n.endr")]);
    assert_eq!(said, ["main.s:2: this expands past the limit of 2000000 statements"]);
    let tenfold = |n| format!(".macro m{n}\n{}.endm\n", format!("m{}\n", n - 1).repeat(10));
    let macros =
        format!(".macro m0\ns_nop 0\n.endm\n{}m9", (1..10).map(tenfold).collect::<String>());
    for (source, line) in [
        (macros.as_str(), 112),
        ("s_nop 0\n.rept 100000\n.rept 100000\ns_nop 0\n.endr\n.endr", 2),
        (".macro m\n.rept 5000\ns_nop 0\n.endr\n.endm\n.rept 5000\nm\n.endr", 6),
        ("s_nop 0\n.fill 0x1000000000, 4, 0", 2),
        (".macro m\nm\n.endm\nm", 2),
    ] {
        let (built, said) = build_files(&[("main.s", source)]);
        let [finding] = &built.diagnostics[..] else { panic!("{said:?}") };
        assert_eq!((&*finding.code, finding.span.as_ref().unwrap().line), ("build-limit", line));
    }
}

#[test]
fn what_is_never_expanded_is_not_refused() {
    let endless = ".rept 9000000\ns_nop 0\n.endr";
    for body in [
        format!(".if 0\n{endless}\n.endif"),
        format!(".macro unused\n{endless}\n.endm"),
        format!(".macro m\n.exitm\n{endless}\n.endm\nm"),
        format!(".rept 2\n.ifdef absent\n{endless}\n.endif\n.endr"),
    ] {
        check_lines(&format!("s_endpgm\n{body}"), &["s_endpgm @1"]);
    }
}

#[test]
fn nothing_to_build_is_one_error() {
    for source in ["", "; a comment\n", "s_nop 0 /* open"] {
        let built = build(source);
        assert!(built.program.is_none());
        assert_eq!(built.diagnostics.len(), 1);
    }
}
