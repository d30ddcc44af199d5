//! Copies of all the memory that a launch can reach, from before it and after.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use super::held::{Held, Placed};
use super::wire::words;
use crate::captured::{Captured, MOST_CAPTURED_BYTES, Memory, Noticed};
use dispatch::Pointer;
use emulator::Packet;

/// A walk from the arguments and the variables along every address.
struct Walk {
    allocations: Vec<Range<u64>>,
    /// Each piece of memory that has been reached, with its symbol if it is a variable.
    reached: Vec<(Range<u64>, Option<String>)>,
    pointers: Vec<Pointer>,
}

/// Runs the held launch between two copies of its memory.
pub fn record(held: &mut Held, placed: &Placed, launch: Noticed) -> io::Result<Captured> {
    let Placed { code, kernel } = placed;
    held.drain()?;
    let packet = Packet::parse(&held.packet, 0, 0, 0);
    let explicit = || kernel.args().iter().enumerate().filter(|(_, it)| !it.is_hidden());
    let own_bytes = match kernel.args() {
        [] => kernel.kernarg_bytes(),
        _ => explicit().map(|(_, it)| it.bytes().end).max().unwrap_or(0),
    };
    let mut kernarg = held.read(packet.kernarg..packet.kernarg.saturating_add(own_bytes.into()))?;
    let variables = code.variables().map(|it| (code.addresses_of(it), Some(it.name.clone())));
    let mut walk =
        Walk { allocations: held.allocations()?, reached: Vec::new(), pointers: Vec::new() };
    walk.follow(None, &mut kernarg);
    walk.reached.extend(variables);
    let mut memory = Vec::new();
    while let Some((addresses, variable)) = walk.reached.get(memory.len()).cloned() {
        walk.check_size()?;
        let mut before = held.read(addresses)?;
        walk.follow(Some(memory.len()), &mut before);
        memory.push(Memory { variable, before, after: None });
    }
    walk.check_size()?;

    let mut caveats = Vec::new();
    for (index, argument) in explicit().filter(|(_, it)| it.is_buffer()) {
        let value = kernarg.get_mut(argument.offset as usize..argument.bytes().end as usize);
        if let Some(value) = value.filter(|bytes| bytes.iter().any(|&byte| byte != 0)) {
            value.fill(0);
            caveats
                .push(format!("`{}` points at no allocation, and is null", argument.label(index)));
        }
    }
    if (0..3).any(|axis| !packet.grid[axis].is_multiple_of(packet.workgroup[axis])) {
        caveats
            .push("its last workgroups were cut short, and a launch file runs them whole".into());
    }
    held.run()?;
    for (index, memory) in memory.iter_mut().enumerate() {
        let mut after = held.read(walk.reached[index].0.clone())?;
        if walk.zero_kept_pointers(index, &mut after) {
            memory.after = (after != memory.before).then_some(after);
        } else {
            caveats.push(
                "it stores addresses, and nothing is expected of the buffer that takes them".into(),
            );
        }
    }
    caveats.dedup();
    Ok(Captured {
        launch,
        object: code.object.clone(),
        kernel: kernel.name.clone(),
        kernarg,
        memory,
        pointers: walk.pointers,
        triton_cache: triton_cache(held)?,
        caveats,
    })
}

impl Walk {
    /// The allocation that an address lies in, or is the end of.
    fn allocation_at(&self, address: u64) -> Option<&Range<u64>> {
        // Nearly all data fails the first test.
        if address < self.allocations.first()?.start || address > self.allocations.last()?.end {
            return None;
        }
        let place = self.allocations.partition_point(|it| it.start <= address);
        self.allocations.get(place - 1).filter(|it| address <= it.end)
    }

    /// Notes each address in some bytes, and zeroes it there.
    fn follow(&mut self, holder: Option<usize>, bytes: &mut [u8]) {
        for (offset, word) in (0..).step_by(8).zip(bytes.as_chunks_mut().0) {
            let address = u64::from_le_bytes(*word);
            let Some(allocation) = self.allocation_at(address).cloned() else { continue };
            let buffer = self.reached.iter().take_while(|it| it.0 != allocation).count();
            self.pointers.push(Pointer {
                holder,
                offset,
                buffer,
                skipped_bytes: address - allocation.start,
            });
            self.reached.extend((buffer == self.reached.len()).then_some((allocation, None)));
            *word = [0; 8];
        }
    }

    /// Zeroes the pointers that a piece of memory still holds, and says whether it has no others.
    fn zero_kept_pointers(&self, holder: usize, bytes: &mut [u8]) -> bool {
        let addresses: Vec<u64> = self.reached.iter().map(|it| it.0.start).collect();
        for (offset, value) in Pointer::held_by(Some(holder), &self.pointers, &addresses) {
            if let Some(word) = bytes.get_mut(offset..offset + 8).filter(|word| **word == value) {
                word.fill(0);
            }
        }
        words(bytes).all(|word| self.allocation_at(word).is_none())
    }

    fn check_size(&self) -> io::Result<()> {
        /// Beyond these, a launch file would be too large to read.
        const MOST_ALLOCATIONS: usize = 2048;
        const MOST_POINTERS: usize = 1 << 15;
        let bytes: u64 = self.reached.iter().map(|it| it.0.end - it.0.start).sum();
        let excess = if bytes > MOST_CAPTURED_BYTES {
            format!(
                "{} MiB, and the limit is {}",
                bytes.div_ceil(1 << 20),
                MOST_CAPTURED_BYTES >> 20
            )
        } else if self.reached.len() > MOST_ALLOCATIONS || self.pointers.len() > MOST_POINTERS {
            format!("over {MOST_ALLOCATIONS} allocations or {MOST_POINTERS} pointers")
        } else {
            return Ok(());
        };
        Err(io::Error::other(format!("it reaches {excess}")))
    }
}

/// By Triton's own rule, with the environment that the program has made for itself.
fn triton_cache(held: &Held) -> io::Result<PathBuf> {
    if let Some(folder) = held.environment("TRITON_CACHE_DIR")? {
        return Ok(folder.into());
    }
    let home = held.environment("TRITON_HOME")?.or(held.environment("HOME")?);
    Ok(PathBuf::from(home.unwrap_or_default()).join(".triton/cache"))
}
