//! A launch of a report as something to step through: its waves, its registers and its breakpoints.

use std::sync::{Arc, OnceLock};

use crate::query::{diff, lines, names};
use crate::{LaunchReport, Report};
use analysis::Analysis;
use base::Cancel;
use code_object::Program;
use diagnostic::{Span, counted};
use emulator::Options;
use inspect::stepper::{Focus, Moment, Move, Stage, StageError, Traps, Watch, WatchError};
use isa::{File, Register};
use launch::Prepared;

/// How far down to look for code, from a line that has lost its instruction.
const LINES_SEARCHED: usize = 64;

/// A launch to step through. Clones are cheap.
#[derive(Clone)]
pub struct SteppedLaunch {
    pub program: Arc<Program>,
    prepared: Arc<Prepared>,
    analysis: Option<Arc<Analysis>>,
    options: Options,
    names: Arc<OnceLock<names::Names>>,
}

/// A number that names no workgroup, wave or lane of the launch.
#[derive(Debug, thiserror::Error)]
#[error("there are {}, numbered from 0", counted(*.count, .noun))]
pub struct OutOfRange {
    count: usize,
    noun: &'static str,
}

impl SteppedLaunch {
    /// A launch of `report`, or a step of one, unless it did not fit its kernel.
    pub fn new(report: &Report, launch: &LaunchReport, options: Options) -> Option<Self> {
        let prepared = launch.prepared.clone()?;
        let analysis = report.analysis_of(launch).cloned();
        let program = report.program_of(launch)?.clone();
        Some(Self { program, prepared, analysis, options, names: Arc::default() })
    }

    /// Whether it is the same launch of the same revision.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.prepared, &other.prepared) && self.options == other.options
    }

    /// The analysis of its kernel.
    pub fn analysis(&self) -> Option<&Analysis> {
        self.analysis.as_deref()
    }

    /// Runs the launch up to a workgroup.
    pub fn stage(&self, workgroup: [u32; 3], cancel: &Cancel) -> Result<Stage, StageError> {
        let dispatch = self.prepared.dispatch.clone();
        Stage::before(workgroup, self.program.clone(), dispatch, &self.options, cancel)
    }

    /// How many lanes a wave has.
    pub fn lanes(&self) -> usize {
        let kernel = self.program.object.kernel(&self.prepared.dispatch.kernel);
        kernel.map_or(64, |kernel| kernel.wave_size() as usize)
    }

    /// How many waves a workgroup has.
    pub fn waves(&self) -> usize {
        let sides = self.prepared.dispatch.workgroup.into_iter();
        sides.fold(1_usize, |all, side| all.saturating_mul(side as usize)).div_ceil(self.lanes())
    }

    /// A workgroup's id, in as many dimensions as the grid has.
    pub fn workgroup_name(&self, id: [u32; 3]) -> String {
        let used = self.prepared.dispatch.grid.iter().rposition(|&side| side > 1).unwrap_or(0);
        id[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join(",")
    }

    /// The scalar registers that the kernel names or gets at its entry, less EXEC, VCC and SCC.
    pub fn scalars(&self) -> Vec<Register> {
        let flags = [Register::EXEC, Register::VCC, Register::SCC];
        self.named(File::Scalar).filter(|it| !flags.iter().any(|flag| flag.overlaps(*it))).collect()
    }

    /// Likewise the VGPRs, and then the AGPRs.
    pub fn vectors(&self) -> Vec<Register> {
        self.named(File::Vgpr).chain(self.named(File::Agpr)).collect()
    }

    fn named(&self, file: File) -> impl Iterator<Item = Register> {
        self.analysis().into_iter().flat_map(move |it| it.resources.named.each_in(file))
    }

    /// What the source calls a register.
    pub fn name_of(&self, register: Register) -> Option<&str> {
        let names = self.names.get_or_init(|| names::of(&self.program));
        names.get(&register.to_string()).map(String::as_str)
    }

    /// Reads `3`, `3 1` or `3,2 1 17`: a workgroup, then perhaps a wave and a lane.
    pub fn parse_focus(&self, text: &str) -> Result<Focus, OutOfRange> {
        let text = text.replace(", ", ",");
        let mut words = text.split_whitespace();
        let mut axes = words.next().unwrap_or("0").split(',');
        let below = |word: Option<&str>, count: usize, noun| {
            let number = word.unwrap_or("0").parse::<usize>().ok().filter(|&it| it < count);
            number.ok_or(OutOfRange { count, noun })
        };
        let mut workgroup = [0; 3];
        for (id, side) in workgroup.iter_mut().zip(self.prepared.dispatch.grid) {
            *id = below(axes.next(), side as usize, "workgroup")? as u32;
        }
        let wave = below(words.next(), self.waves(), "wave")?;
        let lane = below(words.next(), self.lanes(), "lane")?;
        Ok(Focus { workgroup, wave, lane })
    }

    /// Reads a place to watch, perhaps by the source's own names.
    pub fn parse_watch(&self, text: &str) -> Result<Watch, WatchError> {
        let parse = |text: &str| Watch::parse(text, &self.prepared.dispatch);
        let resolved = || names::resolve(text, &self.program.object);
        parse(text).or_else(|why| resolved().and_then(|it| parse(&it).ok()).ok_or(why))
    }

    /// Breakpoints on lines and watches as typed, in the stepper's terms.
    pub fn traps(&self, breakpoints: &[Span], watches: &[String]) -> Traps {
        let entrances = |line| lines::entrances(&self.program, line);
        Traps {
            breakpoints: breakpoints.iter().flat_map(entrances).collect(),
            watches: watches.iter().filter_map(|it| self.parse_watch(it).ok()).collect(),
        }
    }

    /// The nearest lane that the launch has.
    pub fn nearest(&self, Focus { workgroup, wave, lane }: Focus) -> Focus {
        let grid = self.prepared.dispatch.grid;
        Focus {
            workgroup: [0, 1, 2].map(|axis| workgroup[axis].min(grid[axis].saturating_sub(1))),
            wave: wave.min(self.waves().saturating_sub(1)),
            lane: lane.min(self.lanes() - 1),
        }
    }

    /// The move to the same pass over the same line as a moment of an earlier revision.
    pub fn return_to(&self, old: &Moment) -> Option<Move> {
        let program = old.stage.context().program;
        let pc = old.wave().pc;
        let line = program.source.span(program.code.get(pc)?.address)?;
        let expansion = lines::statements_of(program, &line).iter().position(|&it| it == pc)?;
        let line = diff::follow_line(&line, &program.source, &self.program.source);
        let pcs = lines::lines_from(&line, LINES_SEARCHED)
            .map(|line| lines::statements_of(&self.program, &line))
            .find(|pcs| !pcs.is_empty())?;
        let pc = *pcs.get(expansion).or(pcs.last())?;
        Some(Move::ToArrival { pcs: vec![pc], nth: old.visits.saturating_add(1) })
    }
}
