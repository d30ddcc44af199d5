//! Finds the code objects inside other files: clang's offload bundles, compressed or not, and host
//! executables, libraries and archives.
//!
//! Objects are handed over one at a time, so a library of gigabytes costs the memory of its file
//! and of one bundle.

use memchr::memmem;
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, elf};

use super::ObjectError;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// The start of a 64-bit, little-endian ELF file for the HSA runtime.
const HSA_ELF: &[u8] = b"\x7fELF\x02\x01\x01\x40";
/// Archives, the packages of clang's new offload driver, and Windows programs.
const OTHER_HOSTS: [&[u8]; 3] = [b"!<arch>\n", b"\x10\xff\x10\xad", b"MZ\x90\0"];
const BUNDLE_LIMIT_BYTES: u64 = 1 << 30;
const ENTRY_LIMIT: u64 = 1 << 16;
const LE: LittleEndian = LittleEndian;

/// Takes each code object. It returns whether to go on.
pub type Visitor<'a> = &'a mut dyn FnMut(&[u8]) -> bool;

/// Whether a file that starts with these bytes is a code object or may hold some.
pub fn is_binary(start: &[u8]) -> bool {
    let magics = [&elf::ELFMAG[..], BUNDLE].into_iter().chain(OTHER_HOSTS);
    is_compressed(start) || magics.into_iter().any(|magic| start.starts_with(magic))
}

/// Calls `visit` with each code object of a file, which may be one itself.
pub fn for_each_object(bytes: &[u8], visit: Visitor) -> Result<(), ObjectError> {
    if bytes.starts_with(BUNDLE) || is_compressed(bytes) {
        return bundles(bytes, visit);
    }
    if is_gpu_elf(bytes) {
        visit(bytes);
        return Ok(());
    }
    if bytes.starts_with(&elf::ELFMAG) {
        let host = ElfFile64::<LittleEndian>::parse(bytes).map_err(ObjectError::damaged)?;
        if let Some((_, section)) = host.elf_section_table().section_by_name(LE, b".hip_fatbin") {
            return bundles(section.data(LE, bytes).map_err(ObjectError::damaged)?, visit);
        }
    }
    search(bytes, visit);
    Ok(())
}

fn is_gpu_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(18..20) == Some(&elf::EM_AMDGPU.0.to_le_bytes())
}

/// The magic alone could start a text, so the high byte of the version must be zero too.
fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(COMPRESSED) && bytes.get(5).is_none_or(|&byte| byte == 0)
}

/// Reads bundles that follow one another, with padding between, as a linker leaves them.
fn bundles(mut bytes: &[u8], visit: Visitor) -> Result<(), ObjectError> {
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        let Some(length) = bundle(bytes, visit)? else { break };
        bytes = &bytes[length..];
        if !bytes
            .iter()
            .find(|&&byte| byte != 0)
            .is_some_and(|it| [BUNDLE[0], COMPRESSED[0]].contains(it))
        {
            break;
        }
    }
    Ok(())
}

/// Reads the bundle that starts `bytes`. Gives its length, unless the visitor has had enough.
fn bundle(bytes: &[u8], visit: Visitor) -> Result<Option<usize>, ObjectError> {
    if is_compressed(bytes) {
        let (contents, length) = decompress(bytes)?;
        return Ok(plain_bundle(&contents, visit)?.map(|_| length));
    }
    plain_bundle(bytes, visit)
}

fn plain_bundle(bytes: &[u8], visit: Visitor) -> Result<Option<usize>, ObjectError> {
    let table = bytes.strip_prefix(BUNDLE).ok_or_else(|| damaged("has no heading"))?;
    let mut table = Reader(table);
    let count = table.number(8)?;
    if count > ENTRY_LIMIT {
        return Err(damaged("claims too many entries"));
    }
    let mut end = 0;
    let mut total = 0;
    for _ in 0..count {
        let offset = table.number(8)?;
        let size = table.number(8)?;
        let id_length = table.number(8)?;
        table.take(id_length)?;
        let mut rest = Reader(bytes);
        rest.take(offset)?;
        let entry = rest.take(size)?;
        end = end.max(bytes.len() - rest.0.len());
        total += entry.len();
        if total > bytes.len() {
            return Err(damaged("has entries that overlap"));
        }
        // The others are the host's empty entry, and bitcode or SPIR-V that is compiled later.
        if is_gpu_elf(entry) && !visit(entry) {
            return Ok(None);
        }
    }
    Ok(Some(end.max(bytes.len() - table.0.len())))
}

