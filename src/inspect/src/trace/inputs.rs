//! What a trace ends at: elements of buffers, arguments, ids, and whatever nothing wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::demand::Byte;
use crate::effect::Area;
use abi::{EntryState, EntryValue, Place, overlap};
use diagnostic::{counted, listed};
use dispatch::{Buffer, Entry};
use emulator::Context;
use emulator::memory::RegionKind;
use emulator::state::{lanes_of, low_bits};
use isa::Register;

use super::writer::Subject;

/// The most runs of elements that are named for one buffer.
const MOST_RUNS: usize = 6;

#[derive(Default)]
pub struct Inputs {
    /// By buffer and by whether an earlier workgroup had stored to them: a bit for each element, 64
    /// to an entry.
    elements: BTreeMap<(usize, bool), BTreeMap<usize, u64>>,
    /// By their place in the metadata.
    arguments: BTreeSet<usize>,
    ids: BTreeSet<EntryValue>,
    /// What was read though nothing had written it.
    unwritten: BTreeSet<String>,
}

impl Inputs {
    /// Adds a byte that no instruction of the workgroup wrote.
    pub fn add_byte(&mut self, context: &Context, Byte { area, offset, .. }: Byte) {
        let Area::Region(id) = area else {
            self.unwritten.insert(area.name(context).into());
            return;
        };
        let region = &context.memory[id];
        match region.kind {
            _ if offset as u64 >= region.bytes => {
                self.unwritten.insert(format!("bytes outside {}", region.name));
            }
            RegionKind::Buffer(index) => {
                let element = context.buffers[index].element.count_in(offset as usize);
                let set =
                    self.elements.entry((index, region.is_written(offset as u64))).or_default();
                *set.entry(element / 64).or_default() |= 1 << (element % 64);
            }
            RegionKind::Kernarg => self.arguments.extend(arguments_in(context, offset..offset + 1)),
            _ => {}
        }
    }

    /// Adds bits of a register as the dispatcher left them, and says what they are.
    pub fn add_register(&mut self, context: &Context, slot: usize, wanted: u32) -> String {
        let register = Register::from_slot(slot);
        let mut names = Vec::new();
        for entry in EntryState::of(&context.kernel).registers {
            let run = entry.place.register();
            let bits = entry.place.bits();
            if !run.overlaps(register)
                || wanted & (low_bits(bits.len() as u32) << bits.start) as u32 == 0
            {
                continue;
            }
            match entry.value {
                EntryValue::Preloaded { .. } if context.entry == Entry::Fallback => {}
                EntryValue::Preloaded { offset_bytes } => {
                    let first = i64::from(offset_bytes) + 4 * i64::from(register.index - run.index);
                    self.arguments.extend(arguments_in(context, first..first + 4));
                    names.push(describe_kernarg(context, first..first + 4));
                }
                value => {
                    self.ids.extend((!matches!(value, EntryValue::User(_))).then_some(value));
                    names.push(value.to_string());
                }
            }
        }
        match names.is_empty() {
            false => listed(names),
            true if register.overlaps(Register::EXEC) => "the lanes at entry".into(),
            true if register.is_vector() && entry_has(context, register) => "zeros".into(),
            true => {
                self.unwritten.insert(register.to_string());
                "never written".into()
            }
        }
    }

    /// The first few elements of each buffer that no workgroup of this launch had stored to.
    pub fn first_elements(&self) -> Vec<Subject> {
        const MOST: usize = 256;
        let given = self.elements.iter().filter(|((_, was_stored), _)| !was_stored);
        let subjects = given.flat_map(|(&(buffer, _), set)| {
            let elements =
                set.iter().flat_map(|(&at, &bits)| lanes_of(bits).map(move |bit| 64 * at + bit));
            elements.take(MOST).map(move |element| Subject { buffer, element })
        });
        subjects.collect()
    }

