//! LLVM's C API, loaded at run time. It may crash or hang, so only the worker calls it.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;
use rustc_hash::FxHashMap;

use crate::assembler::{Decoded, Settings};
use crate::process::{Failure, Output};
use isa::Words;

const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";
/// Past this many messages, the worker gives its first ones as its last words.
const MESSAGE_LIMIT: usize = 5000;
const STDERR_COPY_BYTES: usize = 3500;

/// Any of LLVM's opaque references.
type Ref = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($field:ident = $symbol:literal fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Functions {
            fn find(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: each signature is that of `llvm-c`, which keeps them stable.
                unsafe { Ok(Self { $($field: *library.get($symbol)?,)* }) }
            }
        }
    };
}

functions! {
    init_info = "LLVMInitializeAMDGPUTargetInfo" fn();
    init_target = "LLVMInitializeAMDGPUTarget" fn();
    init_mc = "LLVMInitializeAMDGPUTargetMC" fn();
    init_printer = "LLVMInitializeAMDGPUAsmPrinter" fn();
    init_parser = "LLVMInitializeAMDGPUAsmParser" fn();
    init_disassembler = "LLVMInitializeAMDGPUDisassembler" fn();
    target_named = "LLVMGetTargetFromName" fn(Text) -> Ref;
    new_machine = "LLVMCreateTargetMachine" fn(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    new_context = "LLVMContextCreate" fn() -> Ref;
    drop_context = "LLVMContextDispose" fn(Ref);
    set_handler = "LLVMContextSetDiagnosticHandler" fn(Ref, extern "C" fn(Ref, Ref), Ref);
    description = "LLVMGetDiagInfoDescription" fn(Ref) -> *mut c_char;
    severity = "LLVMGetDiagInfoSeverity" fn(Ref) -> c_int;
    drop_message = "LLVMDisposeMessage" fn(*mut c_char);
    new_module = "LLVMModuleCreateWithNameInContext" fn(Text, Ref) -> Ref;
    set_triple = "LLVMSetTarget" fn(Ref, Text);
    set_assembly = "LLVMSetModuleInlineAsm2" fn(Ref, Text, usize);
    int32_type = "LLVMInt32TypeInContext" fn(Ref) -> Ref;
    integer = "LLVMConstInt" fn(Ref, u64, c_int) -> Ref;
    as_metadata = "LLVMValueAsMetadata" fn(Ref) -> Ref;
    add_flag = "LLVMAddModuleFlag" fn(Ref, c_uint, Text, usize, Ref);
    emit = "LLVMTargetMachineEmitToMemoryBuffer" fn(Ref, Ref, c_int, *mut *mut c_char, *mut Ref) -> c_int;
    buffer_start = "LLVMGetBufferStart" fn(Ref) -> *const u8;
    buffer_size = "LLVMGetBufferSize" fn(Ref) -> usize;
    drop_buffer = "LLVMDisposeMemoryBuffer" fn(Ref);
    new_disassembler = "LLVMCreateDisasmCPUFeatures" fn(Text, Text, Text, Ref, c_int, Text, Text) -> Ref;
    decode = "LLVMDisasmInstruction" fn(Ref, *const u8, u64, u64, *mut u8, usize) -> usize;
}

/// A loaded `libLLVM`. It is never unloaded, and what it caches lives as long as the process.
pub struct Llvm {
    api: Functions,
    machines: FxHashMap<Settings, Ref>,
    disassemblers: FxHashMap<Settings, Ref>,
}

// SAFETY: LLVM's objects belong to no thread, and `&mut self` keeps their use to one at a time.
unsafe impl Send for Llvm {}

/// What the diagnostic handler collects during one call.
struct Log<'a> {
    api: &'a Functions,
    text: String,
    messages: usize,
    failed: bool,
}