/// The contents of a compressed bundle, and its own length.
fn decompress(bytes: &[u8]) -> Result<(Vec<u8>, usize), ObjectError> {
    let mut header = Reader(&bytes[COMPRESSED.len()..]);
    let version = header.number(2)?;
    let method = header.number(2)?;
    let (length, size) = match version {
        1 => (bytes.len() as u64, header.number(4)?),
        2 => (header.number(4)?, header.number(4)?),
        3 => (header.number(8)?, header.number(8)?),
        _ => return Err(damaged(&format!("is compressed in the unknown format {version}"))),
    };
    let _hash = header.take(8)?;
    if size > BUNDLE_LIMIT_BYTES {
        let limit_mib = BUNDLE_LIMIT_BYTES >> 20;
        return Err(ObjectError::TooLarge { what: "the unpacked bundle", limit_mib });
    }
    let whole = Reader(bytes).take(length)?;
    let packed = whole.get(bytes.len() - header.0.len()..).unwrap_or_default();
    let contents = match method {
        0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size as usize).ok(),
        1 => {
            ruzstd::decoding::StreamingDecoder::new_with_max_window_size(packed, BUNDLE_LIMIT_BYTES)
                .ok()
                .and_then(|decoder| base::files::read_at_most(decoder, size).ok())
        }
        _ => return Err(damaged(&format!("is compressed by the unknown method {method}"))),
    };
    let contents = contents.filter(|contents| contents.len() as u64 == size);
    Ok((contents.ok_or_else(|| damaged("does not unpack"))?, whole.len()))
}

/// Looks all through a host file, for programs that embed code objects by their own means. What
/// merely looks like the start of one is passed over.
fn search(bytes: &[u8], visit: Visitor) {
    let starts = memmem::find_iter(bytes, HSA_ELF).chain(memmem::find_iter(bytes, COMPRESSED));
    let mut starts: Vec<usize> = starts.take(ENTRY_LIMIT as usize).collect();
    starts.sort_unstable();
    let mut done = 0;
    for start in starts {
        let rest = &bytes[start..];
        let length = match elf_length(rest) {
            _ if start < done => continue,
            Some(length) => visit(&rest[..length]).then_some(length),
            None if is_compressed(rest) => bundle(rest, visit).unwrap_or(Some(0)),
            None => continue,
        };
        let Some(length) = length else { return };
        done = start + length;
    }
}

/// The length of the GPU ELF file that starts `bytes`. Linkers put the section headers last.
fn elf_length(bytes: &[u8]) -> Option<usize> {
    let header =
        elf::FileHeader64::<LittleEndian>::parse(bytes).ok().filter(|_| is_gpu_elf(bytes))?;
    let sections = header.section_headers(LE, bytes).ok()?;
    let ends = sections
        .iter()
        .filter_map(|it| it.file_range(LE))
        .map(|(at, size)| at.saturating_add(size));
    let end = ends.fold(header.e_shoff(LE).checked_add(size_of_val(sections) as u64)?, u64::max);
    usize::try_from(end).ok().filter(|&end| 0 < end && end <= bytes.len())
}

fn damaged(what: &str) -> ObjectError {
    ObjectError::Damaged(format!("the offload bundle {what}"))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: u64) -> Result<&'a [u8], ObjectError> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| damaged("runs past the end of the file"))
    }

    fn number(&mut self, length: u64) -> Result<u64, ObjectError> {
        Ok(self.take(length)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
