//! AMD's code object manager, through which the HIP runtime reads a code object's metadata.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use libloading::Library;

/// Each of comgr's handles is a struct of one 64-bit integer, which is passed as that integer.
type Handle = u64;

const EXECUTABLE: u32 = 8;

pub struct Comgr(Library);

/// Calls a function that must succeed. Each argument is written with its type.
macro_rules! call {
    ($comgr:expr, $name:literal, $($argument:expr => $type:ty),*) => {{
        // SAFETY: the types are those of `amd_comgr.h`, and every pointer is to a live local.
        let status = unsafe {
            $comgr.0.get::<unsafe extern "C" fn($($type),*) -> u32>($name).unwrap()($($argument),*)
        };
        assert_eq!(status, 0, $name);
    }};
}

impl Comgr {
    pub fn load() -> Self {
        // SAFETY: this runs the initialisers of a library that the distribution installed.
        Self(unsafe { Library::new("libamd_comgr.so") }.unwrap())
    }

    /// The `.symbol` of each kernel in an object's metadata.
    pub fn kernel_symbols(&self, object: &[u8]) -> Vec<String> {
        let mut data = 0;
        let mut root = 0;
        let mut count = 0;
        call!(self, "amd_comgr_create_data", EXECUTABLE => u32, &mut data => *mut Handle);
        call!(self, "amd_comgr_set_data", data => Handle, object.len() => usize, object.as_ptr() => *const u8);
        call!(self, "amd_comgr_get_data_metadata", data => Handle, &mut root => *mut Handle);
        let kernels = self.lookup(root, c"amdhsa.kernels");
        call!(self, "amd_comgr_get_metadata_list_size", kernels => Handle, &mut count => *mut usize);
        let symbol = |index| {
            let mut kernel = 0;
            call!(self, "amd_comgr_index_list_metadata", kernels => Handle, index => usize, &mut kernel => *mut Handle);
            self.text(self.lookup(kernel, c".symbol"))
        };
        (0..count).map(symbol).collect()
    }

    fn lookup(&self, map: Handle, key: &CStr) -> Handle {
        let mut value = 0;
        call!(self, "amd_comgr_metadata_lookup", map => Handle, key.as_ptr() => *const c_char, &mut value => *mut Handle);
        value
    }

    fn text(&self, node: Handle) -> String {
        let mut size = 0;
        call!(self, "amd_comgr_get_metadata_string", node => Handle, &mut size => *mut usize, std::ptr::null_mut() => *mut u8);
        let mut bytes = vec![0; size];
        call!(self, "amd_comgr_get_metadata_string", node => Handle, &mut size => *mut usize, bytes.as_mut_ptr() => *mut u8);
        String::from_utf8(bytes).unwrap().trim_end_matches('\0').into()
    }
}
