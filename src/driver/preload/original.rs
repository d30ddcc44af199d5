//! Finds the functions that ours stand in front of.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Loaded {
    address: usize,
    path: *const c_char,
}

type Visit = unsafe extern "C" fn(*const Loaded, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dl_iterate_phdr(visit: Visit, search: *mut c_void) -> c_int;
}

const RTLD_NEXT: *mut c_void = -1_isize as *mut c_void;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

/// The next definition of `name`. `library` is part of the file name of the one that has it.
pub fn find(library: &str, name: &CStr) -> *mut c_void {
    // SAFETY: the name ends in a zero.
    let next = unsafe { dlsym(RTLD_NEXT, name.as_ptr()) };
    if !next.is_null() {
        return next;
    }
    // What Python and `dlopen` load is out of `RTLD_NEXT`'s sight.
    let mut search = Search { library, path: null_mut() };
    // SAFETY: `visit` gets the type that it expects, and the path is the loader's own string.
    unsafe {
        if dl_iterate_phdr(visit, (&raw mut search).cast()) == 0 {
            return null_mut();
        }
        let handle = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if handle.is_null() { handle } else { dlsym(handle, name.as_ptr()) }
    }
}

struct Search<'a> {
    library: &'a str,
    path: *const c_char,
}

unsafe extern "C" fn visit(loaded: *const Loaded, _: usize, search: *mut c_void) -> c_int {
    // SAFETY: the loader passes a live entry, and the search that `find` gave it.
    unsafe {
        let search = &mut *search.cast::<Search>();
        search.path = (*loaded).path;
        let path = CStr::from_ptr(search.path).to_string_lossy();
        path.rsplit('/').next().is_some_and(|name| name.contains(search.library)).into()
    }
}

/// Exports functions of `$library`. In each body, `$original` is the function that it replaces.
macro_rules! replace {
    ($library:literal, $original:ident; $(
        $(#[$doc:meta])*
        fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            use std::ffi::{CStr, c_void};
            use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            const NAME: &[u8] = concat!(stringify!($name), "\0").as_bytes();
            static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            // SAFETY: the caller keeps to the contract of the function that this one replaces,
            // which has the same signature.
            unsafe {
                let $original = |$($parameter: $type),*| {
                    if FOUND.load(Relaxed).is_null() {
                        let name = CStr::from_bytes_with_nul_unchecked(NAME);
                        FOUND.store($crate::original::find($library, name), Relaxed);
                    }
                    match std::mem::transmute::<*mut c_void, Option<Function>>(FOUND.load(Relaxed)) {
                        Some(function) => function($($parameter),*),
                        None => $crate::original::Failure::missing(),
                    }
                };
                $body
            }
        }
    )*};
}
pub(crate) use replace;

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
}

/// Sets `errno`, and gives what a failed system call returns.
pub fn fail(errno: c_int) -> c_int {
    // SAFETY: each thread has its own, for as long as it lives.
    unsafe { *__errno_location() = errno };
    -1
}

/// What a function returns to a program that found ours by probing, when there is no other.
pub trait Failure {
    fn missing() -> Self;
}

impl Failure for c_int {
    fn missing() -> Self {
        const ENOSYS: c_int = 38;
        fail(ENOSYS)
    }
}

impl Failure for i64 {
    fn missing() -> Self {
        c_int::missing().into()
    }
}

impl Failure for *mut c_void {
    fn missing() -> Self {
        c_int::missing();
        null_mut()
    }
}

impl Failure for () {
    fn missing() {}
}
