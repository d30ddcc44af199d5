//! `wavebench doctor`: what this machine has, what will be used, and what to install.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use super::flags::RemoteFlags;
use super::json::{self, Json};
use super::output::{print, print_findings};
use super::self_test;
use base::Cancel;
use device::{Choice, Devices, Gpu, Id};
use diagnostic::{Diagnostic, Origin, printable};
use isa::Target;
use pipeline::{Report, Status};
use toolchain::Survey;

#[derive(clap::Args)]
pub struct Args {
    /// The target to try each assembler on [default: the local GPU, else gfx942]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// Whether LLVM runs as a library or as clang
    #[arg(long, value_name = "HOW", default_value = "auto")]
    assembler: toolchain::Choice,
    #[command(flatten)]
    remote: RemoteFlags,
    /// Run built-in kernels on the emulator and the GPU, and write wavebench-self-test.txt
    ///
    /// They are about 40 one-wave kernels that cover each family of instructions, and preloading.
    /// Each result is also worked out on the host, so a difference shows which device is wrong.
    /// With no GPU it tests the emulator alone, and exits 2.
    #[arg(long)]
    self_test: bool,
    /// Print one report on one line of standard output
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Machine {
    version: &'static str,
    toolchain: Survey,
    hip: Vec<Hip>,
    /// What `--device auto` picks for the target.
    device: Option<String>,
}

/// HIP at one place.
#[derive(Serialize)]
struct Hip {
    remote: Option<String>,
    #[serde(flatten)]
    survey: Option<device::Survey>,
    problem: Option<String>,
}

pub fn main(args: Args) -> Result<Status> {
    let places = args.remote.places();
    let cancel = Cancel::default();
    let mut devices = Devices::new(places.first().cloned().unwrap_or_default());
    let mut hip = vec![Hip::at(&mut devices)];
    hip.extend(places.iter().skip(1).map(|place| Hip::at(&mut Devices::new(place.clone()))));
    let has_gpu = hip[0].survey.as_ref().is_some_and(|survey| !survey.gpus.is_empty());
    let local = || has_gpu.then(|| devices.local_target(&cancel)).flatten();
    let target = args.target.or_else(local).unwrap_or_default();
    let chosen = match has_gpu {
        true => devices.select(Choice::Auto, &target, &cancel).ok().and_then(|mut ids| ids.pop()),
        false => devices.place().is_local().then_some(Id::Emu),
    };
    let toolchain = toolchain::survey(target, args.assembler);
    let can_work =
        toolchain.can_build && hip.iter().all(|it| it.remote.is_none() || it.problem.is_none());
    let version = env!("CARGO_PKG_VERSION");
    let machine = Machine { version, toolchain, hip, device: chosen.map(Id::name) };
    let text = printable(&machine.text()?).into_owned();
    if !args.json {
        print(&text)?;
    }
    let mut report = Report::default();
    if args.self_test {
        let folder = tempfile::tempdir()?;
        report = self_test(folder.path(), devices, chosen.is_some_and(Id::is_gpu), target, &args)?;
        self_test::write_report(&text, &report)?;
        if !args.json {
            print_findings(&report)?;
            print(&format!(
                "{}The report is in {}.\n",
                self_test::table(&report),
                self_test::REPORT
            ))?;
        }
    }
    let status = if can_work { report.status() } else { Status::Error };
    if args.json {
        let launches: Vec<_> = report.launches.iter().map(json::Launch::of).collect();
        Json { status, ..Json::new(&report, [(); 0], launches, machine) }.print()?;
    }
    Ok(status)
}

/// With no GPU it still tests the emulator, and says that this was only half the job.
fn self_test(
    folder: &Path,
    devices: Devices,
    has_gpu: bool,
    target: Target,
    args: &Args,
) -> Result<Report> {
    let choice = if has_gpu { Choice::Both } else { Choice::Emu };
    let mut report = pipeline::self_test::run(folder, target, args.assembler, (devices, choice))?;
    if !has_gpu {
        let message = format!("no GPU runs code for {target}, so only the emulator was tested");
        report.diagnostics.push(Diagnostic::blocked(&device::NO_DEVICE, Origin::Hardware, message));
    }
    Ok(report)
}

impl Hip {
    fn at(devices: &mut Devices) -> Self {
        let survey = devices.survey(&Cancel::default());
        let place = devices.place();
        let problem = match &survey {
            Ok(survey) => survey.why_none.as_ref().map(|why| format!("HIP sees no device: {why}")),
            Err(finding) => Some(finding.message.clone()),
        };
        Self {
            remote: (!place.is_local()).then(|| place.to_string()),
            survey: survey.ok(),
            problem,
        }
    }

    fn write(&self, text: &mut String) -> std::fmt::Result {
        let at =
            self.remote.as_ref().map_or("on this machine".into(), |it| format!("behind `{it}`"));
        writeln!(text, "\nGPUs {at}")?;
        if let Some(device::Survey { library, version, gpus, .. }) = &self.survey {
            writeln!(text, "  HIP {version}, from {library}")?;
            for (ordinal, Gpu { name, target, compute_units }) in gpus.iter().enumerate() {
                writeln!(
                    text,
                    "  hip:{ordinal:<4}{target}  {name}, {compute_units} compute units"
                )?;
            }
        }
        self.problem.iter().try_for_each(|problem| writeln!(text, "  none: {problem}"))
    }
}

impl Machine {
    fn text(&self) -> Result<String> {
        let Survey { target, assemblers, tools, advice, .. } = &self.toolchain;
        let mut text = format!("wavebench {}\n\nAssemblers, tried on {target}\n", self.version);
        for assembler in assemblers {
            let state = match &assembler.problem {
                Some(_) => "fails",
                None if assembler.used => "in use",
                None => "works",
            };
            let kind = assembler.kind.to_possible_value().unwrap_or_default();
            let kind = kind.get_name();
            let vendor = assembler.vendor;
            let path = assembler.path.display();
            writeln!(text, "  {state:8}{kind:12}{path} ({vendor})")?;
            if let Some(problem) = &assembler.problem {
                writeln!(text, "{:22}{problem}", "")?;
            }
        }
        if assemblers.is_empty() {
            text += "  none found\n";
        }
        writeln!(text, "\nA build for {target} uses")?;
        for (role, tool) in [
            ("assembler", &tools.assembler),
            ("decoder", &tools.decoder),
            ("linker", &tools.linker),
            ("compiler", &tools.compiler),
        ] {
            let path = tool.as_ref().map_or("none found".into(), |path| path.to_string_lossy());
            writeln!(text, "  {role:11}{path}")?;
        }
        self.hip.iter().try_for_each(|hip| hip.write(&mut text))?;
        match self.device.as_deref() {
            Some("emu") => writeln!(
                text,
                "Launches for {target} run on the emulator. Only timing needs a GPU and ROCm."
            )?,
            Some(gpu) => writeln!(text, "Launches for {target} run on {gpu}.")?,
            None => {}
        }
        if !advice.is_empty() {
            writeln!(text, "\nWhat to install\n  {}", advice.join("\n  "))?;
        }
        Ok(text)
    }
}
