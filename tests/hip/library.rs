//! A stand-in for `libamdhip64`, for what the real one cannot give a test: made-up times, several
//! GPUs, a GPU that is wrong, and any GPU at all where only Rust is installed.
//!
//! It runs no GPU code, and takes every kernel to be `(float *out, float value)`. The file that
//! `FAKE_HIP` names says, in `key=value` words, which GPUs there are and what a launch does. It is
//! read at every call. The first launch, and one that hangs, are logged in `FAKE_HIP` + `.log`.

#![allow(non_snake_case, clippy::missing_safety_doc)]

use std::cell::RefCell;
use std::ffi::c_char;
use std::io::Write;
use std::time::{Duration, Instant};
use std::{env, fs, process, slice, thread};

#[derive(Default)]
struct State {
    device: i32,
    launches: u32,
    first_launch: Option<Instant>,
    last_milliseconds: f64,
}

thread_local!(static STATE: RefCell<State> = RefCell::default());

fn setting(key: &str) -> Option<String> {
    let script = fs::read_to_string(env::var("FAKE_HIP").ok()?).ok()?;
    let mut words = script.split_whitespace();
    words.find_map(|word| Some(word.strip_prefix(key)?.strip_prefix('=')?.into()))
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

impl State {
    unsafe fn launch(&mut self, workgroups: u32, kernarg: *const *mut f32) {
        let out = kernarg.read_unaligned();
        let value = kernarg.add(1).cast::<f32>().read_unaligned();
        match setting("kernel").as_deref() {
            None => *out = value,
            Some("wrong") => *out = value + 1.0,
            Some("copy") => out.copy_from(kernarg.add(1).read_unaligned(), 64),
            Some("hang") => {
                log(&format!("hanging pid={}", process::id()));
                thread::sleep(Duration::from_secs(600));
            }
            Some(_) => {}
        }
        if self.launches == 0 {
            log(&format!("launch device={} workgroups={workgroups}", self.device));
        }
        self.launches += 1;
        self.last_milliseconds = f64::from(workgroups) * self.microseconds_per_workgroup() / 1000.0;
        // A caller that times by the clock then spends its time asleep, as it does with a real GPU.
        thread::sleep(Duration::from_millis(1));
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
}

/// Exports functions that always succeed. One may leave out its last parameters, or all.
macro_rules! succeed {
    ($($name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[no_mangle]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            $body
            0
        }
    )*};
}

succeed! {
    // The real runtime logs to standard output when asked to, which must not break the protocol.
    hipInit() { println!("hipInit"); }
    hipRuntimeGetVersion(version: *mut i32) { *version = 60_342_134; }
    hipGetDeviceCount(count: *mut i32) { *count = gpus().len() as i32; }
    hipSetDevice(device: i32) { STATE.with_borrow_mut(|state| state.device = device); }
    hipGetDevicePropertiesR0600(out: *mut u8, device: i32) {
        let out = slice::from_raw_parts_mut(out, 1472);
        let target = &gpus()[device as usize];
        out[..8].copy_from_slice(b"Test GPU");
        out[1160..][..target.len()].copy_from_slice(target.as_bytes());
        out[388..][..4].copy_from_slice(&304u32.to_le_bytes());
    }
    hipMalloc(address: *mut *mut u64, size: usize) {
        *address = vec![0; size.div_ceil(8)].leak().as_mut_ptr();
    }
    hipMemcpy(to: *mut u8, from: *const u8, length: usize) { to.copy_from(from, length); }
    hipExtModuleLaunchKernel(
        _: usize, items: u32, _: u32, _: u32, size: u32, _: u32, _: u32, _: usize, _: usize,
        _: usize, extra: *const *const *mut f32
    ) {
        STATE.with_borrow_mut(|state| state.launch(items / size, *extra.add(1)));
    }
    hipEventElapsedTime(milliseconds: *mut f32) {
        *milliseconds = STATE.with_borrow(|state| state.last_milliseconds) as f32;
    }
    hipFree() {}
    hipModuleLoadData() {}
    hipModuleUnload() {}
    hipModuleGetFunction() {}
    hipModuleLaunchKernel() {}
    hipStreamAddCallback() {}
    hipEventCreate() {}
    hipEventDestroy() {}
    hipEventRecord() {}
    hipEventQuery() {}
    hipEventSynchronize() {}
}

#[no_mangle]
pub extern "C" fn hipGetErrorString() -> *const c_char {
    c"some error".as_ptr()
}
