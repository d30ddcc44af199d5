//! Builds through the real assembler, seen from the outside.

use std::fs;

use super::testing::{assemble, build, build_job, kernel, kernel_with};
use super::{Built, Job};
use code_object::Program;

/// Each instruction as `TEXT @LINE<CALL<CALL`.
fn listing(program: &Program) -> Vec<String> {
    let describe = |located: &code_object::Located| {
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
    let source = include_str!("../../../tests/cases/scale/good.s");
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
        assert!(finding.blocking);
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

#[test]
fn a_broken_include_is_still_an_input() {
    let (built, said) = build_files(&[("main.s", ".include \"a.inc\""), ("a.inc", "/* open")]);
    assert_eq!(said, ["a.inc:1: this comment is never closed with `*/`"]);
    assert!(built.inputs.iter().any(|path| path.ends_with("a.inc")));
}

#[test]
fn a_define_that_the_source_overrides_is_an_error_at_that_line() {
    for (source, place) in [
        (".set N, 4", "main.s:1"),
        ("s_nop N\nN = 4", "main.s:2"),
        (".if N > 4\n.equ N, 4\n.endif", "main.s:2"),
        (".set N, later\nlater:", "main.s:1"),
        (".include \"n.inc\"", "n.inc:1"),
        (".macro let name, value\n.set \\name, \\value\n.endm\nlet M, 1\nlet N, 4", "main.s:2"),
    ] {
        let (built, said) = build_files(&[("main.s", source), ("n.inc", ".set N, 4")]);
        let expected = format!("{place}: this line overrides `N=5`");
        assert!(said.len() == 1 && said[0].starts_with(&expected), "{source}: {said:?}");
        assert!(built.program.is_none());
    }
}

#[test]
fn a_source_may_default_a_define_or_build_on_it() {
    for (source, value) in [
        (".ifndef N\n.set N, 4\n.endif", 5),
        (".macro default n, v\n.ifndef \\n\n.set \\n, \\v\n.endif\n.endm\ndefault N, 4", 5),
        (".set N, 5", 5),
        (".set N, N * 2", 10),
        ("M = N + 1\nN = M", 6),
        (".macro next n\n.set \\n, \\n + 1\n.endm\nnext N", 6),
    ] {
        let (built, said) = build_files(&[("main.s", &format!("{source}\ns_nop N"))]);
        assert_eq!(said, [""; 0], "{source}");
        assert_eq!(*built.program.unwrap().code[0].instruction.text, format!("s_nop {value}"));
    }
}

#[test]
fn unused_defines_come_with_the_nearest_name() {
    let body = ".macro m axis\ns_nop SIZE_\\axis\n.endm\nm X\n.ifdef FAST\n.endif ; SLOW";
    let built = build_job(&Job {
        contents: Some(kernel("gfx942", body).into()),
        defines: ["FSAT", "FAST", "SIZE_X", "SLOW"].map(|name| (name.into(), "1".into())).into(),
        ..Job::default()
    });
    let unused = built.unused_defines.iter().map(|it| (it.name.as_str(), it.nearest.as_deref()));
    assert_eq!(unused.collect::<Vec<_>>(), [("FSAT", Some("FAST")), ("SLOW", None)]);
}

#[test]
fn a_long_debug_section_takes_no_line_from_the_code() {
    for opening in [".section .debug_info,\"\",@progbits", ".section .remarks"] {
        let body = format!("s_nop 1\ns_endpgm\n{opening}\n.rept 4000\n.long 0\n.endr");
        check_lines(&body, &["s_nop 1 @1", "s_endpgm @2"]);
    }
}

#[test]
fn symbols_in_the_metadata_take_their_values() {
    let keys = ".group_segment_fixed_size: TILE * (TILE + 1) # padded\n\
        .max_flat_workgroup_size: \"max(TILE, 64)\"\n.agpr_count: TILE\n\
        .reqd_workgroup_size:\n  - TILE\n  - TILE / 4\n  - 1\n\
        .args: [{.name: TILE, .offset: TILE - 8, .size: 4, .value_kind: by_value}]";
    let object = assemble(&kernel_with("gfx942", "s_endpgm\n.set TILE, 16", "", keys)).object;
    let metadata = object.kernels[0].metadata.as_ref().unwrap();
    assert_eq!((metadata.lds_bytes, metadata.max_flat_workgroup_size), (272, 64));
    assert_eq!((metadata.agpr_count, metadata.required_workgroup), (Some(16), Some([16, 4, 1])));
    assert_eq!((metadata.args[0].name.as_deref(), metadata.args[0].offset), (Some("TILE"), 8));
}

#[test]
fn metadata_in_a_macro_takes_each_calls_values() {
    let source = kernel_with("gfx942", "s_endpgm", "", ".reqd_workgroup_size: [\\x, Y, 1]");
    let (code, block) = source.split_at(source.find(".amdgpu_metadata").unwrap());
    let block = block.replace(".name: k", ".name: \\name");
    let calls = "Y = 2\ndescribe k, Y*4\nY = 3\ndescribe alias, 5";
    let object = assemble(&format!("{code}.macro describe name, x\n{block}.endm\n{calls}")).object;
    let sizes = object.metadata.unwrap().kernels.into_iter().map(|it| it.required_workgroup);
    assert_eq!(sizes.collect::<Vec<_>>(), [Some([8, 2, 1]), Some([5, 3, 1])]);
}

#[test]
fn the_prefetch_size_counts_cache_lines_up_to_its_fields_limit() {
    const RSRC3_OFFSET: u64 = 44;
    for (target, words, lines) in
        [("gfx1100", 32, 1), ("gfx1100", 33, 2), ("gfx1100", 9000, 63), ("gfx1201", 9000, 255)]
    {
        let body = format!(".fill {words}, 4, 0xbf800000\n.Lend:");
        let directive = ".amdhsa_inst_pref_size ((instprefsize(.Lend-k)<<4)&4080)>>4";
        let object = assemble(&kernel_with(target, &body, directive, "")).object;
        let rsrc3 = object.kernels[0].descriptor_address + RSRC3_OFFSET;
        let bytes = object.bytes_at(rsrc3..rsrc3 + 2).unwrap();
        assert_eq!(u16::from_le_bytes([bytes[0], bytes[1]]) >> 4, lines);
    }
}

#[test]
fn dual_halves_may_read_one_vgpr_on_gfx12_alone() {
    for dual in [
        "v_dual_sub_f32 v3, v1, v0 :: v_dual_sub_f32 v4, v2, v0",
        "v_dual_mul_f32 v3, v8, v1 :: v_dual_add_f32 v4, v8, v2",
        "v_dual_mul_f32 v3, v255, v7 :: v_dual_fmac_f32 v4, v255, v7",
        "v_dual_fmamk_f32 v3, v1, 0x40400000, v6 :: v_dual_fmamk_f32 v4, v2, 0x40400000, v6",
    ] {
        let program = assemble(&kernel("gfx1201", &format!(".rept 2\n{dual}\n.endr")));
        assert_eq!(listing(&program), [format!("{dual} @2"), format!("{dual} @2")]);
        assert!(build(&kernel("gfx1100", dual)).program.is_none());
    }
    let clash = "v_dual_sub_f32 v3, v1, v0 :: v_dual_sub_f32 v4, v2, v4";
    assert!(build(&kernel("gfx1201", clash)).program.is_none());
}

#[test]
fn a_newer_compilers_spelling_of_the_target_needs_no_note() {
    let source = kernel("gfx942", "s_endpgm")
        .replace("amdgcn-amd-amdhsa--", "amdgpu9.42-amd-amdhsa-unknown-");
    assert_eq!(build(&source).diagnostics, []);
}
