//! Oracles for what random C does not reach: the host's rounding modes, LLVM's constant folder,
//! and a matrix product on the host.

use std::fmt::Write;

use super::program::Programs;
use super::values::{Random, Ty};
use super::{Case, all_pass};
use crate::support::Project;

/// Intrinsics that LLVM works out for constants: the type of the result, the name, the types of the
/// sources, and the instruction that it becomes otherwise.
const FOLDED: &str = "f32 cubeid f32,f32,f32 v_cubeid_f32
    f32 cubesc f32,f32,f32 v_cubesc_f32
    f32 cubetc f32,f32,f32 v_cubetc_f32
    f32 cubema f32,f32,f32 v_cubema_f32
    f32 fmed3.f32 f32,f32,f32 v_med3_f32
    f16 fmed3.f16 f16,f16,f16 v_med3_f16
    f32 fmul.legacy f32,f32 v_mul_legacy_f32
    f32 fma.legacy f32,f32,f32 _legacy_f32
    f16 fract.f16 f16 v_fract_f16
    f32 fract.f32 f32 v_fract_f32
    f64 fract.f64 f64 v_fract_f64
    f16 frexp.mant.f16 f16 v_frexp_mant_f16
    f64 frexp.mant.f64 f64 v_frexp_mant_f64
    i32 frexp.exp.i32.f32 f32 v_frexp_exp_i32_f32
    f32 cvt.off.f32.i4 u32 v_cvt_off_f32_i4
    u32 perm u32,u32,u32 v_perm_b32
    u32 ubfe.i32 u32,u32,u32 v_bfe_u32
    i32 sbfe.i32 i32,u32,u32 v_bfe_i32
    f64 trig.preop.f64 f64,u32 v_trig_preop_f64";
const SAMPLES: usize = 64;

fn case(target: &'static str, wave_size: u32) -> Case {
    Case { seed: 0, target, wave_size, level: 2 }
}

#[test]
#[ignore = "needs clang-22"]
fn every_rounding_mode_gives_the_bits_that_the_host_gives() {
    let programs =
        Programs { source: include_str!("rounding.c").into(), input: Random(1).input(), count: 1 };
    assert_eq!(case("gfx942", 64).compare(&programs, &Project::new()), Ok(()));
}

/// Two kernels that fill `out` alike: one from constants, and one from a table of the same values.
fn folded_and_computed() -> String {
    let mut random = Random(2);
    let mut declarations = String::from("#include \"prelude.h\"\n");
    let mut folded = String::new();
    let mut computed = String::new();
    for (index, row) in FOLDED.lines().enumerate() {
        let &[result, name, sources, _] = row.split_whitespace().collect::<Vec<_>>().as_slice()
        else {
            panic!("{row}")
        };
        writeln!(declarations, "{result} op{index}({sources}) __asm__(\"llvm.amdgcn.{name}\");")
            .unwrap();
        let types: Vec<_> = sources.split(',').map(|name| Ty::named(name).unwrap()).collect();
        let unsigned = Ty::named(result).unwrap().unsigned();
        let call = |sample: &str, bits: &[String]| {
            let typed = types
                .iter()
                .zip(bits)
                .map(|(ty, bits)| format!("as({ty}, ({}){bits})", ty.unsigned()));
            let sources = typed.collect::<Vec<_>>().join(", ");
            format!(
                "out[{index} * {SAMPLES} + {sample}] = bits({unsigned}, op{index}({sources}));\n"
            )
        };
        write!(declarations, "const u64 table{index}[][3] = {{").unwrap();
        for sample in 0..SAMPLES {
            let bits: Vec<_> =
                types.iter().map(|&ty| format!("{}ul", random.element(ty))).collect();
            folded += &call(&sample.to_string(), &bits);
            write!(declarations, "{{{}}},", bits.join(", ")).unwrap();
        }
        declarations += "};\n";
        computed += &call(
            "local_id()",
            &[0, 1, 2].map(|source| format!("table{index}[local_id()][{source}]")),
        );
    }
    let kernel = |name, body| {
        format!("__attribute__((amdgpu_kernel)) void {name}(GLOBAL u64 *out) {{\n{body}}}\n")
    };
    declarations + &kernel("folded", folded) + &kernel("computed", computed)
}

#[test]
#[ignore = "needs clang-22"]
fn instructions_give_what_llvm_folds_them_to() {
    let project = Project::new();
    case("gfx1030", 32).compile(&folded_and_computed(), &project).unwrap();
    let assembly = std::fs::read_to_string(project.path("k.s")).unwrap();
    let (folded, computed) = assembly.split_once("\ncomputed:").unwrap();
    for mnemonic in FOLDED.lines().filter_map(|row| row.rsplit(' ').next()) {
        assert!(computed.contains(mnemonic) && !folded.contains(mnemonic), "{mnemonic}");
    }
    let count = FOLDED.lines().count() * SAMPLES;
    let launch = format!(
        "launches:\n  - {{kernel: computed, grid: [1], workgroup: [{SAMPLES}], \
         reference: {{kernel: folded, workgroup: [1]}}, args: [{{name: out, type: u64, count: {count}}}]}}"
    );
    project.write("k.launch.yaml", launch);
    assert_eq!(all_pass(&project, 1), Ok(()));
}

#[test]
#[ignore = "needs clang-22"]
fn matrix_builtins_give_the_product_that_the_host_gives() {
    let cdna = ["gfx908", "gfx90a", "gfx942", "gfx950"].map(|target| (target, 64));
    let rdna = [("gfx1100", 32), ("gfx1100", 64), ("gfx1201", 32), ("gfx1201", 64)];
    for (target, wave_size) in cdna.into_iter().chain(rdna) {
        let project = Project::new();
        case(target, wave_size).compile(include_str!("tile.c"), &project).unwrap();
        // Small whole numbers add up exactly, but for gfx11's ones' complements.
        let error = if target == "gfx1100" { 0.001 } else { 0.0 };
        let launch = format!(
            "launches:
              - grid: [1]
                workgroup: [{wave_size}]
                args:
                  - {{name: c, type: f32, count: 256, expect: 'sum(k, 64, a[i / 16 * 64 + k] * b[i % 16 * 64 + k])', tolerance: {{abs: {error}}}}}
                  - {{name: a, type: f16, count: 1024, fill: 'i * i % 37 - 18'}}
                  - {{name: b, type: f16, count: 1024, fill: 'i * 7 % 29 - 14'}}
                  - {{name: depth, type: u32, value: 64}}"
        );
        project.write("k.launch.yaml", launch);
        assert_eq!(all_pass(&project, 1), Ok(()), "{target} in wave{wave_size}");
    }
}
