//! `llc` as an oracle for tests: machine IR in, padded assembly out.

use std::io::Write;
use std::process::Command;

/// Runs `llc` on `input`, which must succeed.
pub fn run(target: &str, arguments: &[&str], input: &str) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    let llc = ["llc-22", "llc"].into_iter().find_map(|name| which::which(name).ok());
    let mut command = Command::new(llc.expect("llc from LLVM 22 is not installed"));
    command.args(["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={target}"), "-o", "-"]);
    let output = command.args(arguments).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The pass from which LLVM fixes hazards.
pub const MENDED: &str = "-start-before=post-RA-hazard-rec";
/// The first pass after that.
pub const AS_WRITTEN: &str = "-start-before=branch-relaxation";

/// The assembly for each kernel of machine IR. Registers are written as in assembly: `v[0:1]` stands
/// for `$vgpr0_vgpr1`.
pub fn assembly(target: &str, options: &[&str], kernels: &[Vec<&str>]) -> Vec<String> {
    let declare = |number| format!("  define amdgpu_kernel void @k{number}() {{ ret void }}\n");
    let mut input = format!("--- |\n{}...\n", (0..kernels.len()).map(declare).collect::<String>());
    for (number, lines) in kernels.iter().enumerate() {
        let body: String = lines.iter().map(|it| format!("  {}\n", spelled_out(it))).collect();
        input += &format!(
            "---\nname: k{number}\nmachineFunctionInfo: {{isEntryFunction: true}}\n\
             body: |\n  bb.0:\n{body}  S_ENDPGM 0\n...\n"
        );
    }
    let output =
        run(target, &[options, &["-x", "mir", "-amdgpu-enable-delay-alu=0"]].concat(), &input);
    let is_code = |line: &&str| {
        line.starts_with(".LBB")
            || line.starts_with('\t') && line[1..].starts_with(char::is_lowercase)
    };
    let code: Vec<_> = output.lines().filter(is_code).collect();
    let kernels = code.split_inclusive(|line| line.contains("s_endpgm")).take(kernels.len());
    kernels.map(|lines| lines.join("\n")).collect()
}

fn spelled_out(line: &str) -> String {
    let words = line.split(' ').map(|word| {
        let name = word.trim_end_matches(',');
        let numbered = isa::Register::parse(name).filter(|it| it.is_vector() || it.is_sgpr());
        let Some(run) = numbered else { return word.to_owned() };
        let each: Vec<_> = run.each().map(|it| format!("{}gpr{}", &name[..1], it.index)).collect();
        format!("${}{}", each.join("_"), &word[name.len()..])
    });
    words.collect::<Vec<_>>().join(" ")
}
