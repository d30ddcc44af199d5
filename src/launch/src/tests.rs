//! Launch files from text to verdict.

use std::path::Path;

use super::*;
use base::Cancel;
use diagnostic::Diagnostic;
use diagnostic::testing::assert_marked;
use toolchain::testing::{assemble, kernel_with};

const NAMED: &str = "[{.name: y, .offset: 0, .size: 8, .value_kind: global_buffer}, \
    {.name: a, .offset: 8, .size: 4, .value_kind: by_value, .type_name: float}, \
    {.name: size, .offset: 12, .size: 2, .value_kind: by_value}, \
    {.offset: 16, .size: 4, .value_kind: hidden_block_count_y}, \
    {.offset: 20, .size: 2, .value_kind: hidden_group_size_x}]";
const UNNAMED: &str = "[{.offset: 0, .size: 8, .value_kind: global_buffer}, \
    {.offset: 8, .size: 16, .value_kind: by_value}, {.offset: 24, .size: 1, .value_kind: by_value}]";
const UNDECLARED: &str = "[]";
const ONE_WAVE: &str = "launches:\n- grid: 1\n  workgroup: 64\n  args:\n";

fn object(args: &str) -> code_object::CodeObject {
    let source = kernel_with("gfx942", "s_endpgm\n.set TILE, 4", "", &format!(".args: {args}"));
    assemble(&source).object
}

fn prepare_with(args: &str, launch: &Launch, cache: &Cache) -> Result<Prepared, Vec<Diagnostic>> {
    let object = &object(args);
    let cancel = &Cancel::default();
    let kernel = launch.steps[0].kernel_in(object, &launch.name).map_err(|error| vec![error])?;
    let defines = &[("N".into(), "0x8".into())];
    let watchdog = Watchdog::default();
    prepare(
        launch,
        &Context {
            object,
            kernels: &vec![StepKernel { kernel, is_compiled: false }; launch.steps.len()],
            defines,
            cache,
            files: &Default::default(),
            cancel,
            watchdog,
        },
    )
}

fn first_launch(text: &str) -> Result<Launch, Vec<Diagnostic>> {
    Ok(LaunchFile::parse(text, Path::new("k.launch.yaml"))?.launches.remove(0))
}

fn prepared(args: &str, text: &str) -> Result<Prepared, Vec<Diagnostic>> {
    prepare_with(args, &first_launch(text)?, &Cache::default())
}

#[track_caller]
fn check(args: &str, text: &str) {
    assert_marked(text, &prepared(args, text).map_or_else(|errors| errors, |it| it.diagnostics));
}

/// The elements of the last buffer among `entries`.
fn filled(entries: &str) -> String {
    let buffer =
        prepared(UNDECLARED, &format!("{ONE_WAVE}{entries}")).unwrap().dispatch.buffers.pop();
    let Buffer { element, bytes, shape, .. } = buffer.unwrap();
    let bytes = bytes.whole();
    let elements = (0..).map_while(|index| element.load(&bytes, index)).map(|it| element.show(it));
    format!("{element}{shape:?} {}", elements.collect::<Vec<_>>().join(" "))
}

#[test]
fn a_mistake_in_the_file_has_its_line() {
    for text in [
        "target: gfx943\n#^ unknown target",
        "launches:\n- grid: 1\n\tworkgroup: 1\n#^ not tabs",
        "launches: [{grid: 1, name:\"a[i]\"}]\n#^ space after each colon",
        "lanches: []\n#^ did you mean `launches`",
        "launches:\n- grid: 1\n#^ needs `workgroup`",
        "launches:\n- grid: 1\n  grid: 2\n#^ given twice",
        "launches:\n- grid: 0\n#^ cannot be 0\n  workgroup: 1",
        "launches:\n- grid: [1, 1, 1, 1]\n#^ at most three\n  workgroup: 1",
        "launches:\n- grid: 0x7fffffff\n#^ the most is 67108863\n  workgroup: 64",
        "launches:\n- grid: 1\n  workgroup: 2048\n#^ at most 1024",
        "launches:\n- grid: 1\n  workgroup: [8, 8]\n#^ gets no id",
        "launches:\n- grid: 1\n  workgroup: 1\n  lds: 62000\n#^ exceed the 65536",
        "launches:\n- grid: 1\n  workgroup: 1\n  kernel: kk\n#^ did you mean `k`",
        "launches:\n- {name: a, grid: 1, workgroup: 1}\n- {name: a, grid: 1, workgroup: 1}\n#^ two launches",
    ] {
        check(UNDECLARED, text);
    }
}

