//! Compiles OpenCL, HIP and LLVM IR with clang, for the device alone.
//!
//! clang is asked for assembly, which it then assembles. For HIP, asking for an object would have
//! it link through temporary files.

pub(super) mod headers;
mod ir_lines;
pub(super) mod lines;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::assembler::{Assembler, Settings, TRIPLE};
use super::backends::{Stop, failed};
use super::codes::{NO_TOOLCHAIN, TARGET, UNDEFINED};
use super::input::{Language, is_bitcode};
use super::messages::{self, log};
use super::process::{self, Limits, Output};
use super::source::Source;
use super::subprocess::Subprocess;
use super::{Build, refuse};
use code_object::{Program, SourceFile, demangled};
use diagnostic::{Code, Diagnostic, Origin, Span, listed};
use headers::Headers;
use isa::{Feature, Target};

pub const COMPILER: Code = Code {
    name: "compiler",
    summary: "clang objects to an OpenCL, HIP or LLVM IR source",
    explanation: "The message is clang's. Sources are compiled for the device alone, at `-O3`; \
        `--cflag` passes more options.",
};

const LIBRARY_ADVICE: &str = "install ROCm's device libraries (the package `rocm-device-libs`), or \
    set ROCM_PATH or HIP_DEVICE_LIB_PATH to where they are";
const HEADER_ADVICE: &str = "install HIP's headers (the package `hip-dev`, or `libamdhip64-dev` on \
    Debian), or set ROCM_PATH to where they are";

/// The parts of ROCm that clang has said it cannot find. A source that uses neither builds anyway.
/// This is forgotten when it stops a build, so that the next one sees what the user has installed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Missing {
    libraries: bool,
    headers: bool,
}

/// One way to run clang on the job's file.
pub(super) struct Invocation {
    clang: PathBuf,
    language: Language,
    target: Target,
}

