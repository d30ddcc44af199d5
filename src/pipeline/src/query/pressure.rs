//! Live registers, line by line.

use rustc_hash::FxHashMap;

use analysis::{Analysis, Live};
use code_object::Program;
use diagnostic::Span;
use isa::{File, Register};

/// The most that is live at each line of one kernel.
#[derive(Debug)]
pub struct LinePressure {
    pub live: FxHashMap<Span, Live>,
    /// The lines at which the most vector registers are live, in order of address.
    pub peaks: Vec<Span>,
    /// How many are live there.
    pub most: u16,
}

impl LinePressure {
    /// Goes through the whole kernel, so keep the answer.
    pub fn of(program: &Program, analysis: &Analysis) -> Self {
        let each = analysis.pressure.each();
        let most = each.iter().map(|(_, live)| vectors(live)).max().unwrap_or(0);
        let mut lines = Self { live: FxHashMap::default(), peaks: Vec::new(), most };
        let mut was_peak = false;
        for &(address, live) in each {
            let Some(index) = program.index_of(address) else { continue };
            for line in program.lines_of(index) {
                lines.live.entry(line).and_modify(|it| *it = it.max(live)).or_insert(live);
            }
            // Of a stretch at the peak, the line that leads up to it is the one to look at.
            let is_peak = lines.is_peak(&live);
            let line = program.lines_of(index).next().filter(|_| is_peak && !was_peak);
            lines.peaks.extend(line.filter(|line| !lines.peaks.contains(line)));
            was_peak = is_peak;
        }
        lines
    }

    /// Whether this is as many vector registers as are ever live.
    pub fn is_peak(&self, live: &Live) -> bool {
        vectors(live) >= self.most
    }
}

fn vectors(live: &Live) -> u16 {
    live.vgprs + live.agprs
}

/// The runs of registers that are live once an instruction has run: VGPRs, AGPRs, then SGPRs.
pub fn live_after(program: &Program, analysis: &Analysis, instruction: usize) -> Vec<Register> {
    let live = analysis.liveness.after(program, &analysis.cfg, instruction);
    [File::Vgpr, File::Agpr, File::Scalar].into_iter().flat_map(|file| live.runs_in(file)).collect()
}
