//! Safe handles over the HIP calls. Each frees what it owns, and each failure names its call.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Arc;

use super::api::{Api, Handle};
use super::protocol::{Failure, Geometry, Gpu, Survey};

const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
const TO_DEVICE: u32 = 1;
const TO_HOST: u32 = 2;
const ON_DEVICE: u32 = 3;

/// The loaded runtime.
#[derive(Clone, Copy)]
pub struct Runtime(&'static Api);

/// A HIP object, with the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(Handle) -> u32);

/// Device memory.
pub struct Memory {
    runtime: Runtime,
    handle: Owned,
    size: usize,
}

/// A loaded kernel, and the events that time it.
pub struct Function {
    runtime: Runtime,
    handle: Handle,
    events: [Owned; 2],
    _module: Owned,
    /// The runtime may read the image until the module is unloaded, so it is dropped last.
    _image: Arc<Vec<u8>>,
}

/// Calls a function of the table, and turns its code into a result.
macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr),*)) => {
        $runtime.check(stringify!($name), ($runtime.0.$name)($($argument),*))
    };
}

impl Runtime {
    pub fn load() -> Result<Self, Failure> {
        let api = Api::load().map_err(|why| Failure::NoRuntime(why.to_string()))?;
        Ok(Self(Box::leak(Box::new(api))))
    }

    fn check(self, call: &str, code: u32) -> Result<(), Failure> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the function takes any code, and gives null or a string that lives for ever.
        let text =
            unsafe { (self.0.hipGetErrorString)(code).as_ref().map(|it| CStr::from_ptr(it)) };
        let text = text.unwrap_or_default().to_string_lossy().into();
        Err(Failure::Hip { call: call.into(), code, text })
    }

    pub fn survey(self) -> Result<Survey, Failure> {
        let mut version = 0;
        let mut count = 0;
        // SAFETY: both pointers are to live integers.
        let counted = unsafe {
            call!(self, hipRuntimeGetVersion(&raw mut version))?;
            call!(self, hipInit(0)).and_then(|()| call!(self, hipGetDeviceCount(&raw mut count)))
        };
        // With no device, HIP 5 fails in `hipInit` with a code of its own.
        if !matches!(counted, Err(Failure::Hip { code: NO_DEVICE | INVALID_DEVICE, .. })) {
            counted?;
        }
        Ok(Survey {
            library: self.0.library.clone(),
            version: format!("{}.{}", version / 10_000_000, version / 100_000 % 100),
            gpus: (0..count).map(|ordinal| self.gpu(ordinal)).collect::<Result<_, _>>()?,
        })
    }

    fn gpu(self, ordinal: i32) -> Result<Gpu, Failure> {
        let (get, offsets) = self.0.properties;
        let mut properties = [0u64; 512];
        // SAFETY: the buffer is aligned, and more than twice as large as any version's struct.
        self.check("hipGetDeviceProperties", unsafe { get(properties.as_mut_ptr(), ordinal) })?;
        let bytes: &[u8] = bytemuck::cast_slice(&properties);
        let text = |at: usize| {
            let text = CStr::from_bytes_until_nul(&bytes[at..at + 256]);
            text.unwrap_or_default().to_string_lossy().into_owned()
        };
        let compute_units = bytemuck::pod_read_unaligned(&bytes[offsets.compute_units..][..4]);
        Ok(Gpu { name: text(0), target: text(offsets.target), compute_units })
    }

    pub fn select(self, ordinal: u32) -> Result<(), Failure> {
        // SAFETY: neither call takes a pointer.
        unsafe {
            call!(self, hipInit(0))?;
            call!(self, hipSetDevice(ordinal as i32))
        }
    }

    pub fn allocate(self, size: usize) -> Result<Memory, Failure> {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(self, hipMalloc(&raw mut handle, size)) }?;
        Ok(Memory { runtime: self, handle: Owned(handle, self.0.hipFree), size })
    }

    pub fn function(self, image: Arc<Vec<u8>>, name: &str) -> Result<Function, Failure> {
        let name = CString::new(name).map_err(|error| Failure::Other(error.to_string()))?;
        let mut module = null_mut();
        let mut handle = null_mut();
        // SAFETY: HIP trusts the ELF headers, which the parent has checked against the length.
        unsafe { call!(self, hipModuleLoadData(&raw mut module, image.as_ptr().cast())) }?;
        let module = Owned(module, self.0.hipModuleUnload);
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe { call!(self, hipModuleGetFunction(&raw mut handle, module.0, name.as_ptr())) }?;
        let events = [self.event()?, self.event()?];
        Ok(Function { runtime: self, handle, events, _module: module, _image: image })
    }

    fn event(self) -> Result<Owned, Failure> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(self, hipEventCreate(&raw mut event)) }?;
        Ok(Owned(event, self.0.hipEventDestroy))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle came from the call that this function undoes, and is freed once.
        unsafe { self.1(self.0) };
    }
}

