//! The steps of a trace: one for each instruction, put into words and into the order of a tree.

use rustc_hash::FxHashMap;

use super::demand::{Consumer, Moved, Node};
use super::dependence::{Bits, lanes_in};
use super::history::{Event, Visit};
use super::inputs::describe_place;
use crate::Notation;
use crate::effect::{Area, Reading};
use diagnostic::Site;
use emulator::state::Wave;
use emulator::{Context, describe_lanes};
use isa::{Instruction, Op, Register, Space};

/// The most places in memory that a step names.
const MOST_PLACES: usize = 4;

pub struct Steps<'a> {
    context: &'a Context<'a>,
    workgroup: [u32; 3],
    /// A step comes after its parent.
    found: Vec<Step>,
    by_pc: FxHashMap<usize, Node>,
    /// For each wave and slot, the sources that show the register with no write to it met since.
    unexplained: FxHashMap<(u32, usize), Vec<(Node, usize)>>,
}

impl<'a> Steps<'a> {
    pub fn new(context: &'a Context<'a>, workgroup: [u32; 3]) -> Self {
        Self {
            context,
            workgroup,
            found: Vec::new(),
            by_pc: FxHashMap::default(),
            unexplained: FxHashMap::default(),
        }
    }

    /// Counts a run of the instruction that `wave` stands before, and says whether it is the first
    /// to be met, whose values the step must be given.
    pub fn enter(&mut self, wave: &Wave, consumer: Consumer) -> (Node, bool) {
        let node = *self.by_pc.entry(wave.pc).or_insert(self.found.len() as Node);
        let is_new = node as usize == self.found.len();
        if is_new {
            self.found.push(Step {
                pc: wave.pc,
                site: Site {
                    workgroup: self.workgroup,
                    wave: wave.index,
                    lanes: 0,
                    step: wave.steps,
                },
                count: 0,
                parent: consumer.node.map(|it| it as usize),
                depth: 0,
                opens_branch: false,
                result: String::new(),
                sources: Vec::new(),
            });
        }
        self.found[node as usize].count += 1;
        (node, is_new)
    }

    /// Notes that the values which later steps show of a register were written by an instruction.
    pub fn explain(&mut self, wave: &Wave, slot: usize) {
        self.unexplained.remove(&(wave.index, slot));
    }

    /// Says, beside each value that a register has held since the entry, what that is.
    pub fn name_origin(&mut self, wave: u32, slot: usize, origin: &str) {
        for (node, source) in self.unexplained.remove(&(wave, slot)).unwrap_or_default() {
            let text = &mut self.found[node as usize].sources[source];
            if !text.ends_with(')') {
                *text += &format!(" ({origin})");
            }
        }
    }

    pub fn show_arithmetic(
        &mut self,
        node: Node,
        wave: &Wave,
        event: &Event,
        lane: Option<usize>,
        results: &[Bits],
        sources: &[Bits],
    ) {
        self.found[node as usize].result = self.results(event, lane, results, None);
        self.show_sources(node, wave, &event.instruction, lane, sources, None);
    }

    pub fn show_transfer(
        &mut self,
        node: Node,
        wave: &Wave,
        event: &Event,
        lane: Option<usize>,
        (results, sources): (&[Bits], &[Bits]),
        [stored, loaded]: [&[Moved]; 2],
    ) {
        let notation =
            stored.iter().chain(loaded).find_map(|moved| match event.visits[moved.visit].area {
                Area::Region(id) => Some(Notation::As(self.context.buffers.get(id)?.element)),
                _ => None,
            });
        let [written, read] = [stored, loaded].map(|moved| self.places(event, moved));
        let result = match results {
            [] => written.join(" "),
            _ => self.results(event, lane, results, notation),
        };
        let reaches = |visit: &Visit| visit.lanes >> lane.unwrap_or(0) & 1 != 0;
        let is_global = |visit: &&Visit| visit.area != Area::Lds;
        let is_dropped = matches!(event.instruction.op, Op::Memory(op) if matches!(op.space, Space::Buffer | Space::ScalarBuffer))
            && !event.visits.iter().filter(is_global).any(reaches);
        let step = &mut self.found[node as usize];
        step.result = result;
        step.sources = if is_dropped { vec!["out of the buffer's range".into()] } else { read };
        self.show_sources(node, wave, &event.instruction, lane, sources, notation);
    }

    /// Where in memory some bytes lie: each element of a buffer, or where each run of bytes starts.
    fn places(&self, event: &Event, moved: &[Moved]) -> Vec<String> {
        let place =
            |it: &Moved| (it.visit, event.visits[it.visit].offsets[it.lane] + i64::from(it.index));
        let mut bytes: Vec<_> = moved.iter().map(place).collect();
        bytes.sort_unstable();
        bytes.dedup();
        let runs = bytes.chunk_by(|a, b| (a.0, a.1 + 1) == *b);
        let describe = |run: &[(usize, i64)]| {
            describe_place(
                self.context,
                event.visits[run[0].0].area,
                run[0].1..run[0].1 + run.len() as i64,
            )
        };
        let mut places: Vec<String> = runs.take(MOST_PLACES + 1).map(describe).collect();
        places.iter_mut().skip(MOST_PLACES).for_each(|place| *place = "…".into());
        places
    }

