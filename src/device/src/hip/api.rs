//! The HIP runtime's functions, in a table filled at run time or, with `hip-link`, by the linker.
//!
//! Every function is declared to return a plain number, since a newer runtime may return a code
//! that an enum lacks.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;

pub type Handle = *mut c_void;

/// Why there is no runtime to call.
#[derive(Debug, thiserror::Error)]
#[cfg_attr(feature = "hip-link", allow(dead_code))]
pub enum LoadError {
    #[error("the HIP runtime, libamdhip64, is not installed")]
    Absent,
    #[error("cannot load the HIP runtime: {0}")]
    Broken(String),
    #[error("{0} has no `{1}`")]
    Lacks(String, &'static str),
}

/// The address of a function, by name.
type Find<'a> = &'a dyn Fn(&str) -> Option<*const ()>;

type GetProperties = unsafe extern "C" fn(*mut u64, c_int) -> u32;

/// `hipExtModuleLaunchKernel`, whose grid is in work-items and whose events time the dispatch alone.
#[rustfmt::skip]
pub type LaunchTimed = unsafe extern "C" fn(
    Handle, u32, u32, u32, u32, u32, u32, usize, Handle, *mut Handle, *mut Handle, Handle, Handle, u32,
) -> u32;

/// `hipModuleGetGlobal`.
pub type GetVariable = unsafe extern "C" fn(*mut Handle, *mut usize, Handle, *const c_char) -> u32;

/// Where the fields that we read are in one version of `hipDeviceProp_t`.
#[derive(Clone, Copy)]
pub struct PropertyOffsets {
    pub target: usize,
    pub compute_units: usize,
}

/// Newest first. HIP 6 keeps the old name, with the old layout.
const PROPERTIES: [(&str, PropertyOffsets); 2] = [
    ("hipGetDevicePropertiesR0600", PropertyOffsets { target: 1160, compute_units: 388 }),
    ("hipGetDeviceProperties", PropertyOffsets { target: 396, compute_units: 336 }),
];

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
            pub properties: (GetProperties, PropertyOffsets),
            /// Before HIP 6 it has only a C++ name.
            pub launch_timed: Option<LaunchTimed>,
            /// Only a launch with `variables` needs it.
            pub get_variable: Option<GetVariable>,
            /// Where the functions came from.
            pub library: String,
        }

        impl Api {
            /// # Safety
            /// `find` must give the HIP function of each name, and it must stay loaded.
            #[allow(clippy::missing_transmute_annotations)]
            unsafe fn new(library: String, find: Find) -> Result<Self, LoadError> {
                let lacks = |name| LoadError::Lacks(library.clone(), name);
                let properties = PROPERTIES.iter().find_map(|&(name, at)| Some((find(name)?, at)));
                let (properties, offsets) = properties.ok_or_else(|| lacks(PROPERTIES[1].0))?;
                let required = |name| find(name).ok_or_else(|| lacks(name));
                // SAFETY: each address is that of the function whose C signature the field has.
                unsafe {
                    Ok(Self {
                        $($name: transmute(required(stringify!($name))?),)*
                        properties: (transmute(properties), offsets),
                        launch_timed: find("hipExtModuleLaunchKernel").map(|it| transmute(it)),
                        get_variable: find("hipModuleGetGlobal").map(|it| transmute(it)),
                        library,
                    })
                }
            }
        }

        #[cfg(feature = "hip-link")]
        fn linked(name: &str) -> Option<*const ()> {
            match name {
                $(stringify!($name) => Some(hip_runtime_sys::$name as *const ()),)*
                "hipGetDeviceProperties" => Some(hip_runtime_sys::hipGetDeviceProperties as *const ()),
                "hipModuleGetGlobal" => Some(hip_runtime_sys::hipModuleGetGlobal as *const ()),
                _ => None,
            }
        }
    };
}

functions! {
    hipInit(u32) -> u32;
    hipRuntimeGetVersion(*mut c_int) -> u32;
    hipGetErrorString(u32) -> *const c_char;
    hipGetDeviceCount(*mut c_int) -> u32;
    hipSetDevice(c_int) -> u32;
    hipMalloc(*mut Handle, usize) -> u32;
    hipFree(Handle) -> u32;
    hipMemcpy(Handle, *const c_void, usize, u32) -> u32;
    hipModuleLoadData(*mut Handle, *const c_void) -> u32;
    hipModuleUnload(Handle) -> u32;
    hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> u32;
    hipModuleLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut Handle, *mut Handle) -> u32;
    hipStreamAddCallback(Handle, unsafe extern "C" fn(Handle, u32, Handle), Handle, u32) -> u32;
    hipEventCreate(*mut Handle) -> u32;
    hipEventDestroy(Handle) -> u32;
    hipEventRecord(Handle, Handle) -> u32;
    hipEventQuery(Handle) -> u32;
    hipEventSynchronize(Handle) -> u32;
    hipEventElapsedTime(*mut f32, Handle, Handle) -> u32;
}

#[cfg(feature = "hip-link")]
impl Api {
    pub fn load() -> Result<Self, LoadError> {
        // SAFETY: `linked` gives the functions that the linker resolved.
        unsafe { Self::new("libamdhip64 (linked)".into(), &linked) }
    }
}

#[cfg(not(feature = "hip-link"))]
impl Api {
    pub fn load() -> Result<Self, LoadError> {
        use std::error::Error;

        let mut reasons = Vec::new();
        for path in super::search::candidates() {
            // SAFETY: this runs the library's initialisers, in a process that exists to host it.
            match unsafe { libloading::Library::new(&path) } {
                Ok(library) => {
                    // HIP has threads of its own, so it can never be unloaded.
                    let library = Box::leak(Box::new(library));
                    // SAFETY: the symbol is read only as an address.
                    let find = |name: &str| unsafe { library.get(name).ok().map(|it| *it) };
                    // SAFETY: the library is HIP, and it has been leaked.
                    return unsafe { Self::new(path.display().to_string(), &find) };
                }
                Err(error) => reasons.push((path, error.source().map(ToString::to_string))),
            }
        }
        // A library that is there and will not load says more than those that are absent.
        let telling = reasons.iter().find(|(path, _)| reasons.len() == 1 || path.exists());
        Err(match telling.and_then(|(_, reason)| reason.as_ref()) {
            Some(reason) => LoadError::Broken(reason.clone()),
            None => LoadError::Absent,
        })
    }
}
