//! Buffer descriptors through which nothing can be loaded or stored.

use crate::occurrences::{Detail, Moment, Occurrences, causes};
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::instructions::{Descriptor, Flaw};
use emulator::state::{Slot, Wave};
use isa::{Feature, Register};

pub const BAD_BUFFER_DESCRIPTOR: Code = Code {
    name: "bad-buffer-descriptor",
    summary: "A buffer descriptor's last word makes hardware drop every access.",
    explanation: "Even an instruction without a format needs a data format other than 0 there, which \
        marks a buffer as unbound: loads give zero and stores are dropped. The guides say so from \
        RDNA 3 on. For earlier targets they say it only of a descriptor that is all zeros, so there \
        it is a warning and the emulator lets the access through. On RDNA, bits 29:28 also choose the \
        range check, and 0 holds each offset to the stride, so gfx9's word does not carry over.",
};

/// A descriptor with its flaw and its last word.
pub struct BadDescriptor {
    registers: Register,
    flaw: Flaw,
    word: u32,
}

impl Detail for BadDescriptor {
    type Key = ();

    fn key(&self) {}
}

/// Looks at the descriptor of a buffer instruction that is about to run.
pub fn check(
    context: &Context,
    now: Moment,
    wave: &Wave,
    registers: Register,
    seen: &mut Occurrences<BadDescriptor>,
) {
    let Ok(slot) = Slot::of(registers) else { return };
    let descriptor = Descriptor::read(wave, slot, context.machine.processor);
    if let Some(flaw) = descriptor.flaw().filter(|_| wave.exec() != 0) {
        seen.add(now, BadDescriptor { registers, flaw, word: wave.sgpr(slot.plus(3)) });
    }
}

/// One finding for each wrong word.
pub fn findings(context: &Context, seen: &Occurrences<BadDescriptor>) -> Vec<Diagnostic> {
    let processor = context.machine.processor;
    let usual = format!("{:#010x}", processor.raw_buffer_word());
    let findings = causes(seen.iter(), |it| [it.detail.word]).into_iter().map(|cause| {
        let BadDescriptor { registers, flaw, word } = cause.first().detail;
        let (severity, why) = match flaw {
            Flaw::Unbound if !processor.has(Feature::CompactBufferFormats) => {
                (Severity::Warning, "its data format is 0, so hardware may drop the access")
            }
            Flaw::Unbound => (Severity::Error, "its data format is 0, so the access is dropped"),
            Flaw::NoStride => {
                (Severity::Error, "it holds offsets to a stride of 0, so the access is dropped")
            }
        };
        let message = format!("the descriptor in {registers} ends in {word:#x}: {why}");
        let finding = cause.finding(context, (severity, &BAD_BUFFER_DESCRIPTOR), &message, &[]);
        finding
            .with_help(format!("for plain bytes on this target, make {} {usual}", registers.nth(3)))
    });
    findings.collect()
}