    fn results(
        &self,
        event: &Event,
        lane: Option<usize>,
        results: &[Bits],
        notation: Option<Notation>,
    ) -> String {
        let instruction = &*event.instruction;
        let at = lane.unwrap_or(0);
        let in_lane: Vec<Bits> = results
            .iter()
            .filter(|it| it.0 < Register::SCALARS || it.1[at] != 0)
            .copied()
            .collect();
        let show = |(run, part, _): (Register, Register, u64)| {
            let dwords = part.slots().map(|slot| event.result(slot, at)).collect();
            let notation = notation.unwrap_or(Notation::of(instruction, run, true));
            Reading { register: part, dwords, notation }.show(self.context)
        };
        parts(&instruction.writes, &in_lane).map(show).collect::<Vec<_>>().join(" ")
    }

    fn show_sources(
        &mut self,
        node: Node,
        wave: &Wave,
        instruction: &Instruction,
        lane: Option<usize>,
        sources: &[Bits],
        data_notation: Option<Notation>,
    ) {
        let data = instruction.memory_operands().map(|roles| roles.data).unwrap_or_default();
        let step = &mut self.found[node as usize];
        step.site.lanes = lane.map_or(0, |lane| 1 << lane);
        for (run, register, lanes) in parts(&instruction.reads, sources) {
            let notation = data_notation.filter(|_| data.contains(&Some(run)));
            let notation = notation.unwrap_or(Notation::of(instruction, run, false));
            let dwords = wave.read(register, lanes.trailing_zeros() as usize);
            let value = Reading { register, dwords, notation }.show(self.context);
            for slot in register.slots() {
                self.unexplained
                    .entry((wave.index, slot))
                    .or_default()
                    .push((node, step.sources.len()));
            }
            step.sources.push(match lanes.count_ones() {
                _ if !register.is_vector() || lanes == step.site.lanes => value,
                1 => format!("{value} from {}", describe_lanes(lanes)),
                _ => format!("{register} from {}", describe_lanes(lanes)),
            });
        }
    }

    /// The steps as a walk of their tree, in which each step's shorter branches come first.
    pub fn finish(self) -> Vec<Step> {
        let mut sizes = vec![1; self.found.len()];
        let mut children = vec![Vec::new(); self.found.len()];
        let mut roots = Vec::new();
        for (node, step) in self.found.iter().enumerate().rev() {
            step.parent.map_or(&mut roots, |parent| &mut children[parent]).push(node);
            step.parent.into_iter().for_each(|parent| sizes[parent] += sizes[node]);
        }
        let mut pending: Vec<_> = roots.into_iter().map(|node| (node, None, 0, false)).collect();
        let mut walk = Vec::new();
        while let Some((node, parent, depth, opens_branch)) = pending.pop() {
            children[node].sort_by_key(|&child| std::cmp::Reverse(sizes[child]));
            for (rank, &child) in children[node].iter().enumerate() {
                pending.push((child, Some(walk.len()), depth + usize::from(rank > 0), rank > 0));
            }
            walk.push(Step { parent, depth, opens_branch, ..self.found[node].clone() });
        }
        walk
    }
}

/// Each operand that has some of `bits`, with the part of it to show and the lanes concerned.
fn parts<'a>(
    runs: &'a [Register],
    bits: &'a [Bits],
) -> impl Iterator<Item = (Register, Register, u64)> + 'a {
    let unique = runs.iter().enumerate().filter(|&(at, run)| !runs[..at].contains(run));
    unique.filter_map(|(_, &run)| {
        let own = || bits.iter().filter(|it| run.slots().contains(&it.0));
        let first = own().map(|it| it.0).min()?;
        let last = own().map(|it| it.0).max()?;
        let part = Register { count: (last - first + 1) as u16, ..Register::from_slot(first) };
        Some((run, part, own().fold(0, |lanes, it| lanes | lanes_in(&it.1))))
    })
}

/// One instruction's part in a trace. The values are those of its last run that took part.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub pc: usize,
    /// Just before that run. It has one lane, or none for a scalar instruction.
    pub site: Site,
    /// How many of its runs took part.
    pub count: u64,
    /// The step that used its result.
    pub parent: Option<usize>,
    /// How many side branches deep it lies. A step's longest branch goes on at its own depth.
    pub depth: usize,
    /// Whether it is the first step of a side branch.
    pub opens_branch: bool,
    /// Such as `v2=0.5` or `y[3]=0.5`.
    pub result: String,
    /// Such as `v1=4`, `x[1]` or `s2=1 (workgroup id x)`.
    pub sources: Vec<String>,
}

impl Step {
    /// Its lane, unless it is a scalar instruction.
    pub fn lane(&self) -> Option<u32> {
        (self.site.lanes != 0).then(|| self.site.lanes.trailing_zeros())
    }

    /// The lines of the tree that go before it.
    pub fn indent(&self) -> String {
        let last = if self.opens_branch { "├ " } else { "│ " };
        self.depth.checked_sub(1).map_or(String::new(), |outer| "│ ".repeat(outer) + last)
    }
}
