//! A stand-in for `libamdhip64` that holds its caller to HIP's documented contract.
//!
//! The suite builds it with `rustc`. It runs no GPU code: the file that `FAKE_HIP` names says, in
//! `key=value` words, which GPUs there are and what a launch does. That file is read at every call,
//! and each call of note and each breach of the contract is added to `FAKE_HIP` + `.log`.
//!
//! Every kernel is taken to be `(float *out, float value)`. With `--cfg hip5` the library has the
//! exports of HIP 5, and otherwise those of HIP 6.

#![allow(non_snake_case, clippy::missing_safety_doc)]

use std::cell::RefCell;
use std::ffi::{c_char, CStr};
use std::io::Write;
use std::time::{Duration, Instant};
use std::{env, fs, process, slice, thread};

const INVALID_VALUE: u32 = 1;
const INVALID_HANDLE: u32 = 400;

#[derive(Default)]
struct State {
    initialised: bool,
    device: usize,
    /// After a fault, newer runtimes return this from every call.
    sticky: u32,
    memory: Vec<Vec<u8>>,
    /// Where the caller keeps each image, and what it held when it was loaded.
    modules: Vec<Option<(*const u8, Vec<u8>)>>,
    /// The time at which each was recorded, and whether it has been waited for.
    events: Vec<Option<(f64, bool)>>,
    clock_ms: f64,
    launches: u32,
    first_launch: Option<Instant>,
    /// What the launch in flight will do when it is waited for.
    pending: Option<(String, usize)>,
}

// HIP's current device belongs to a thread, so a caller that changed threads would fail here.
thread_local!(static STATE: RefCell<State> = RefCell::default());

fn setting(key: &str) -> Option<String> {
    let script = fs::read_to_string(env::var("FAKE_HIP").ok()?).ok()?;
    script
        .split_whitespace()
        .find_map(|word| Some(word.strip_prefix(key)?.strip_prefix('=')?.into()))
}

fn number(key: &str, default: f64) -> f64 {
    setting(key).map_or(default, |text| text.parse().unwrap())
}

fn gpus() -> Vec<String> {
    let list = setting("gpus").unwrap_or("gfx942:sramecc+:xnack-".into());
    list.split_terminator(',').map(String::from).collect()
}

