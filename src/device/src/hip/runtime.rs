//! Safe handles over the HIP calls. Each frees what it owns, and each failure names its call.

#![allow(unsafe_code)]

use std::env;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::ErrorKind;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::api::{Api, Handle, LaunchTimed};
use super::protocol::{Failure, Geometry, Gpu, Survey, Version};
use isa::{Feature, Target};

const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
const NOT_READY: u32 = 600;
const POLL: Duration = Duration::from_millis(250);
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
    launch_timed: Option<LaunchTimed>,
    _module: Rc<Module>,
}

/// A loaded code object.
pub struct Module {
    runtime: Runtime,
    handle: Owned,
    /// The runtime may read the image until the module is unloaded, so it is dropped last.
    pub image: Arc<Vec<u8>>,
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

    fn version(self) -> Result<Version, Failure> {
        let mut number = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(self, hipRuntimeGetVersion(&raw mut number)) }?;
        Ok(Version(number as u32 / 10_000_000, number as u32 / 100_000 % 100))
    }

    pub fn survey(self) -> Result<Survey, Failure> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        let counted = unsafe {
            call!(self, hipInit(0)).and_then(|()| call!(self, hipGetDeviceCount(&raw mut count)))
        };
        // With no device, HIP 5 fails in `hipInit` with a code of its own.
        if !matches!(counted, Err(Failure::Hip { code: NO_DEVICE | INVALID_DEVICE, .. })) {
            counted?;
        }
        Ok(Survey {
            library: self.0.library.clone(),
            version: self.version()?,
            why_none: (count == 0).then(why_no_gpu),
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
        let target = text(offsets.target);
        let units: u32 = bytemuck::pod_read_unaligned(&bytes[offsets.compute_units..][..4]);
        // HIP counts workgroup processors where there are any, and each has two compute units.
        let has_pairs = target.parse::<Target>().is_ok_and(|it| it.has(Feature::WgpMode));
        Ok(Gpu { name: text(0), target, compute_units: units << u32::from(has_pairs) })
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

    pub fn module(self, image: Arc<Vec<u8>>) -> Result<Rc<Module>, Failure> {
        let mut handle = null_mut();
        // SAFETY: HIP trusts the ELF headers, which the parent has checked against the length.
        unsafe { call!(self, hipModuleLoadData(&raw mut handle, image.as_ptr().cast())) }?;
        Ok(Rc::new(Module { runtime: self, handle: Owned(handle, self.0.hipModuleUnload), image }))
    }

    /// Keeps the stream from starting what is put in it until the result is dropped. Two events and
    /// a kernel then run back to back, and the time that the host takes between them is not measured.
    fn hold_stream(self) -> Result<mpsc::Sender<()>, Failure> {
        /// In case the runtime waits for the stream while it prepares the launch.
        const LONGEST_HOLD: Duration = Duration::from_millis(20);
        let (sender, gate) = mpsc::channel::<()>();
        self.call_from_stream(Box::new(move || _ = gate.recv_timeout(LONGEST_HOLD)))?;
        Ok(sender)
    }

    /// Has the runtime's own thread do some `work` once the stream has come this far.
    fn call_from_stream(self, work: Box<dyn FnOnce() + Send>) -> Result<(), Failure> {
        unsafe extern "C" fn run(_stream: Handle, _status: u32, work: Handle) {
            // SAFETY: it is the box that was leaked below, and HIP calls this once.
            let work = unsafe { Box::from_raw(work.cast::<Box<dyn FnOnce() + Send>>()) };
            work();
        }
        let work = Box::into_raw(Box::new(work)).cast();
        // SAFETY: the callback has the signature that HIP expects, and owns its argument.
        unsafe { call!(self, hipStreamAddCallback(null_mut(), run, work, 0)) }
    }

    fn event(self) -> Result<Owned, Failure> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(self, hipEventCreate(&raw mut event)) }?;
        Ok(Owned(event, self.0.hipEventDestroy))
    }
}

impl Module {
    pub fn function(self: &Rc<Self>, name: &str) -> Result<Function, Failure> {
        let runtime = self.runtime;
        let name = c_name(name)?;
        let mut handle = null_mut();
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe {
            call!(runtime, hipModuleGetFunction(&raw mut handle, self.handle.0, name.as_ptr()))
        }?;
        let events = [runtime.event()?, runtime.event()?];
        // Only these versions tie the start event to the dispatch itself.
        let times_dispatch = (Version(6, 1)..Version(7, 0)).contains(&runtime.version()?);
        let launch_timed = runtime.0.launch_timed.filter(|_| times_dispatch);
        Ok(Function { runtime, handle, events, launch_timed, _module: self.clone() })
    }

