//! The part of libdrm that ROCr asks for a GPU's name and family. A real GPU's calls pass through.

use std::ffi::{CString, c_int, c_void};
use std::fs;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::client::{Client, shared_file};
use crate::original::replace;
use crate::wire;

type Pointer = *mut c_void;

/// Our `amdgpu_device_handle`, at which nothing is ever allocated.
const DEVICE: Pointer = std::ptr::dangling_mut();

/// `struct amdgpu_gpu_info`, as dwords.
type Info = [u32; 104];
const FAMILY: usize = 3;
const COUNTER_KHZ: usize = 18;

replace! {
    "libdrm.so", original;

    fn drmOpenRender(minor: c_int) -> c_int {
        if minor == wire::RENDER_MINOR { Client::open().unwrap_or(-1) } else { original(minor) }
    }
}

replace! {
    "libdrm_amdgpu", original;

    fn amdgpu_device_initialize(node: c_int, major: *mut u32, minor: *mut u32, device: *mut Pointer) -> c_int {
        if Client::of(node).is_none() {
            return original(node, major, minor, device);
        }
        // The version of the amdgpu driver that came with the same Linux as our KFD interface.
        *major = 3;
        *minor = 54;
        *device = DEVICE;
        0
    }
    fn amdgpu_device_deinitialize(device: Pointer) -> c_int {
        if device == DEVICE { 0 } else { original(device) }
    }
    fn amdgpu_device_get_fd(device: Pointer) -> c_int {
        match device == DEVICE {
            true => Client::current().map_or(-1, |client| client.memory.as_raw_fd()),
            false => original(device),
        }
    }
    fn amdgpu_get_marketing_name(device: Pointer) -> Pointer {
        static NAME: OnceLock<Option<CString>> = OnceLock::new();
        if device != DEVICE {
            return original(device);
        }
        let name = NAME.get_or_init(|| CString::new(read(wire::GPU_NAME)?).ok());
        name.as_ref().map_or(null_mut(), |name| name.as_ptr().cast_mut().cast())
    }
    fn amdgpu_query_gpu_info(device: Pointer, info: *mut Info) -> c_int {
        if device != DEVICE {
            return original(device, info);
        }
        let Some(family) = read(wire::GPU_FAMILY).and_then(|it| it.parse().ok()) else { return -1 };
        (*info).fill(0);
        (*info)[FAMILY] = family;
        (*info)[COUNTER_KHZ] = (wire::GPU_CLOCK_HZ / 1000) as u32;
        0
    }
}

fn read(name: &str) -> Option<String> {
    fs::read_to_string(shared_file(name)?).ok()
}