#[test]
fn a_mistake_in_an_argument_has_its_line() {
    for (entry, finding) in [
        ("{type: f33, value: 1}", "did you mean `f32`"),
        ("{type: u8, value: 256}", "256 does not fit in u8"),
        ("{type: u32, value: -1}", "`u32(-1)` would wrap"),
        ("{type: i32, value: 2.5}", "not a whole number"),
        ("{type: f16, value: 1e6}", "too large for f16"),
        ("{type: f32, value: 1, count: 4}", "`count` cannot go with `value`"),
        ("{type: f32, value: 1,5}", "a comma ends a value"),
        ("{type: f32, fill: 1}", "has no size"),
        ("{type: f32, count: -4}", "-4 is negative"),
        ("{type: f32, count:4}", "space after the colon"),
        ("{type: f32, shape: [4e9, 4e9, 4e9]}", "past 1024 GiB"),
        ("{type: f32, shape: [2, 2], count: 5}", "holds 4 elements"),
        ("{type: f32, count: 3, values: [1, 2]}", "gives 2 elements, but `arg0` has 3"),
        ("{type: f32, values: [[1, 2], [3]]}", "differ in length"),
        ("{type: f32, file: absent.npy}", "cannot read absent.npy"),
        ("{type: f32, file: /dev/zero}", "not a regular file"),
        ("{type: f32, count: 1, expect: 2 * x[i]}", "put the expression in quotes"),
        ("{type: f32, count: 1, expect: \"2 * x[i]\"}", "`x` is not defined"),
        ("{type: f32, count: 1, expect: 1, tolerance: 1e-6}", "write `{rel: 1e-6}`"),
        ("{name: a, type: f32, value: 3 / 2}", "`a` is 1, because `/` between integers"),
        ("{name: x, type: f32, count: 8, fill: 1 + i / N}", "every element of `x` is 1.0"),
        ("{name: x, type: f16, count: 99, fill: 'random(0, 1)'}", "is 0.0, because `random`"),
        ("{name: x, type: f32, count: 99, fill: '2 * random(-1, 1)'}", ".0 or "),
        ("{type: u32, value: 1, offset: 62}", "ends past the 64-byte kernarg segment"),
    ] {
        check(UNDECLARED, &format!("{ONE_WAVE}  - {entry}\n#^ {finding}"));
    }
}

#[test]
fn integers_that_lose_nothing_or_leave_a_pattern_are_meant() {
    for keys in [
        "value: N / 2",
        "value: 1 // 2",
        "count: 9, fill: i / N",
        "count: 4, fill: 1.0 / 2",
        "count: 99, fill: 'random(-4, 4)'",
        "count: 99, fill: 'int(random(0, 2))'",
    ] {
        check(UNDECLARED, &format!("{ONE_WAVE}  - {{type: f32, {keys}}}"));
    }
}

#[test]
fn a_call_in_a_list_needs_no_quotes() {
    let text = "launches:\n- grid: [ceil_div(max(N, 9), 4), 1]\n  workgroup: 64";
    assert_eq!(prepared(UNDECLARED, text).unwrap().dispatch.grid, [3, 1, 1]);
}

#[test]
fn a_define_from_outside_sets_the_scalar_of_its_name() {
    let args = "  - {name: n, type: u8, value: 1}\n  - {name: N, type: u8, value: 2 * N}";
    let defines = [("n", "5"), ("N", "8")].map(|(name, value)| (name.into(), value.into()));
    let launch = first_launch(&format!("{ONE_WAVE}{args}")).unwrap().with_defines(&defines);
    let prepared = prepare_with(UNDECLARED, &launch, &Cache::default()).unwrap();
    assert_eq!(prepared.dispatch.kernarg[..2], [5, 16]);
}

