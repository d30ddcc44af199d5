//! A buffer on the device, between two guards that show a store out of its bounds.

use std::sync::Arc;

use super::protocol::{Bytes, Failure, Fetched, GUARD_BYTES};
use super::runtime::{Memory, Module, Runtime};
use dispatch::{Data, Variable};

/// A NaN in every float type wider than a byte, so that reading a guard spoils the result too.
const GUARD_PATTERN: [u8; 4] = [0xfb, 0x7f, 0xfd, 0x7f];

/// One buffer of the staged launch.
pub struct Guarded {
    memory: Memory,
    /// The size of each guard. A device variable lies in its module, and has none.
    margin: usize,
    /// What it held before the first step, and at the last fetch.
    before: Arc<Vec<u8>>,
    latest: Arc<Vec<u8>>,
    poisoned: bool,
}

fn guard() -> Vec<u8> {
    GUARD_PATTERN.repeat(GUARD_BYTES / GUARD_PATTERN.len())
}

impl Guarded {
    pub fn upload(runtime: Runtime, before: Arc<Vec<u8>>, poisoned: bool) -> Result<Self, Failure> {
        let memory = runtime.allocate(before.len() + 2 * GUARD_BYTES)?;
        memory.write(0, &guard())?;
        memory.write(GUARD_BYTES, &before)?;
        memory.write(GUARD_BYTES + before.len(), &guard())?;
        Ok(Self { memory, margin: GUARD_BYTES, latest: before.clone(), before, poisoned })
    }

    pub fn address(&self) -> u64 {
        self.memory.address() + self.margin as u64
    }

    /// Gives it addresses to hold from the start, each with its offset.
    pub fn put_pointers(&mut self, pointers: Vec<(usize, [u8; 8])>) -> Result<(), Failure> {
        if pointers.is_empty() {
            return Ok(());
        }
        self.before = Data::from(self.before.clone()).patched(pointers).whole();
        self.memory.write(self.margin, &self.before)
    }

    /// Makes it the variable of a module, unless it is that already.
    pub fn move_to(&mut self, variable: &Variable, module: &Module) -> Result<(), Failure> {
        if self.margin == 0 {
            return Ok(());
        }
        self.memory = module.variable(&variable.symbol)?;
        self.margin = 0;
        if self.memory.size() < self.before.len() {
            let symbol = &variable.symbol;
            return Err(Failure::Other(format!(
                "HIP gives `{symbol}` less room than its symbol has"
            )));
        }
        if variable.is_set {
            return self.memory.write(0, &self.before);
        }
        // The loader may have put addresses in it.
        self.before = self.memory.read(0, self.before.len())?.into();
        self.latest = self.before.clone();
        Ok(())
    }

    /// Its contents if they have changed since the last fetch, and the damage to its guards.
    pub fn fetch(&mut self) -> Result<Fetched, Failure> {
        let mut damage = Vec::new();
        for start in [0, self.margin + self.before.len()].into_iter().filter(|_| self.margin > 0) {
            let found = self.memory.read(start, self.margin)?;
            let offsets = (start as i64 - self.margin as i64)..;
            let changed = offsets.zip(found.into_iter().zip(guard())).filter(|(_, (a, b))| a != b);
            let changed: Vec<i64> = changed.map(|(offset, _)| offset).collect();
            damage.extend(changed.first().copied().zip(changed.last().copied()));
        }
        let after = self.memory.read(self.margin, self.before.len())?;
        if after == *self.latest {
            return Ok(Fetched { after: None, damage });
        }
        self.latest = after.into();
        Ok(Fetched { after: Some(Bytes(self.latest.clone())), damage })
    }

    /// A copy on the device of what it started with, if the launch updates it in place.
    pub fn original(&self, runtime: Runtime) -> Result<Option<Memory>, Failure> {
        if self.poisoned || self.latest == self.before {
            return Ok(None);
        }
        let original = runtime.allocate(self.before.len())?;
        original.write(0, &self.before)?;
        Ok(Some(original))
    }

    /// Puts that copy back.
    pub fn restore(&self, original: &Memory) -> Result<(), Failure> {
        self.memory.copy_from(self.margin, original)
    }
}