impl Llvm {
    pub fn load(path: &Path) -> Result<Self, Failure> {
        let cause = |error: libloading::Error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        };
        // SAFETY: this runs the library's initialisers, and it is an LLVM that the user installed.
        let library = unsafe { Library::new(path) }.map_err(cause).map_err(Failure::Unusable)?;
        let api = Functions::find(Box::leak(Box::new(library)));
        let api = api.map_err(|_| Failure::UnknownTarget("any AMD GPU".into()))?;
        let targets = [api.init_info, api.init_target, api.init_mc];
        for init in
            targets.into_iter().chain([api.init_printer, api.init_parser, api.init_disassembler])
        {
            // SAFETY: these take nothing and may be called more than once.
            unsafe { init() };
        }
        Ok(Self { api, machines: FxHashMap::default(), disassemblers: FxHashMap::default() })
    }

    /// Assembles `text` as the inline assembly of an empty module.
    pub fn assemble(&mut self, text: &str, settings: Settings) -> Result<Output, Failure> {
        const OBJECT_FILE: c_int = 1;
        const VERSION_FLAG: &str = "amdhsa_code_object_version";
        let machine = self.machine(settings)?;
        let api = &self.api;
        let mut log = Log { api, text: String::new(), messages: 0, failed: false };
        // SAFETY: every reference comes from this library and is used before its owner is
        // disposed of. The context owns the module, and `log` outlives the context. LLVM copies
        // the strings, whose lengths it is given.
        let object = unsafe {
            let context = (api.new_context)();
            (api.set_handler)(context, collect, (&raw mut log).cast());
            let module = (api.new_module)(c"".as_ptr(), context);
            (api.set_triple)(module, TRIPLE.as_ptr());
            let version = u64::from(settings.version) * 100;
            let version = (api.as_metadata)((api.integer)((api.int32_type)(context), version, 0));
            (api.add_flag)(module, 0, VERSION_FLAG.as_ptr().cast(), VERSION_FLAG.len(), version);
            (api.set_assembly)(module, text.as_ptr().cast(), text.len());
            let mut error = null_mut();
            let mut buffer = null_mut();
            let object = if (api.emit)(machine, module, OBJECT_FILE, &mut error, &mut buffer) == 0 {
                let start = (api.buffer_start)(buffer);
                let size = (api.buffer_size)(buffer);
                Ok(std::slice::from_raw_parts(start, size).to_vec())
            } else {
                Err(Failure::Unusable(api.take_message(error)))
            };
            (api.drop_buffer)(buffer);
            (api.drop_context)(context);
            object
        }?;
        Ok(Output { product: (!log.failed).then_some(object), log: log.text })
    }

    /// Decodes the instruction at the start of each run of words.
    pub fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
    ) -> Result<Vec<Option<Decoded>>, Failure> {
        let disassembler = self.disassembler(settings)?;
        let mut buffer = [0; 512];
        let decode = |run: &Words| {
            let bytes: Vec<u8> = run.iter().flat_map(|word| word.to_le_bytes()).collect();
            let size = bytes.len() as u64;
            let room = buffer.len();
            // SAFETY: LLVM reads at most `size` bytes and writes at most `room`, the NUL included.
            let length = unsafe {
                (self.api.decode)(disassembler, bytes.as_ptr(), size, 0, buffer.as_mut_ptr(), room)
            };
            let text = CStr::from_bytes_until_nul(&buffer).ok().filter(|_| length >= 4)?;
            Some(Decoded { length_words: length / 4, text: text.to_string_lossy().trim().into() })
        };
        Ok(runs.iter().map(decode).collect())
    }

    fn machine(&mut self, settings: Settings) -> Result<Ref, Failure> {
        const NO_OPTIMISATION: c_int = 0;
        const POSITION_INDEPENDENT: c_int = 2;
        let api = &self.api;
        // SAFETY: the strings end in NUL and outlive the call, and the target is not null.
        cached(&mut self.machines, settings, |cpu, features| unsafe {
            let target = (api.target_named)(c"amdgcn".as_ptr());
            if target.is_null() {
                return target;
            }
            let triple = TRIPLE.as_ptr();
            (api.new_machine)(
                target,
                triple,
                cpu,
                features,
                NO_OPTIMISATION,
                POSITION_INDEPENDENT,
                0,
            )
        })
    }

    fn disassembler(&mut self, settings: Settings) -> Result<Ref, Failure> {
        let api = &self.api;
        // SAFETY: the strings end in NUL and outlive the call, and the callbacks may be null.
        cached(&mut self.disassemblers, settings, |cpu, features| unsafe {
            (api.new_disassembler)(TRIPLE.as_ptr(), cpu, features, null_mut(), 0, null(), null())
        })
    }
}

/// The reference for these settings, made from the processor's name and the features if need be.
fn cached(
    cache: &mut FxHashMap<Settings, Ref>,
    settings: Settings,
    make: impl FnOnce(Text, Text) -> Ref,
) -> Result<Ref, Failure> {
    let name = settings.target.processor.name;
    let made = *cache.entry(settings).or_insert_with(|| {
        let [cpu, features] = [name.into(), settings.features().join(",")]
            .map(|text: String| CString::new(text).unwrap_or_default());
        make(cpu.as_ptr(), features.as_ptr())
    });
    if made.is_null() { Err(Failure::UnknownTarget(name.into())) } else { Ok(made) }
}

impl Functions {
    /// # Safety
    ///
    /// `message` must be a string that LLVM allocated and that is not used again.
    unsafe fn take_message(&self, message: *mut c_char) -> String {
        // SAFETY: by the caller's promise.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.drop_message)(message);
            text
        }
    }
}

extern "C" fn collect(diagnostic: Ref, log: Ref) {
    // SAFETY: `log` is the `Log` that `assemble` registered, which it leaves alone meanwhile, and
    // `diagnostic` is valid during this call.
    let (log, severity, description) = unsafe {
        let log = &mut *log.cast::<Log>();
        let api = log.api;
        (log, (api.severity)(diagnostic), api.take_message((api.description)(diagnostic)))
    };
    let label = match severity {
        0 => "error",
        1 => "warning",
        _ => "note",
    };
    log.failed |= severity == 0;
    log.messages += 1;
    if log.messages < MESSAGE_LIMIT {
        let message = format!("{label}: {}\n", description.trim_end());
        log.text += &message;
        // LLVM goes on to write an object after errors, and can crash on the way.
        if log.failed && log.text.len() < STDERR_COPY_BYTES && worker::is_enabled() {
            eprint!("{message}");
        }
    } else if log.failed {
        // The C API has no way to stop, and a macro that calls itself twice fails a million times.
        std::process::abort();
    }
}