#[test]
fn aliases_cannot_multiply_the_work() {
    let level = |n| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let text = String::from("- &a0 x\n") + (1..12).map(level).collect::<String>().as_str();
    assert!(first_launch(&text).unwrap_err()[0].message.contains("at most 2000000 values"));
}

#[test]
fn arguments_match_by_name_and_hidden_ones_are_filled() {
    let text = "launches:\n- {grid: [1, N / TILE], workgroup: 0x40, args: [\
        {name: size, type: I16, value: 0xfffe}, {name: a, type: float, value: 1}, \
        {name: y, type: f32, count: -size}]}";
    let dispatch = prepared(NAMED, text).unwrap().dispatch;
    assert_eq!(dispatch.kernarg[8..22], [0, 0, 0x80, 0x3f, 0xfe, 0xff, 0, 0, 2, 0, 0, 0, 64, 0]);
    assert_eq!((dispatch.pointers[0].offset, dispatch.buffers[0].count()), (0, 2));
}

#[test]
fn arguments_that_do_not_match_are_named() {
    let header = "launches:\n- grid: 1\n  #^ lacks `a`\n  workgroup: 1\n  args:\n";
    check(
        NAMED,
        &format!(
            "{header}  - {{name: y, type: u32, value: 1}}\n#^ declares a pointer
  - {{name: sise, type: u16, value: 1}}\n#^ did you mean `size`"
        ),
    );
    check(
        NAMED,
        &format!(
            "{ONE_WAVE}  - {{name: y, type: u64, value: 0}}
  - {{name: a, type: u32, value: 2}}\n#^ declares `float`
  - {{name: size, type: u32, value: 1}}\n#^ is u32, 4 bytes, but the kernel declares 2
  - {{name: h, type: u32, value: 1, offset: 16}}\n#^ the runtime fills in
  - {{name: z, type: u32, value: 1, offset: 32}}\n#^ HIP will not copy it"
        ),
    );
}

#[test]
fn other_arguments_go_by_offset_position_or_alignment() {
    let offsets = |args, entries: &str| -> Vec<u32> {
        let prepared = prepared(args, &format!("{ONE_WAVE}    [{entries}]")).unwrap();
        prepared.values.iter().map(|value| value.offset).collect()
    };
    let [buffer, byte] = ["{type: f32, count: 1}", "{type: u8, value: 1}"];
    let field = "{type: u32, value: 1, offset: 12}";
    assert_eq!(offsets(UNNAMED, &[buffer, field, byte].join(",")), [0, 12, 24]);
    assert_eq!(
        offsets(UNDECLARED, &[byte, byte, field, byte, buffer].join(",")),
        [0, 1, 12, 16, 24]
    );
}

#[test]
fn padding_needs_no_entry_and_unique_names_still_match() {
    let args = "[{.name: y, .offset: 0, .size: 8, .value_kind: global_buffer}, \
        {.name: pad, .offset: 8, .size: 4, .value_kind: by_value}, \
        {.name: a, .offset: 12, .size: 4, .value_kind: by_value}, \
        {.name: pad, .offset: 16, .size: 4, .value_kind: by_value}, \
        {.name: b, .offset: 20, .size: 4, .value_kind: by_value}]";
    for (names, offsets) in [
        ("b a", &[0, 20, 12][..]),
        ("p0 a p1 b", &[0, 8, 12, 16, 20]),
        ("p0 b p1 a", &[0, 8, 20, 16, 12]),
        ("p0 first p1 second", &[0, 8, 12, 16, 20]),
    ] {
        let entry = |name| format!("  - {{name: {name}, type: u32, value: 1}}\n");
        let entries: String = names.split(' ').map(entry).collect();
        let text = format!("{ONE_WAVE}  - {{name: y, type: f32, count: 1}}\n{entries}");
        let prepared = prepared(args, &text).unwrap();
        assert_eq!(prepared.values.iter().map(|it| it.offset).collect::<Vec<_>>(), offsets);
        assert_eq!(prepared.diagnostics, []);
    }
}

