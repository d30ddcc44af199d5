//! Where the bytes of a buffer come from.

/// Something that gives bytes when they are asked for.
pub trait Source: Send + Sync {
    /// Fills `into` with the bytes from `offset` on. They are the same each time.
    fn read(&self, offset: u64, into: &mut [u8]);

    /// Why some bytes that it gave mean nothing, if it has come upon any such.
    fn failure(&self) -> Option<String> {
        None
    }
}

impl Source for Vec<u8> {
    fn read(&self, offset: u64, into: &mut [u8]) {
        into.copy_from_slice(&self[offset as usize..][..into.len()]);
    }
}

impl<F: Fn(u64, &mut [u8]) + Send + Sync> Source for F {
    fn read(&self, offset: u64, into: &mut [u8]) {
        self(offset, into);
    }
}