    /// A line for each buffer and each other kind of input.
    pub fn describe(&self, context: &Context) -> Vec<String> {
        let mut lines = Vec::new();
        for (&(index, was_stored), set) in &self.elements {
            let buffer = &context.buffers[index];
            let elements =
                set.iter().flat_map(|(&at, &bits)| lanes_of(bits).map(move |bit| 64 * at + bit));
            let state = match (was_stored, buffer.poisoned) {
                (true, _) => ", as earlier workgroups left them",
                _ if buffer.earlier_stores.is_some() => ", as earlier steps left them",
                (_, true) => ", which nothing has written",
                _ => "",
            };
            lines.push(describe_elements(buffer, elements) + state);
        }
        let arguments =
            self.arguments.iter().map(|&index| context.kernel.args()[index].label(index));
        let lists: [(&str, Vec<String>); 3] = [
            ("arguments: ", arguments.collect()),
            ("ids: ", self.ids.iter().map(EntryValue::to_string).collect()),
            ("never written: ", self.unwritten.iter().cloned().collect()),
        ];
        let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
        lines.extend(filled.map(|(heading, items)| heading.to_owned() + &items.join(", ")));
        lines
    }
}

/// Whether the dispatcher writes a register at all. Around packed ids it writes zeros.
fn entry_has(context: &Context, register: Register) -> bool {
    let is_there = |place: &Place| place.register() == register;
    EntryState::of(&context.kernel).registers.iter().any(|entry| is_there(&entry.place))
}

fn arguments_in(context: &Context, bytes: Range<i64>) -> impl Iterator<Item = usize> {
    let arguments = context.kernel.args().iter().enumerate();
    let bytes = bytes.start as u32..bytes.end as u32;
    arguments.filter(move |(_, it)| overlap(&it.bytes(), &bytes).is_some()).map(|it| it.0)
}

fn describe_kernarg(context: &Context, bytes: Range<i64>) -> String {
    let label = |index: usize| context.kernel.args()[index].label(index);
    match arguments_in(context, bytes.clone()).map(label).collect::<Vec<_>>() {
        names if names.is_empty() => format!("kernarg{:+}", bytes.start),
        names if names.len() == 1 => format!("argument {}", names[0]),
        names => format!("arguments {}", listed(names)),
    }
}

/// What some bytes are, such as `a[2, 0] to a[2, 3]`, `argument n` or `lds+64`.
pub fn describe_place(context: &Context, area: Area, bytes: Range<i64>) -> String {
    let region = if let Area::Region(id) = area { context.memory.get(id) } else { None };
    match region.map(|region| (region.kind, region.bytes as i64)) {
        Some((RegionKind::Kernarg, _)) => describe_kernarg(context, bytes),
        Some((RegionKind::Buffer(index), size)) if bytes.start >= 0 && bytes.end <= size => {
            let buffer = &context.buffers[index];
            let first = buffer.element.count_in(bytes.start as usize);
            let last = (8 * bytes.end as usize - 1) / buffer.element.bits();
            Run { first, last, stride: 1 }.describe(buffer)
        }
        _ => area.name_of(bytes.start, context),
    }
}

/// Elements at even distances.
struct Run {
    first: usize,
    last: usize,
    stride: usize,
}

impl Run {
    fn describe(&self, buffer: &Buffer) -> String {
        let [first, last] = [self.first, self.last].map(|it| buffer.label(it));
        match self.stride {
            _ if self.first == self.last => first,
            1 => format!("{first} to {last}"),
            stride if self.first + stride == self.last => format!("{first}, {last}"),
            stride => format!("{first} to {last} in steps of {stride}"),
        }
    }
}

/// Such as "x[0] to x[60] in steps of 4 (16 elements)". A row or a column of a matrix is one run, so
/// that an element out of line stands out.
fn describe_elements(buffer: &Buffer, elements: impl Iterator<Item = usize>) -> String {
    let mut runs = Vec::<Run>::new();
    let mut count = 0_usize;
    let mut is_cut = false;
    for element in elements {
        count += 1;
        let has_room = runs.len() < MOST_RUNS;
        match runs.last_mut() {
            _ if is_cut => {}
            Some(run) if run.first == run.last || run.last + run.stride == element => {
                run.stride = element - run.last;
                run.last = element;
            }
            _ if has_room => runs.push(Run { first: element, last: element, stride: 1 }),
            _ => is_cut = true,
        }
    }
    let runs = runs.iter().map(|run| run.describe(buffer)).chain(is_cut.then(|| "…".into()));
    let runs = runs.collect::<Vec<_>>().join("; ");
    if count == 1 { runs } else { format!("{runs} ({})", counted(count, "element")) }
}