#[test]
fn buffers_hold_what_their_entries_say() {
    for (entries, contents) in [
        ("  - {type: int8_t, values: [[1, -2], [0xff, 010]]}", "i8[2, 2] 1 -2 -1 10"),
        ("  - {type: F32, values: [1e-6, -.inf, .NaN, +2.]}", "f32[4] 1e-6 -inf NaN 2.0"),
        ("  - {type: fp8, count: 3, fill: iota}", "fp8_fnuz[3] 0.0 1.0 2.0"),
        ("  - {type: float8_e5m2, count: 1, fill: zero}", "bf8_ocp[1] 0.0"),
        ("  - {type: u16, expect: [1, 2]}", "u16[2] 48879 48879"),
        (
            "  - &x {name: x, type: u8, count: 2, fill: 7}\n  - {<<: *x, name: z, fill: 'x[i] * 40'}",
            "u8[2] 24 24",
        ),
        ("  - {type: fp4, values: [0.5, -6, 1.4, 0]}", "fp4[4] 0.5 -6.0 1.5 0.0"),
        ("  - {type: fp6, count: 8, fill: i / 2.0}", "fp6[8] 0.0 0.5 1.0 1.5 2.0 2.5 3.0 3.5"),
        ("  - {type: e8m0, values: [1, 0.25, 5, 6]}", "e8m0[4] 1.0 0.25 4.0 8.0"),
        (
            "  - {name: q, type: bf6, count: 4, fill: iota}\n  - {type: u8, count: 3, fill: 'int(q[i + 1])'}",
            "u8[3] 1 2 3",
        ),
        // Worked out apart from this code, with another SplitMix64.
        ("  - {name: x, type: u32, count: 2, fill: random}", "u32[2] 4047890004 470924047"),
        (
            "  - {name: x, type: f64, count: 2, fill: random}",
            "f64[2] 0.27676906458625394 0.16287503859718455",
        ),
    ] {
        assert_eq!(filled(entries), contents);
    }
}

#[test]
fn the_cache_follows_every_input() {
    let launch = first_launch(&format!(
        "{ONE_WAVE}  - {{name: a, type: u8, value: 1}}\n  - {{name: x, type: u8, count: 2, fill: a}}
  - {{name: y, type: u8, count: 2, fill: 'x[i] + i'}}"
    ));
    let launch = launch.unwrap();
    let cache = Cache::default();
    let [first, changed, again] = ["1", "5", "1"].map(|a| {
        let overrides =
            Overrides { scalars: [("a".into(), a.into())].into(), ..Overrides::default() };
        prepare_with(UNDECLARED, &launch.with(&overrides), &cache)
            .unwrap()
            .dispatch
            .buffers
            .remove(1)
            .bytes
    });
    assert_eq!([&first.whole()[..], &changed.whole()[..]], [[1, 2], [5, 6]]);
    assert!(first.is(&again));
}

#[test]
fn results_get_these_verdicts() {
    let poison = f32::from_bits(Element::F32.poison() as u32);
    for (keys, after, verdict, finding) in [
        ("expect: i", [0.0, 1.0, 2.0], Verdict::Pass, ""),
        ("expect: 'i < 2 ? i : y[i]'", [0.0, 1.0, poison], Verdict::Pass, ""),
        ("expect: 'i < 2 ? i : y[i]'", [0.0, 1.0, f32::NAN], Verdict::Mismatch, "y[2] is NaN"),
        ("expect: nan", [f32::NAN, poison, poison], Verdict::Mismatch, "y[1] was never written"),
        (
            "expect: i",
            [0.0, 2.0, 9.0],
            Verdict::Mismatch,
            "y[1] is 2.0, expected 1.0; 2 of 3 elements wrong; at worst, y[2]",
        ),
        ("expect: 1", [1.0, 1.0000001, 1.0], Verdict::Mismatch, "off by 1 ulp"),
        ("fill: 1", [0.0; 3], Verdict::Unchecked, ""),
        ("", [0.0, poison, 0.0], Verdict::Unchecked, "y[1] was never written; 1 of 3"),
    ] {
        let note = if finding.is_empty() { "#" } else { "#^" };
        let text =
            format!("{ONE_WAVE}  - {{name: y, type: f32, count: 3, {keys}}}\n{note} {finding}");
        let outcome = Outcome {
            buffers: vec![bytemuck::cast_slice(&after).to_vec().into()],
            ..Outcome::default()
        };
        let checked = verify(
            &prepared(UNDECLARED, &text).unwrap(),
            outcome,
            None,
            (&Watchdog::default(), &Cancel::default()),
        );
        assert_eq!(checked.verdict, verdict, "{text}");
        assert_marked(&text, &checked.diagnostics);
    }
}