impl Build<'_> {
    pub(super) fn compile(&mut self, bytes: &[u8], language: Language) -> Result<Program, Stop> {
        let file =
            SourceFile::new(self.job.path.as_path(), if is_bitcode(bytes) { &[] } else { bytes });
        let own_target =
            (language == Language::Ir).then(|| ir_lines::target(file.text())).flatten();
        let target = self.choose_target(self.job.target.or(own_target));
        if let Some(own) = own_target.filter(|it| it.processor.name != target.processor.name) {
            let message = format!("this IR is for {own}, not {target}");
            let error = Diagnostic::blocked(&TARGET, Origin::Assembler, message);
            return Err(refuse(error.with_help("change its `target-cpu`, or the target")));
        }
        if self.job.preload > Some(0) && !target.processor.has(Feature::KernargPreload) {
            let message = format!("{target} cannot preload arguments, so `--preload` does nothing");
            self.built.diagnostics.push(Diagnostic::note(&TARGET, Origin::Assembler, message));
        }
        let invocation = self.invocation(language, target)?;
        // Should the added lines not parse, the file itself gives the true errors, or builds.
        let lined = (language == Language::Ir).then(|| ir_lines::with_lines(&file)).flatten();
        let lined =
            lined.map(|text| self.clang(&invocation, &["-gdwarf-4"], Some(&text))).transpose()?;
        let output = match lined.filter(|output| output.product.is_some()) {
            Some(output) => output,
            None => self.clang(&invocation, &["-gline-tables-only", "-gdwarf-4"], None)?,
        };
        let headers = Headers::of_log(&output.log);
        let files = lines::read_files(file, &headers.read);
        self.built.inputs.extend(headers.inputs(&files));
        self.report_compiler(&headers.messages);
        let assembly = output.product.ok_or_else(|| self.silent_failure(&headers.messages))?;
        let relocatable = self.assemble_compiled(&invocation, &assembly)?;
        let map = |object: &_| lines::map(object, &files);
        let object = self
            .link_mapped(&relocatable, &Source::default(), &map)
            .inspect_err(|_| self.blame_libraries(target, language))?;
        let source = map(&object);
        self.decode(object, source)
    }

    /// The optimised LLVM IR of a compiled source.
    pub(super) fn emit_ir(&mut self, language: Language, target: Target) -> Result<Vec<u8>, Stop> {
        let invocation = self.invocation(language, target)?;
        let output = self.clang(&invocation, &["-emit-llvm"], None)?;
        output.product.ok_or_else(|| self.silent_failure(&Headers::of_log(&output.log).messages))
    }

    fn invocation(&mut self, language: Language, target: Target) -> Result<Invocation, Stop> {
        let Some(clang) = self.toolchain.backends.compiler(target, self.cancel) else {
            let message =
                format!("this source needs a clang that knows {target}, and none was found");
            let error = Diagnostic::blocked(&NO_TOOLCHAIN, Origin::Assembler, message);
            let error = error.with_help("install ROCm, or clang 19 or later");
            return Err(refuse(error).filter(|_| !self.cancel.is_cancelled()));
        };
        Ok(Invocation { clang, language, target })
    }

    /// Runs clang on the file or on `text`, doing without whatever part of ROCm it cannot find.
    fn clang(
        &mut self,
        invocation: &Invocation,
        options: &[&str],
        text: Option<&str>,
    ) -> Result<Output, Stop> {
        loop {
            let mut command = self.command(invocation);
            command.args(headers::OPTIONS);
            command.args(options).args(&self.job.cflags).args(["-S", "-o", "-"]);
            command.arg(if text.is_some() { "-".into() } else { operand(&self.job.path) });
            let input = text.unwrap_or_default().as_bytes();
            let output = process::run(&mut command, input, Limits::COMPILE, self.cancel);
            let output = output.map_err(|failure| failed("clang", failure))?;
            let known = self.missing(invocation.target);
            let missing = Missing {
                libraries: known.libraries
                    || output.log.contains("cannot find ROCm device library"),
                headers: known.headers || output.log.contains("cannot find HIP runtime"),
            };
            if missing == known {
                return Ok(output);
            }
            self.toolchain.missing.insert(invocation.target, missing);
        }
    }

    fn missing(&self, target: Target) -> Missing {
        self.toolchain.missing.get(&target).copied().unwrap_or_default()
    }

    fn command(&self, Invocation { clang, language, target }: &Invocation) -> Command {
        let mut command = Command::new(clang);
        let missing = self.missing(*target);
        let settings = Settings::plain(*target);
        let for_device = [format!("--target={TRIPLE}"), format!("-mcpu={target}")];
        match language {
            Language::OpenCl => {
                command.args(["-x", "cl", "-cl-std=CL2.0", "-cl-kernel-arg-info"]).args(for_device)
            }
            Language::Ir => {
                command.args(["-x", "ir", "-nogpulib", "-Wno-override-module"]).args(for_device)
            }
            Language::Hip => {
                command.args(["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output"]);
                command.arg("-fhip-kernel-arg-name");
                // HIP's headers before ROCm 7 use this macro, which clang 22 no longer defines.
                let wave64 = self.job.cflags.iter().any(|flag| flag == "-mwavefrontsize64");
                let lanes = if wave64 { 64 } else { settings.wave_size };
                command.arg("-U__AMDGCN_WAVEFRONT_SIZE");
                command.arg(format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}"));
                command.arg(format!("--offload-arch={target}"))
            }
        };
        command.args(missing.libraries.then_some("-nogpulib"));
        if missing.headers && *language == Language::Hip {
            let define = |word| format!("-D__{word}__=__attribute__(({word}))");
            command
                .arg("-nogpuinc")
                .args(["global", "device", "host", "shared", "constant"].map(define));
        }
        command.args([
            "-O3",
            "-fno-crash-diagnostics",
            "-fintegrated-cc1",
            "-fdebug-compilation-dir=.",
        ]);
        command.args(["-fno-caret-diagnostics", "-Wno-unused-command-line-argument"]);
        let older = self.job.default_version.filter(|_| !target.processor.is_generic());
        command.arg(format!("-mcode-object-version={}", older.unwrap_or(settings.version)));
        if let Some(count) = self.job.preload {
            command.args(["-mllvm", &format!("-amdgpu-kernarg-preload-count={count}")]);
        }
        for folder in &self.job.includes {
            command.arg("-I").arg(operand(folder));
        }
        command.args(self.job.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
        command
    }

    fn assemble_compiled(
        &mut self,
        invocation: &Invocation,
        assembly: &[u8],
    ) -> Result<Vec<u8>, Stop> {
        let file = SourceFile::new(self.job.path.as_path(), assembly);
        let source = Source::load(file, &[])?;
        let settings = source.settings(invocation.target)?[0];
        let mut assembler = Subprocess { clang: invocation.clang.clone(), objdump: None };
        let output = assembler.assemble(source.files[0].text(), settings, self.cancel);
        let output = output.map_err(|failure| failed("clang", failure))?;
        if output.product.is_none() {
            self.blame_inline_assembly(invocation);
        }
        output.product.ok_or_else(|| self.silent_failure(&output.log))
    }

    /// clang reads inline assembly, and knows its line, only when it goes on to an object.
    fn blame_inline_assembly(&mut self, invocation: &Invocation) {
        let mut command = self.command(invocation);
        command.args(&self.job.cflags).args(["-c", "-o", "-"]).arg(operand(&self.job.path));
        if let Ok(output) = process::run(&mut command, &[], Limits::COMPILE, self.cancel) {
            self.report_compiler(&output.log);
        }
    }

    fn report_compiler(&mut self, log: &str) {
        let span = |message: &log::Message| {
            let place = message.place.filter(|place| !place.file.starts_with('<'))?;
            let path = Path::new(place.file.strip_prefix("./").unwrap_or(place.file));
            let is_main = Path::new(place.file) == operand(&self.job.path);
            let span = Span::line(if is_main { self.job.path.as_path() } else { path }, place.line);
            Some(span.with_column(place.column))
        };
        // clang 22 says this of the callable copy that it makes of each OpenCL kernel.
        let is_spurious =
            |it: &log::Message| it.text.starts_with("local memory global used by non-kernel");
        for message in log::parse(log).into_iter().filter(|it| !is_spurious(it)) {
            let finding =
                Diagnostic::new(message.severity, &COMPILER, Origin::Assembler, message.text);
            let notes = message.notes.iter();
            let mut finding = notes.fold(finding.at(span(&message)), |it, note| {
                it.with_related(span(note), note.text)
            });
            if message.text.starts_with("'hip/") && message.text.ends_with("file not found") {
                finding = Diagnostic { blocking: true, ..finding.with_help(HEADER_ADVICE) };
                self.toolchain.missing.clear();
            }
            messages::add(&mut self.built.diagnostics, finding);
        }
    }

    /// Without the device libraries, even `get_global_id` and `threadIdx` end as undefined symbols.
    fn blame_libraries(&mut self, target: Target, language: Language) {
        let lacks_libraries = self.toolchain.missing.remove(&target).is_some_and(|it| it.libraries);
        let findings = &mut self.built.diagnostics;
        let mut needed = Vec::new();
        let mut first = None;
        for finding in findings.extract_if(.., |it| it.code == UNDEFINED.name).collect::<Vec<_>>() {
            let symbol = finding.message.split('`').nth(1).unwrap_or_default();
            let name = format!("`{}`", demangled(symbol));
            // OpenCL's built-in functions are overloaded, and so mangled, where a user's are not.
            let is_theirs =
                symbol.starts_with("__") || symbol.starts_with("_Z") && language != Language::Hip;
            let finding = Diagnostic { fix: None, help: None, count: 1, ..finding };
            if !(lacks_libraries && is_theirs) {
                findings.push(Diagnostic {
                    message: format!("{name} is used but not defined"),
                    ..finding
                });
            } else if !needed.contains(&name) {
                needed.push(name);
                first.get_or_insert(finding);
            }
        }
        findings.extend(first.map(|first| {
            let message = format!(
                "clang found no ROCm device libraries for {}, and nothing else defines {}",
                target.processor.name,
                listed(needed.iter().take(6))
            );
            Diagnostic { message, blocking: true, ..first }.with_help(LIBRARY_ADVICE)
        }));
    }
}

/// A path that clang cannot take for an option or a response file.
fn operand(path: &Path) -> OsString {
    let is_plain = !path.as_os_str().as_encoded_bytes().starts_with(b"-")
        && !path.as_os_str().as_encoded_bytes().starts_with(b"@");
    if is_plain { path.into() } else { Path::new(".").join(path).into() }
}
