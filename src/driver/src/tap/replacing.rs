//! Running our kernel on the arguments that were meant for the program's.

use std::io;
use std::ops::Range;

use super::held::{Held, Placed};
use code_object::{Argument, Kernel};
use emulator::Packet;

/// Why `ours` cannot take the kernarg segment that the runtime fills for `theirs`.
pub fn misfit(ours: &Kernel, theirs: &Kernel) -> Option<String> {
    let [our_target, their_target] = [ours, theirs].map(|it| it.descriptor.processor().name);
    if our_target != their_target {
        return Some(format!("it is for {our_target}, and the program's is for {their_target}"));
    }
    let [takes, gets] = [ours, theirs].map(Kernel::kernarg_bytes);
    if takes > gets {
        return Some(format!("it takes {takes} bytes of arguments, and the program's {gets}"));
    }
    // Ours may declare the fields of a struct one by one.
    let is_given = |our: &Argument| {
        theirs.args().iter().any(|their| match our.is_hidden() {
            true => (their.offset, &their.value_kind) == (our.offset, &our.value_kind),
            false if their.size > 8 => {
                their.offset <= our.offset && our.bytes().end <= their.bytes().end
            }
            false => their.bytes() == our.bytes() && !their.is_hidden(),
        })
    };
    let mut declared =
        ours.args().iter().enumerate().filter(|(_, it)| it.value_kind != "hidden_none");
    let (index, argument) = declared.find(|(_, it)| !theirs.args().is_empty() && !is_given(it))?;
    let name = argument.label(index);
    Some(format!("the program's has nothing like `{name}` at offset {}", argument.offset))
}

/// Points the held packet at `ours`, with its own fixed LDS and scratch.
pub fn redirect(held: &mut Held, ours: &Placed, theirs: &Placed) {
    let asked = Packet::parse(&held.packet, 0, 0, 0);
    let swapped = |total: u32, fixed: fn(&Kernel) -> u32| {
        total.saturating_sub(fixed(&theirs.kernel)).saturating_add(fixed(&ours.kernel))
    };
    let packet = Packet {
        descriptor: ours.code.base.wrapping_add(ours.kernel.descriptor_address),
        lds_bytes: swapped(asked.lds_bytes, Kernel::lds_bytes),
        scratch_bytes: swapped(asked.scratch_bytes, Kernel::scratch_bytes),
        ..asked
    };
    held.packet[Packet::KERNEL_FIELDS].copy_from_slice(&packet.to_bytes()[Packet::KERNEL_FIELDS]);
}

/// A device variable that both code objects have.
pub struct Twin {
    ours: Range<u64>,
    theirs: Range<u64>,
    /// What ours held when the kernel started.
    given: Vec<u8>,
}

/// Gives our variables the values of the program's. One that the program has never changed keeps
/// its own, which may have been edited.
pub fn copy_in(held: &mut Held, ours: &Placed, theirs: &Placed) -> io::Result<Vec<Twin>> {
    let twin_of = |our: &code_object::Symbol| {
        theirs.code.variables().find(|their| (&their.name, their.size) == (&our.name, our.size))
    };
    let pairs: Vec<_> =
        ours.code.variables().filter_map(|our| Some((our, twin_of(our)?))).collect();
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    held.drain()?;
    let [our_image, their_image] =
        [ours, theirs].map(|it| it.code.object.image(it.code.base).map_err(io::Error::other));
    let [our_image, their_image] = [our_image?, their_image?];
    let mut twins = Vec::new();
    for (our, their) in pairs {
        let initial = |image: &[u8], address: u64| {
            image
                .get(address as usize..)
                .and_then(|it| it.get(..our.size as usize))
                .map(<[u8]>::to_vec)
        };
        let [ours, theirs] = [ours.code.addresses_of(our), theirs.code.addresses_of(their)];
        let value = held.read(theirs.clone())?;
        let is_untouched = initial(&their_image, their.address).as_ref() == Some(&value);
        let given = initial(&our_image, our.address).filter(|_| is_untouched).unwrap_or(value);
        if held.read(ours.clone())? != given {
            held.write(ours.start, given.clone())?;
        }
        twins.push(Twin { ours, theirs, given });
    }
    Ok(twins)
}

/// Runs the kernel if it may change variables, and hands the program those that it changed.
pub fn copy_out(held: &mut Held, twins: Vec<Twin>) -> io::Result<()> {
    for Twin { ours, theirs, given } in twins {
        held.run()?;
        let value = held.read(ours)?;
        if value != given {
            held.write(theirs.start, value)?;
        }
    }
    Ok(())
}