#[test]
fn a_guess_fits_its_kernel() {
    for (args, count) in [(NAMED, 3), (UNNAMED, 6)] {
        let launch = guess(&object(args).kernels[0], None).unwrap();
        let prepared = prepare_with(args, &launch, &Cache::default()).unwrap();
        assert_eq!(
            (prepared.guessed, prepared.values.len(), prepared.diagnostics),
            (true, count, vec![])
        );
    }
}

/// The verdict and the first finding's text, for a buffer `y` that ends as the expression `result`.
fn judged(keys: &str, result: &str, other: &str) -> (Verdict, String) {
    let entry = |keys: String| format!("{ONE_WAVE}{other}\n  - {{name: y, {keys}}}");
    let mut after = prepared(UNDECLARED, &entry(format!("{keys}, fill: '{result}'"))).unwrap();
    let buffers = after.dispatch.buffers.drain(..).map(|buffer| buffer.bytes).collect();
    let prepared = prepared(UNDECLARED, &entry(keys.into())).unwrap();
    let outcome = Outcome { buffers, ..Outcome::default() };
    let checked = verify(&prepared, outcome, None, (&Watchdog::default(), &Cancel::default()));
    let text =
        |it: &Diagnostic| format!("{}; {}", it.message, it.help.as_deref().unwrap_or("no help"));
    (checked.verdict, checked.diagnostics.first().map(text).unwrap_or_default())
}

#[test]
fn a_mismatch_names_the_cause_that_fits() {
    let keys = "type: f32, shape: [20, 24], expect: sin(i)";
    let eight_bit = "  - {type: fp8, count: 4, fill: 1}";
    for (result, other, cause) in [
        ("sin(i % 20 * 24 + i / 20)", "", "transposed"),
        ("sin(i + 3)", "", "each is 3 elements too early"),
        ("sin(i - 48)", "", "each is 2 rows too late"),
        ("sin(i) * 0.5", "", "scaled by 0.5"),
        ("sin(i) * 0.5", eight_bit, "as when OCP 8-bit floats are read as FNUZ"),
        ("sin(i) * 0.25", eight_bit, "scaled by 0.25"),
        ("row >= 16 ? 9.0 : sin(i)", "", "only the last tile is wrong: rows from 16 on;"),
        ("row >= 16 || col >= 16 ? 9.0 : sin(i)", "", "rows from 16 on and columns from 16 on"),
        ("row >= 16 && col >= 16 ? 9.0 : sin(i)", "", "rows from 16 on in columns from 16 on"),
        ("cos(i)", "", "no help"),
        ("0.0", "", "no help"),
        ("i == 479 ? 9.0 : sin(i)", "", "no help"),
        ("i % 2 == 0 ? sin(i) * 2 : sin(i)", "", "no help"),
    ] {
        let (verdict, said) = judged(keys, result, other);
        assert!(verdict == Verdict::Mismatch && said.contains(cause), "{result}: {said}");
    }
}

#[test]
fn outliers_are_let_by_only_if_few_and_near_and_never_make_a_check_empty() {
    let tolerance = "type: f32, count: 100, tolerance: {outliers: 3%, cap: 1}";
    for (expect, result, verdict, finding) in [
        ("i", "i < 3 ? i + 1 : i", Verdict::Pass, ""),
        (
            "i",
            "i < 4 ? i + 1 : i",
            Verdict::Mismatch,
            "4 of 100 elements wrong; the tolerance allows 3",
        ),
        ("i", "i < 2 ? i + 1 + i : i", Verdict::Mismatch, "y[1] is 3.0, expected 1.0; 1 of 100"),
        ("i", "i < 1 ? nan : i", Verdict::Mismatch, "y[0] is NaN"),
        ("i < 3 ? 8 : 7", "i < 3 ? 8 : 7", Verdict::Unchecked, "would pass with 7.0 in every"),
    ] {
        let said = judged(&format!("{tolerance}, expect: '{expect}'"), result, "");
        assert!(said.0 == verdict && said.1.contains(finding), "{result}: {said:?}");
    }
}

