//! The code object as the loader lays it out in device memory.

use super::segment::Relocation;
use super::{CodeObject, ObjectError};

const IMAGE_LIMIT_MIB: u64 = 1024;

impl CodeObject {
    /// The memory image for loading at `base`, with the relocations applied. Byte `n` of it is the
    /// object's address `n`. A word that names an undefined symbol is left as it is.
    pub fn image(&self, base: u64) -> Result<Vec<u8>, ObjectError> {
        let ends = self.segments.iter().map(|it| it.address.saturating_add(it.size));
        let size = ends.max().unwrap_or(0);
        let copied: u64 = self.segments.iter().map(|it| it.file_range.len() as u64).sum();
        if size.max(copied) > IMAGE_LIMIT_MIB << 20 {
            let what = "the code object's memory image";
            return Err(ObjectError::TooLarge { what, limit_mib: IMAGE_LIMIT_MIB });
        }
        let mut image = vec![0; size as usize];
        for segment in &self.segments {
            let bytes = self.bytes.get(segment.file_range.clone()).unwrap_or_default();
            store(&mut image, segment.address, bytes)?;
        }
        for relocation in &self.relocations {
            if relocation.symbol.is_some() && relocation.symbol_address.is_none() {
                continue;
            }
            let target = base.wrapping_add(relocation.symbol_address.unwrap_or(0));
            let value = target.wrapping_add_signed(relocation.addend).to_le_bytes();
            let bytes = match relocation.kind {
                Relocation::ABS32_LO | Relocation::ABS32 => &value[..4],
                Relocation::ABS32_HI => &value[4..],
                Relocation::ABS64 | Relocation::RELATIVE64 => &value[..],
                0 => continue,
                kind => {
                    let cause =
                        format!("it has a relocation of type {kind}, which no loader takes");
                    return Err(ObjectError::Damaged(cause));
                }
            };
            store(&mut image, relocation.address, bytes)?;
        }
        Ok(image)
    }
}

fn store(image: &mut [u8], address: u64, bytes: &[u8]) -> Result<(), ObjectError> {
    let place = usize::try_from(address).ok().and_then(|at| image.get_mut(at..));
    let place = place.and_then(|rest| rest.get_mut(..bytes.len()));
    let outside = || ObjectError::damaged("a relocation lies outside the image");
    place.ok_or_else(outside)?.copy_from_slice(bytes);
    Ok(())
}
