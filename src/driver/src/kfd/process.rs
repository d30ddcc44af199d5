//! What the driver keeps for one process, and what all processes share.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};

use rustix::process::Pid;

use super::bell::Bell;
use super::events::Events;
use super::loader::{Decoder, Loader};
use super::space::{Space, Unmapped};
use crate::findings::DRIVER_LACKS;
use crate::linux::lock::lock;
use crate::record::Record;
use crate::settings::Settings;
use base::Cancel;
use code_object::Program;
use diagnostic::{Diagnostic, Origin};

/// What lasts for the whole run.
pub struct Shared {
    pub settings: Settings,
    pub decoder: Mutex<Decoder>,
    pub record: Mutex<Record>,
}

/// One process's view of the GPU. No other process sees any of it.
pub struct Process {
    pub shared: Arc<Shared>,
    pub space: Space,
    pub events: Events,
    pub loader: Mutex<Loader>,
    pub bell: Bell,
    /// Set when the process ends.
    pub ended: Cancel,
    /// Set by a fault, after which the real driver runs none of the process's queues either.
    pub faulted: Cancel,
}

/// How far a queue got with its next packet.
pub enum Step {
    Done,
    /// There is none, or it waits for something.
    Blocked,
}

/// Why a queue cannot go on, in the terms in which the driver tells the runtime.
#[derive(Clone, Copy, Debug)]
pub enum Halt {
    /// The queue itself, and not a kernel, met a bad address. No finding says so yet.
    Unmapped(u64),
    MemoryFault(u64),
    /// An address that is beyond all memory.
    ApertureViolation,
    Trap,
    IllegalInstruction,
    BadPacket,
    Hang,
    /// There is nobody left to tell.
    Ended,
}

impl From<Unmapped> for Halt {
    fn from(Unmapped(address): Unmapped) -> Self {
        Self::Unmapped(address)
    }
}

impl Shared {
    pub fn new(settings: Settings, own_code: Vec<Arc<Program>>) -> Self {
        Self { settings, decoder: Decoder::knowing(own_code).into(), record: Mutex::default() }
    }
}

impl Process {
    /// `memory` is to hold its device memory, and `host` is its own address space.
    pub fn new(shared: Arc<Shared>, pid: Pid, memory: File, host: File) -> io::Result<Self> {
        Ok(Self {
            loader: Mutex::new(Loader::new(pid)),
            shared,
            space: Space::new(memory, host)?,
            events: Events::default(),
            bell: Bell::default(),
            ended: Cancel::default(),
            faulted: Cancel::default(),
        })
    }

    /// Records a finding that is about none of the program's code.
    pub fn note(&self, finding: Diagnostic) {
        lock(&self.shared.record).note(finding);
    }

    /// Records that `what` was asked of a queue, which cannot do it.
    pub fn refuse(&self, what: String) -> Halt {
        let message = format!("the virtual GPU cannot run {what}");
        self.note(Diagnostic::blocked(&DRIVER_LACKS, Origin::Emulator, message));
        Halt::BadPacket
    }
}