#[test]
fn normal_data_has_its_mean_and_deviation() {
    let values: Vec<f64> = filled("  - {type: f64, count: 4000, fill: randn}")
        .split(' ')
        .filter_map(|it| it.parse().ok())
        .collect();
    let mean = |power| values.iter().map(|it| it.powi(power)).sum::<f64>() / 4000.0;
    assert!(mean(1).abs() < 0.05 && (mean(2) - 1.0).abs() < 0.07 && (mean(4) - 3.0).abs() < 0.4);
}

#[test]
fn a_mistake_in_steps_or_pointers_has_its_line() {
    let step = "  - {grid: 1, workgroup: 64, args: [{name: n, type: u8, value: 1}]}\n";
    let other = step.replace("value: 1", "value: 2");
    for text in [
        format!("launches:\n- steps:\n{step}  grid: 1\n#^ cannot go with `steps`"),
        format!(
            "launches:\n- steps:\n{step}{other}  buffers: [{{name: x, type: u8, count: n}}]\n#^ different values"
        ),
        format!(
            "{ONE_WAVE}  - {{name: x, type: u8, count: 2}}\n  - {{buffer: X}}\n#^ did you mean `x`"
        ),
        format!(
            "{ONE_WAVE}  - {{name: x, type: u8, count: 2}}\n  - {{buffer: x, at: 3}}\n#^ past the end"
        ),
        format!(
            "{ONE_WAVE}  - {{name: x, type: fp4, count: 2}}\n  - {{buffer: x, at: 1}}\n#^ start a byte"
        ),
        format!(
            "{ONE_WAVE}  - {{name: x, type: u8, count: 9, pointers: {{2: x}}}}\n#^ does not fit"
        ),
        format!("{ONE_WAVE}  - {{name: x, type: fp6, count: 6}}\n#^ a multiple of 4"),
        format!(
            "{ONE_WAVE}  - {{type: u8, count: 1, tolerance: {{outliers: 0.1}}}}\n#^ go together"
        ),
        format!("{ONE_WAVE}  variables: [{{name: v, type: u8}}]\n#^ no device variable `v`"),
    ] {
        check(UNDECLARED, &text);
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn packed_elements_read_back_from_any_place(codes: Vec<u8>, start in 0..40_usize, kind in 0..3_usize) {
        let element = [Element::Fp4, Element::Fp6, Element::Bf6][kind];
        let codes: Vec<u64> = codes.into_iter().map(|code| u64::from(code) & element.mask()).collect();
        let data = Data::from(element.pack(codes.iter().copied()));
        let bytes = data.elements(element, start..codes.len().max(start));
        let wanted = codes.get(start..).unwrap_or_default();
        assert_eq!(element.unpack(&bytes).take(wanted.len()).collect::<Vec<_>>(), wanted);
    }
}

#[test]
fn a_guess_takes_names_types_and_sizes_from_tritons_cache() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.amdgcn");
    let ir = "tt.func public @k(%x: !tt.ptr<bf16> {tt.divisibility = 16 : i32, a = 1} loc(\"x\"(#loc)), \
        %eps: f32 loc(unknown)) attributes {noinline = false} {";
    std::fs::write(path.with_extension("ttir"), ir).unwrap();
    std::fs::write(
        path.with_extension("json"),
        r#"{"shared": 512, "num_warps": 2, "warp_size": 64}"#,
    )
    .unwrap();
    let pointer = |offset| format!("{{.offset: {offset}, .size: 8, .value_kind: global_buffer}}");
    let scalar = "{.offset: 8, .size: 4, .value_kind: by_value}";
    let object = object(&format!("[{}, {scalar}, {}, {}]", pointer(0), pointer(16), pointer(24)));
    let dump = TritonDump::beside(&path, "k", &Default::default());
    let text = guessed_text(&object.kernels[0], dump.as_ref());
    for part in [
        "workgroup: [128, 1, 1]",
        "lds: 512",
        "{name: x, offset: 0, type: bf16, count:",
        "{name: eps, offset: 8, type: f32, value:",
        "{name: profile_scratch, offset: 24, type: u64, value: 0}",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
