//! A read of the kernarg segment.

use code_object::Kernel;
use isa::Register;
use std::ops::Range;

/// A read of the kernarg segment.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub index: usize,
    /// The offset that the code works out.
    pub asked: i32,
    /// The offset that the hardware reads.
    pub offset: i32,
    pub size: u32,
    pub destination: Option<Register>,
    /// Whether it reads these bytes on every path.
    pub certain: bool,
    /// Whether on some path its base is not known to point into the segment.
    pub may_be_elsewhere: bool,
}

impl Access {
    /// Whether it is best taken to read other memory, as when one mode of a kernel swaps the
    /// kernarg pointer for that of a longer table.
    pub fn is_elsewhere(&self, kernel: &Kernel) -> bool {
        self.may_be_elsewhere && self.bytes().is_some_and(|it| it.end > kernel.kernarg_bytes())
    }

    /// The bytes that it reads, unless they start before the segment.
    pub fn bytes(&self) -> Option<Range<u32>> {
        let start = u32::try_from(self.offset).ok()?;
        Some(start..start + self.size)
    }
}
