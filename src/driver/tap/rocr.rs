//! ROCr's tables of functions: where ours go in, and the originals that we call.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;

pub type Status = u32;
pub type Pointer = *mut c_void;
pub type Writer = unsafe extern "C" fn(packets: *const [u8; 64], count: u64);
pub type Handler = unsafe extern "C" fn(*const [u8; 64], u64, u64, Pointer, Writer);

/// The start of `HsaApiTable`.
#[repr(C)]
pub struct ApiTable {
    version: [u32; 4],
    core: *mut Table,
    extension: *mut Table,
}

/// A version, and then the addresses of functions.
#[repr(C)]
struct Table {
    major: u32,
    bytes: u32,
    _step: [u32; 2],
    functions: [usize; 0],
}

/// The newest layout of a table that we know. Since it, functions are only added at the end.
const NEWEST_MAJOR: u32 = 2;
/// From this place in the extension table on, ROCm 5.6 moved the functions two further.
const MOVED_FROM: usize = 16;

/// Declares the functions by their places in the tables of ROCm 5.2.
macro_rules! functions {
    ($($name:ident = $table:ident[$index:literal] ($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions as they were before ours took their places.
        #[allow(dead_code)]
        pub struct Rocr {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        /// Where the address of each is.
        #[allow(dead_code)]
        pub struct Slots {
            $(pub $name: Slot<unsafe extern "C" fn($($parameter),*) $(-> $result)?>,)*
        }

        #[allow(clippy::missing_transmute_annotations)]
        fn read(core: impl Fn(usize) -> *mut usize, extension: impl Fn(usize) -> *mut usize) -> (Rocr, Slots) {
            let tables = Tables { core, extension };
            let slots = Slots { $($name: Slot((tables.$table)($index).cast()),)* };
            // SAFETY: each slot holds the address of a function with the signature that it is given.
            (unsafe { Rocr { $($name: transmute(*slots.$name.0.cast::<usize>()),)* } }, slots)
        }
    };
}

struct Tables<C, E> {
    core: C,
    extension: E,
}

functions! {
    queue_create = core[7] (u64, u32, u32, Pointer, Pointer, u32, u32, *mut Pointer) -> Status;
    memory_copy = core[35] (u64, u64, usize) -> Status;
    signal_create = core[37] (i64, u32, Pointer, *mut u64) -> Status;
    signal_destroy = core[38] (u64) -> Status;
    signal_store = core[42] (u64, i64);
    signal_wait = core[44] (u64, c_int, i64, u64, c_int) -> i64;
    executable_freeze = core[86] (u64, Pointer) -> Status;
    extension_table = core[98] (u16, u16, usize, Pointer) -> Status;
    reader_create = core[116] (*const u8, usize, *mut u64) -> Status;
    executable_create = core[118] (c_int, c_int, Pointer, *mut u64) -> Status;
    load_code_object = core[120] (u64, u64, u64, Pointer, *mut u64) -> Status;
    pool_allocate = extension[13] (u64, usize, u32, *mut u64) -> Status;
    pool_free = extension[14] (u64) -> Status;
    memory_unlock = extension[21] (u64) -> Status;
    intercept_create = extension[35] (u64, u32, u32, Pointer, Pointer, u32, u32, *mut Pointer) -> Status;
    intercept_register = extension[36] (Pointer, Handler, Pointer) -> Status;
    memory_lock = extension[40] (u64, usize, Pointer, c_int, u64, u32, *mut u64) -> Status;
    map_reserved = extension[57] (u64, usize, usize, u64, u64) -> Status;
    unmap_reserved = extension[58] (u64, usize) -> Status;
}

/// A place in a table, for a function of type `F`.
pub struct Slot<F>(*mut F);

impl<F> Slot<F> {
    /// Has ROCr's callers call `ours`.
    pub fn set(&self, ours: F) {
        // SAFETY: the place lives as long as ROCr, and no other thread uses it yet.
        unsafe { self.0.write(ours) };
    }
}

unsafe extern "C" {
    fn dladdr(address: usize, info: *mut [*const c_char; 4]) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
}

static ROCR: OnceLock<Rocr> = OnceLock::new();

/// The original functions. Ours are in the tables only once these are known.
pub fn rocr() -> &'static Rocr {
    ROCR.get().unwrap_or_else(|| std::process::abort())
}

/// Stands for a function that an older ROCr lacks, and so is never called.
extern "C" fn absent() {}

/// Keeps the original functions, and gives their places.
///
/// # Safety
/// `table` must be ROCr's own.
pub unsafe fn take_over(table: &ApiTable) -> Result<Slots, String> {
    let slot = |table: *mut Table, index: usize| {
        // SAFETY: a table starts with its version, which says how large it is.
        let bytes = unsafe { (*table).bytes } as usize;
        match size_of::<Table>() + 8 * index < bytes {
            true => table.wrapping_add(1).cast::<usize>().wrapping_add(index),
            false => Box::into_raw(Box::new(absent as *const () as usize)),
        }
    };
    // SAFETY: both tables live as long as ROCr.
    let major = unsafe { (*table.core).major.max((*table.extension).major) };
    if major > NEWEST_MAJOR {
        return Err(format!(
            "its tables have version {major}, and the newest known is {NEWEST_MAJOR}"
        ));
    }
    // SAFETY: the table's first function lies in ROCr's own file.
    let is_moved = unsafe { exports(*slot(table.core, 0), c"hsa_amd_memory_copy_engine_status") };
    let moved = |index| if is_moved && index >= MOVED_FROM { index + 2 } else { index };
    let (mut originals, slots) =
        read(|index| slot(table.core, index), |index| slot(table.extension, moved(index)));
    // A library that stands in front of ROCr, as the virtual GPU's does, must see our files too.
    // SAFETY: the name ends in a zero, and a function of that name has that signature.
    unsafe {
        let foremost =
            dlsym(std::ptr::null_mut(), c"hsa_code_object_reader_create_from_memory".as_ptr());
        originals.reader_create =
            transmute::<Pointer, Option<_>>(foremost).unwrap_or(originals.reader_create);
    }
    // After a shutdown ROCr may start again, with the same functions.
    ROCR.get_or_init(|| originals);
    Ok(slots)
}

/// Whether the library that holds `function` has a symbol.
unsafe fn exports(function: usize, symbol: &CStr) -> bool {
    const LAZY_IF_LOADED: c_int = 1 | 4;
    let mut info = [std::ptr::null(); 4];
    // SAFETY: `Dl_info` is four pointers, of which the first is the library's path.
    unsafe {
        let library =
            (dladdr(function, &raw mut info) != 0).then(|| dlopen(info[0], LAZY_IF_LOADED));
        library.is_some_and(|it| !it.is_null() && !dlsym(it, symbol.as_ptr()).is_null())
    }
}

/// Turns a status into a result.
pub fn checked(status: Status) -> Result<(), Status> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// What the loader knows of a loaded code object.
#[derive(Clone, Copy)]
pub enum Attribute {
    FileAddress = 5,
    FileBytes = 6,
    /// Where the file's address 0 lies.
    LoadDelta = 8,
}

/// Asks ROCr's loader extension.
pub fn attribute(loaded: u64, attribute: Attribute) -> Result<u64, Status> {
    const LOADER_EXTENSION: u16 = 0x201;
    const GENERIC_ERROR: Status = 0x1000;
    let mut table: [Option<unsafe extern "C" fn(u64, c_int, *mut u64) -> Status>; 5] = [None; 5];
    let mut value = 0;
    // SAFETY: ROCr fills as much of the table as it is told, and its fifth function is `get_info`.
    unsafe {
        checked((rocr().extension_table)(
            LOADER_EXTENSION,
            1,
            size_of_val(&table),
            (&raw mut table).cast(),
        ))?;
        checked(table[4].ok_or(GENERIC_ERROR)?(loaded, attribute as c_int, &raw mut value))?;
    }
    Ok(value)
}