impl Memory {
    pub fn address(&self) -> u64 {
        self.handle.0 as u64
    }

    fn at(&self, offset: usize, length: usize) -> Handle {
        assert!(offset + length <= self.size, "a copy must stay inside its allocation");
        self.handle.0.wrapping_byte_add(offset)
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Failure> {
        let to = self.at(offset, bytes.len());
        let from = bytes.as_ptr().cast();
        // SAFETY: both ranges have this length, and the call returns once it has read `bytes`.
        unsafe { call!(self.runtime, hipMemcpy(to, from, bytes.len(), TO_DEVICE)) }
    }

    pub fn read(&self, offset: usize, length: usize) -> Result<Vec<u8>, Failure> {
        let mut bytes = vec![0u8; length];
        let to = bytes.as_mut_ptr().cast();
        let from = self.at(offset, length);
        // SAFETY: both ranges have this length, and the call returns once it has written `bytes`.
        unsafe { call!(self.runtime, hipMemcpy(to, from, length, TO_HOST)) }?;
        Ok(bytes)
    }

    /// Copies all of `source` to `offset`.
    pub fn copy_from(&self, offset: usize, source: &Memory) -> Result<(), Failure> {
        let to = self.at(offset, source.size);
        let from = source.handle.0;
        // SAFETY: both ranges are device memory of this length.
        unsafe { call!(self.runtime, hipMemcpy(to, from, source.size, ON_DEVICE)) }
    }
}

impl Function {
    /// Runs the kernel to its end, and gives the seconds between its events. `kernarg` must be the
    /// whole segment, because HIP up to 6.3 reads that much whatever size it is told.
    pub fn run(&self, geometry: &Geometry, kernarg: &mut [u8]) -> Result<f64, Failure> {
        let runtime = self.runtime;
        let f = self.handle;
        let [Owned(start, _), Owned(stop, _)] = &self.events;
        let Geometry { grid: [gx, gy, gz], workgroup: [x, y, z], lds_bytes: lds } = *geometry;
        let mut size = kernarg.len();
        // HIP_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END are 1, 2 and 3.
        let tag = std::ptr::without_provenance_mut;
        let mut extra: [Handle; 5] =
            [tag(1), kernarg.as_mut_ptr().cast(), tag(2), (&raw mut size).cast(), tag(3)];
        let stream = null_mut();
        let params = null_mut();
        let extra = extra.as_mut_ptr();
        let mut milliseconds = 0.0;
        // SAFETY: the handles are live, and `extra` and what it points to outlive the calls.
        unsafe {
            if let Some(launch) = runtime.0.launch_timed {
                let [gx, gy, gz] = [(gx, x), (gy, y), (gz, z)].map(|(a, b)| a.saturating_mul(b));
                let lds = lds as usize;
                let code =
                    launch(f, gx, gy, gz, x, y, z, lds, stream, params, extra, *start, *stop, 0);
                runtime.check("hipExtModuleLaunchKernel", code)?;
            } else {
                call!(runtime, hipEventRecord(*start, stream))?;
                call!(
                    runtime,
                    hipModuleLaunchKernel(f, gx, gy, gz, x, y, z, lds, stream, params, extra)
                )?;
                call!(runtime, hipEventRecord(*stop, stream))?;
            }
            call!(runtime, hipEventSynchronize(*stop))?;
            call!(runtime, hipEventElapsedTime(&raw mut milliseconds, *start, *stop))?;
        }
        Ok(f64::from(milliseconds) / 1e3)
    }
}