    /// The memory of a device variable, which lasts as long as the module.
    pub fn variable(&self, symbol: &str) -> Result<Memory, Failure> {
        extern "C" fn keep(_: Handle) -> u32 {
            0
        }
        let runtime = self.runtime;
        let lacking = || Failure::Other("this HIP has no `hipModuleGetGlobal`".into());
        let get = runtime.0.get_variable.ok_or_else(lacking)?;
        let name = c_name(symbol)?;
        let mut handle = null_mut();
        let mut size = 0;
        // SAFETY: the module is loaded, the name ends in a zero, and the results have their places.
        let code = unsafe { get(&raw mut handle, &raw mut size, self.handle.0, name.as_ptr()) };
        runtime.check(&format!("hipModuleGetGlobal of `{symbol}`"), code)?;
        Ok(Memory { runtime, handle: Owned(handle, keep), size })
    }
}

fn c_name(name: &str) -> Result<CString, Failure> {
    CString::new(name).map_err(|error| Failure::Other(error.to_string()))
}

/// The likeliest reason for HIP to see no GPU in this process.
fn why_no_gpu() -> String {
    let filters = ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
    if let Some((name, value)) =
        filters.into_iter().find_map(|name| Some((name, env::var(name).ok()?)))
    {
        return format!("{name} is set to `{value}`, which may hide it");
    }
    match File::options().read(true).write(true).open("/dev/kfd").map_err(|error| error.kind()) {
        Ok(_) => "the driver is there, so the GPU may be too new for this version of HIP",
        Err(ErrorKind::PermissionDenied) => "you may not open /dev/kfd; join the group `render`",
        Err(_) => "there is no /dev/kfd, so no AMD GPU or no `amdgpu` driver",
    }
    .into()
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

    pub fn size(&self) -> usize {
        self.size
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
    pub fn run(
        &self,
        geometry: &Geometry,
        kernarg: &[u8],
        has_arguments: bool,
    ) -> Result<f64, Failure> {
        let runtime = self.runtime;
        let f = self.handle;
        let [Owned(start, _), Owned(stop, _)] = &self.events;
        let Geometry { grid: [gx, gy, gz], workgroup: [x, y, z], lds_bytes: lds } = *geometry;
        // HIP 7 refuses any size but 0 for a kernel that has only hidden arguments.
        let mut size = if has_arguments { kernarg.len() } else { 0 };
        // HIP_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END are 1, 2 and 3.
        let tag = std::ptr::without_provenance_mut;
        let mut extra: [Handle; 5] =
            [tag(1), kernarg.as_ptr().cast_mut().cast(), tag(2), (&raw mut size).cast(), tag(3)];
        let stream = null_mut();
        let params = null_mut();
        let extra = extra.as_mut_ptr();
        let mut milliseconds = 0.0;
        // SAFETY: the handles are live, and `extra` and what it points to outlive the calls.
        unsafe {
            if let Some(launch) = self.launch_timed {
                let [gx, gy, gz] = [(gx, x), (gy, y), (gz, z)].map(|(a, b)| a.saturating_mul(b));
                let lds = lds as usize;
                let code =
                    launch(f, gx, gy, gz, x, y, z, lds, stream, params, extra, *start, *stop, 0);
                runtime.check("hipExtModuleLaunchKernel", code)?;
            } else {
                let gate = runtime.hold_stream()?;
                call!(runtime, hipEventRecord(*start, stream))?;
                call!(
                    runtime,
                    hipModuleLaunchKernel(f, gx, gy, gz, x, y, z, lds, stream, params, extra)
                )?;
                call!(runtime, hipEventRecord(*stop, stream))?;
                // ROCm 5 stops listening for faults if it finds a thread waiting on an event, or even
                // asking about it. So the stream says when it is done, and is asked only in case it failed.
                let (sender, done) = mpsc::channel();
                runtime.call_from_stream(Box::new(move || _ = sender.send(())))?;
                drop(gate);
                while done.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout)
                    && (runtime.0.hipEventQuery)(*stop) == NOT_READY
                {}
            }
            call!(runtime, hipEventSynchronize(*stop))?;
            call!(runtime, hipEventElapsedTime(&raw mut milliseconds, *start, *stop))?;
        }
        Ok(f64::from(milliseconds) / 1e3)
    }
}
