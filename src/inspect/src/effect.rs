//! What one instruction read and wrote, as one lane saw it.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::notation::{Notation, name_of};
use crate::profile::banks;
use emulator::memory::{Access, AccessKind, RegionKind, Space};
use emulator::state::{Wave, lanes_of};
use emulator::{Context, Observer};
use isa::{Instruction, Register};

/// One execution of one instruction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effect {
    /// The instruction's index in the program's code.
    pub pc: usize,
    /// The lane that was asked for if it was active, or else the first that was.
    pub lane: usize,
    /// The active lanes.
    pub exec: u64,
    pub reads: Vec<Reading>,
    pub writes: Vec<Reading>,
    pub touches: Vec<Touch>,
}

/// What a run of registers held.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub register: Register,
    pub dwords: SmallVec<[u32; 4]>,
    pub notation: Notation,
}

/// Where the lane went in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub kind: AccessKind,
    pub area: Area,
    pub offset: i64,
}

/// A memory in which places count from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// By its place among the launch's regions, of which the buffers come first.
    Region(usize),
    Lds,
    /// The lane's own.
    Scratch,
}

/// Records the last instruction that it has watched.
pub struct Recorder<'a> {
    context: &'a Context<'a>,
    lane: usize,
    /// Registers that take or give a buffer's elements, and so have their type.
    typed: Option<(Register, Notation)>,
    pub effect: Effect,
    /// Filled in, if it is there.
    pub lds: Option<&'a mut LdsUse>,
}

/// Where an instruction's lanes went in LDS.
#[derive(Clone, Debug, Default)]
pub struct LdsUse {
    pub dwords: BTreeSet<u64>,
    /// The most that had to take turns at one bank.
    pub ways: u8,
}

impl Reading {
    /// Such as `v2=0.5`.
    pub fn show(&self, context: &Context) -> String {
        format!("{}={}", self.register, self.notation.show(&self.dwords, context))
    }
}

impl Area {
    /// The one that an access reaches.
    #[inline(always)]
    pub fn of(access: &Access) -> Self {
        match access.space {
            Space::Global(region) => Self::Region(region.id),
            Space::Lds => Self::Lds,
            Space::Scratch => Self::Scratch,
        }
    }

    /// As a message names it.
    pub fn name<'a>(self, context: &'a Context) -> &'a str {
        match self {
            Self::Region(id) => &context.memory[id].name,
            Self::Lds => "LDS",
            Self::Scratch => "scratch",
        }
    }

    /// How much of it the kernel has asked for, or been given.
    #[inline(always)]
    pub fn size_bytes(self, context: &Context) -> i64 {
        match self {
            Self::Region(id) => context.memory[id].bytes as i64,
            Self::Lds => context.lds_bytes.into(),
            Self::Scratch => context.scratch_bytes.into(),
        }
    }

    /// A place in it, such as `x[3]` or `lds+128`.
    pub fn name_of(self, offset: i64, context: &Context) -> String {
        match self {
            Self::Region(id) => name_of(context, &context.memory[id], offset),
            Self::Lds => format!("lds{offset:+}"),
            Self::Scratch => format!("scratch{offset:+}"),
        }
    }
}

impl Touch {
    /// Where it went, in words.
    pub fn place(&self, context: &Context) -> String {
        self.area.name_of(self.offset, context)
    }
}

impl<'a> Recorder<'a> {
    /// A recorder that looks at `lane` whenever it is active.
    pub fn new(context: &'a Context<'a>, lane: usize) -> Self {
        Self { context, lane, typed: None, effect: Effect::default(), lds: None }
    }

    fn readings(&self, wave: &Wave, instruction: &Instruction, is_written: bool) -> Vec<Reading> {
        let registers = if is_written { &instruction.writes[..] } else { &instruction.reads[..] };
        let is_first = |&(at, register): &(usize, &Register)| !registers[..at].contains(register);
        let reading = |(_, &register)| Reading {
            register,
            dwords: wave.read(register, self.effect.lane),
            notation: Notation::of(instruction, register, is_written),
        };
        let mut readings = Vec::with_capacity(registers.len());
        readings.extend(registers.iter().enumerate().filter(is_first).map(reading));
        readings
    }
}

impl Observer for Recorder<'_> {
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        let exec = wave.exec();
        let stand_in = lanes_of(exec).next().filter(|_| exec >> self.lane & 1 == 0);
        let lane = stand_in.unwrap_or(self.lane);
        self.effect = Effect { pc: wave.pc, lane, exec, ..Effect::default() };
        self.typed = None;
        self.effect.reads = self.readings(wave, instruction, false);
    }

    fn access(&mut self, _: &Wave, access: &Access) {
        if let (Some(lds), Space::Lds) = (&mut self.lds, access.space) {
            let addresses = lanes_of(access.lanes).filter_map(|lane| access.addresses.get(lane));
            lds.dwords.extend(
                addresses.flat_map(|at| at / 4..(at + u64::from(access.bytes)).div_ceil(4)),
            );
            lds.ways = lds.ways.max(
                banks::cycles(self.context.machine.processor, access).worst.map_or(1, |it| it.ways),
            );
        }
        let lane = if access.addresses.len() == 1 { 0 } else { self.effect.lane };
        if access.lanes >> lane & 1 == 0 {
            return;
        }
        if let Space::Global(region) = access.space
            && let RegionKind::Buffer(index) = region.kind
        {
            let notation = Notation::As(self.context.buffers[index].element);
            let is_whole = access.bytes >= 4;
            self.typed = access.register.filter(|_| is_whole).map(|it| (it, notation));
        }
        let area = Area::of(access);
        self.effect.touches.push(Touch { kind: access.kind, area, offset: access.offset(lane) });
    }

    fn after(&mut self, wave: &Wave, _: usize, instruction: &Instruction) {
        self.effect.writes = self.readings(wave, instruction, true);
        let Some((data, notation)) = self.typed else { return };
        let Effect { reads, writes, .. } = &mut self.effect;
        // A load's address may be in the register that it overwrites.
        let readings = if writes.is_empty() { reads } else { writes };
        for reading in readings.iter_mut().filter(|it| it.register.overlaps(data)) {
            reading.notation = notation;
        }
    }
}