fn log(line: &str) {
    let path = env::var("FAKE_HIP").unwrap() + ".log";
    let mut file = fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn require(holds: bool, code: u32, rule: &str) -> Result<(), u32> {
    if !holds {
        log(&format!("BREACH {rule}"));
    }
    if holds {
        Ok(())
    } else {
        Err(code)
    }
}

fn call(body: impl FnOnce(&mut State) -> Result<(), u32>) -> u32 {
    STATE.with_borrow_mut(|state| match state.sticky {
        0 => require(state.initialised, 3, "hipInit comes first")
            .and_then(|()| body(state))
            .err()
            .unwrap_or(0),
        code => code,
    })
}

/// The MessagePack number after a key of the metadata.
fn metadata_number(image: &[u8], key: &str) -> Option<usize> {
    let at = image.windows(key.len()).position(|window| window == key.as_bytes())? + key.len();
    Some(match image[at] {
        0xcc => image[at + 1].into(),
        0xcd => u16::from_be_bytes([image[at + 1], image[at + 2]]).into(),
        small => small.into(),
    })
}

impl State {
    fn holds(&self, address: usize, length: usize) -> bool {
        let inside = |it: &Vec<u8>| {
            address >= it.as_ptr() as usize && address + length <= it.as_ptr() as usize + it.len()
        };
        self.memory.iter().any(inside)
    }

    /// The image of a module that is loaded, which its caller must have kept as it was.
    unsafe fn image(&self, module: usize) -> Result<Vec<u8>, u32> {
        let loaded = self.modules.get(module.wrapping_sub(1)).cloned().flatten();
        require(loaded.is_some(), INVALID_HANDLE, "the module is loaded")?;
        let (theirs, ours) = loaded.unwrap();
        require(slice::from_raw_parts(theirs, ours.len()) == ours, 200, "the image stays alive")?;
        Ok(ours)
    }

    fn record(&mut self, event: usize) -> Result<(), u32> {
        require((1..=self.events.len()).contains(&event), INVALID_HANDLE, "the event exists")?;
        self.events[event - 1] = Some((self.clock_ms, false));
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        function: usize,
        [grid, block]: [[u32; 3]; 2],
        lds: usize,
        [params, extra]: [*const usize; 2],
    ) -> Result<(), u32> {
        let image = self.image(function)?;
        let items = block.iter().product::<u32>() as usize;
        require(
            !grid.contains(&0) && (1..=1024).contains(&items),
            INVALID_VALUE,
            "sizes are valid",
        )?;
        require(lds <= 65536, INVALID_VALUE, "LDS fits")?;
        let most = metadata_number(&image, ".max_flat_workgroup_size");
        require(Some(items) <= most, 719, "the workgroup is within the kernel's limit")?;
        require(params.is_null() && !extra.is_null(), INVALID_VALUE, "only `extra` is passed")?;
        let [one, kernarg, two, size, three] = *extra.cast::<[usize; 5]>();
        require([one, two, three] == [1, 2, 3], INVALID_VALUE, "`extra` is 1, buffer, 2, size, 3")?;
        let whole =
            Some(*(size as *const usize)) >= metadata_number(&image, ".kernarg_segment_size");
        require(whole, 701, "the whole kernarg segment is passed")?;
        let out = (kernarg as *const *mut f32).read_unaligned();
        let value = ((kernarg + 8) as *const f32).read_unaligned();
        require(
            self.holds(out as usize, 4) && out as usize % 256 == 0,
            700,
            "`out` is aligned device memory",
        )?;

        let behaviour = setting("kernel").unwrap_or("store".into());
        match behaviour.as_str() {
            "store" => *out = value,
            "wrong" => *out = value + 1.0,
            "idle" => {}
            "copy" => out.copy_from((kernarg as *const *const f32).add(1).read_unaligned(), 64),
            "overrun" => (*out, *out.add(2)) = (value, value),
            "add" => {
                require(*out == 0.0, INVALID_VALUE, "inputs are restored between runs")?;
                *out += value;
            }
            _ => self.pending = Some((behaviour, out as usize)),
        }
        if self.launches == 0 {
            log(&format!("launch device={} grid={grid:?} block={block:?} lds={lds}", self.device));
        }
        self.launches += 1;
        self.clock_ms += f64::from(grid[0]) * self.microseconds_per_workgroup() / 1000.0;
        Ok(())
    }

    /// `us` each, but up to twice that during the first `ramp_ms`, and far more every
    /// `outlier_every`. Each launch takes `drift` more than the one before, as a share.
    fn microseconds_per_workgroup(&mut self) -> f64 {
        let busy_ms =
            self.first_launch.get_or_insert_with(Instant::now).elapsed().as_secs_f64() * 1e3;
        let ramp = 2.0 - (busy_ms / number("ramp_ms", 1e-9)).min(1.0);
        let outlier =
            if self.launches % number("outlier_every", 4e9) as u32 == 0 { 500.0 } else { 1.0 };
        let jitter = number("jitter_us", 0.0) * (f64::from(self.launches % 3) - 1.0);
        let drift = (1.0 + number("drift", 0.0)).powf(self.launches.into());
        number("us", 10.0) * ramp * drift * outlier + jitter
    }

    fn synchronise(&mut self) -> Result<(), u32> {
        let Some((behaviour, out)) = self.pending.take() else { return Ok(()) };
        match behaviour.as_str() {
            "hang" => {
                log(&format!("hanging pid={}", process::id()));
                thread::sleep(Duration::from_secs(600));
            }
            "sticky" => self.sticky = 700,
            "fault" => eprintln!(
                "Memory access fault by GPU node-2 (Agent handle: 0x55d0c0de) on address {:#x}. Reason: Unknown.",
                out + 8192
            ),
            _ => eprintln!("Queue 0x7f00 aborting with error : HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION"),
        }
        if self.sticky == 0 {
            process::abort()
        } else {
            Err(self.sticky)
        }
    }
}

#[no_mangle]
pub extern "C" fn hipInit(flags: u32) -> u32 {
    // The real runtime logs to standard output when asked to, which must not break the protocol.
    println!("hipInit ( {flags} )");
    STATE.with_borrow_mut(|state| state.initialised = flags == 0);
    if !gpus().is_empty() {
        0
    } else if cfg!(hip5) {
        101
    } else {
        100
    }
}

#[no_mangle]
pub unsafe extern "C" fn hipRuntimeGetVersion(version: *mut i32) -> u32 {
    *version = if cfg!(hip5) { 50_221_153 } else { 60_342_134 };
    0
}

#[no_mangle]
pub extern "C" fn hipGetErrorString(code: u32) -> *const c_char {
    match code {
        2 => c"out of memory".as_ptr(),
        700 => c"an illegal memory access was encountered".as_ptr(),
        _ => c"some error".as_ptr(),
    }
}

#[no_mangle]
pub unsafe extern "C" fn hipGetDeviceCount(count: *mut i32) -> u32 {
    call(|_| Ok(*count = gpus().len() as i32))
}

#[no_mangle]
pub extern "C" fn hipSetDevice(device: i32) -> u32 {
    call(|state| {
        state.device = device as usize;
        require(state.device < gpus().len(), 101, "the device exists")
    })
}

unsafe fn properties(out: *mut u8, device: i32, [size, target, units]: [usize; 3]) -> u32 {
    call(|_| {
        require(out as usize % 8 == 0, INVALID_VALUE, "the struct is aligned")?;
        let out = slice::from_raw_parts_mut(out, size);
        let arch = gpus()[device as usize].clone() + "\0";
        out.fill(0x55);
        out[..9].copy_from_slice(b"Test GPU\0");
        out[target..][..arch.len()].copy_from_slice(arch.as_bytes());
        Ok(out[units..][..4].copy_from_slice(&304u32.to_le_bytes()))
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipGetDeviceProperties(out: *mut u8, device: i32) -> u32 {
    properties(out, device, [792, 396, 336])
}

#[cfg(not(hip5))]
#[no_mangle]
pub unsafe extern "C" fn hipGetDevicePropertiesR0600(out: *mut u8, device: i32) -> u32 {
    properties(out, device, [1472, 1160, 388])
}

#[no_mangle]
pub unsafe extern "C" fn hipMalloc(address: *mut usize, size: usize) -> u32 {
    call(|state| {
        let used: usize = state.memory.iter().map(Vec::len).sum();
        if (used + size) as f64 > number("memory", 1e9) {
            return Err(2);
        }
        state.memory.push(vec![0xcd; size + 255]);
        Ok(*address = (state.memory.last().unwrap().as_ptr() as usize).next_multiple_of(256))
    })
}

#[no_mangle]
pub extern "C" fn hipFree(address: usize) -> u32 {
    call(|state| {
        let before = state.memory.len();
        state.memory.retain(|it| (it.as_ptr() as usize).next_multiple_of(256) != address);
        require(state.memory.len() < before, INVALID_VALUE, "only allocations are freed")
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipMemcpy(to: *mut u8, from: *const u8, length: usize, kind: u32) -> u32 {
    call(|state| {
        state.synchronise()?;
        let sides = [to as usize, from as usize].map(|address| state.holds(address, length));
        let agrees =
            matches!((kind, sides), (1, [true, false]) | (2, [false, true]) | (3, [true, true]));
        require(agrees, INVALID_VALUE, "a copy is in bounds and goes the way its kind says")?;
        Ok(to.copy_from(from, length))
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipModuleLoadData(module: *mut usize, image: *const u8) -> u32 {
    call(|state| {
        let header = slice::from_raw_parts(image, 64);
        let linked = header.starts_with(b"\x7fELF\x02") && header[16..20] == [3, 0, 224, 0];
        require(linked, 200, "the image is a linked AMDGPU object")?;
        let sections = usize::from_le_bytes(header[40..48].try_into().unwrap());
        let bytes = slice::from_raw_parts(image, sections + 64 * usize::from(header[60])).to_vec();
        let notes = bytes.windows(11).filter(|it| it == b"\x20\0\0\0AMDGPU\0").count();
        require(notes == 1, 209, "the image has one metadata note")?;
        let machines = [("gfx90a", 0x3f), ("gfx942", 0x4c), ("gfx1100", 0x41), ("gfx1250", 0x49)];
        let gpu = &gpus()[state.device];
        let matches =
            machines.iter().any(|&(name, mach)| gpu.starts_with(name) && header[48] == mach);
        require(matches, 209, "the image is for this GPU")?;
        state.modules.push(Some((image, bytes)));
        Ok(*module = state.modules.len())
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipModuleUnload(module: usize) -> u32 {
    call(|state| state.image(module).map(|_| state.modules[module - 1] = None))
}

#[no_mangle]
pub unsafe extern "C" fn hipModuleGetFunction(
    function: *mut usize,
    module: usize,
    name: *const c_char,
) -> u32 {
    call(|state| {
        let name = CStr::from_ptr(name).to_bytes();
        let entry = [b".name", &[0xa0 + name.len() as u8][..], name].concat();
        let named = state.image(module)?.windows(entry.len()).any(|window| window == entry);
        require(named, 500, "the name is the metadata's")?;
        Ok(*function = module)
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipModuleLaunchKernel(
    f: usize,
    gx: u32,
    gy: u32,
    gz: u32,
    x: u32,
    y: u32,
    z: u32,
    lds: u32,
    _stream: usize,
    params: *const usize,
    extra: *const usize,
) -> u32 {
    call(|state| state.launch(f, [[gx, gy, gz], [x, y, z]], lds as usize, [params, extra]))
}

#[cfg(not(hip5))]
#[no_mangle]
pub unsafe extern "C" fn hipExtModuleLaunchKernel(
    f: usize,
    gx: u32,
    gy: u32,
    gz: u32,
    x: u32,
    y: u32,
    z: u32,
    lds: usize,
    _stream: usize,
    params: *const usize,
    extra: *const usize,
    start: usize,
    stop: usize,
    flags: u32,
) -> u32 {
    call(|state| {
        require(
            [gx % x, gy % y, gz % z, flags] == [0; 4],
            INVALID_VALUE,
            "the grid is in work-items",
        )?;
        state.record(start)?;
        state.launch(f, [[gx / x, gy / y, gz / z], [x, y, z]], lds, [params, extra])?;
        state.record(stop)
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipEventCreate(event: *mut usize) -> u32 {
    call(|state| {
        state.events.push(None);
        Ok(*event = state.events.len())
    })
}

#[no_mangle]
pub extern "C" fn hipEventDestroy(event: usize) -> u32 {
    call(|state| state.record(event).map(|()| state.events[event - 1] = None))
}

#[no_mangle]
pub extern "C" fn hipEventRecord(event: usize, _stream: usize) -> u32 {
    call(|state| state.record(event))
}

#[no_mangle]
pub extern "C" fn hipEventSynchronize(event: usize) -> u32 {
    // A caller that times by the clock then spends its time asleep, as it does with a real GPU.
    thread::sleep(Duration::from_millis(1));
    call(|state| {
        state.synchronise()?;
        Ok(state.events[event - 1].iter_mut().for_each(|(_, done)| *done = true))
    })
}

#[no_mangle]
pub unsafe extern "C" fn hipEventElapsedTime(
    milliseconds: *mut f32,
    start: usize,
    stop: usize,
) -> u32 {
    call(|state| {
        let both = state.events[start - 1].zip(state.events[stop - 1]);
        require(both.is_some(), INVALID_HANDLE, "both events were recorded")?;
        let ((from, _), (to, done)) = both.unwrap();
        require(done, 600, "the stop event has been waited for")?;
        Ok(*milliseconds = (to - from) as f32)
    })
}
