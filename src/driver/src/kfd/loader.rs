//! From the address of a descriptor to the code that it belongs to.
//!
//! ROCr does the loading. We are shown each file beforehand, and know it again in device memory by
//! its contents. Only code that is launched is decoded.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustix::process::Pid;

use super::space::{Allocation, Space};
use crate::findings::DRIVER_LACKS;
use crate::linux::lock::lock;
use crate::record::RUNTIME_PREFIX;
use base::Cancel;
use code_object::{CodeObject, Program};
use diagnostic::{Diagnostic, Origin};
use emulator::Module;
use isa::Target;
use toolchain::{Built, Job, Toolchain};

/// ROCm's largest code objects are a few hundred megabytes.
const FILE_LIMIT_BYTES: u64 = 2 << 30;
/// ROCr's own kernels are a page or two.
const BARE_LIMIT_BYTES: u64 = 64 << 10;

/// Why there is no code to run. A cancelled decoding has no finding.
type Refusal = Vec<Diagnostic>;

/// The code of one process.
pub struct Loader {
    pid: Pid,
    /// Files that have not been found in memory yet, the latest last.
    announced: Vec<File>,
    /// By the address at which each is loaded.
    loaded: BTreeMap<u64, File>,
    /// By the address of the descriptor.
    kernels: BTreeMap<u64, Code>,
}

struct File {
    object: CodeObject,
    /// What findings call it.
    path: PathBuf,
}

/// A kernel that is ready to launch.
#[derive(Clone)]
pub struct Code {
    pub module: Arc<Module>,
    pub program: Arc<Program>,
    pub is_runtimes: bool,
}

/// Decodes for all processes, so that code which many load is one program with one set of findings.
pub struct Decoder {
    toolchain: Option<Toolchain>,
    programs: Vec<Arc<Program>>,
}

impl Loader {
    pub fn new(pid: Pid) -> Self {
        Self { pid, announced: Vec::new(), loaded: BTreeMap::new(), kernels: BTreeMap::new() }
    }

    /// Keeps a copy of a file in the process's memory. One that is unreadable fails its launches.
    pub fn announce(&mut self, space: &Space, address: u64, bytes: u64) {
        let mut contents = vec![0; bytes.min(FILE_LIMIT_BYTES) as usize];
        let object = space
            .host
            .read_exact_at(&mut contents, address)
            .ok()
            .map(|()| CodeObject::parse(contents));
        let Some(Ok(object)) = object else {
            return tracing::debug!(address, bytes, "cannot read a code object");
        };
        let path = self.file_mapped_at(address).unwrap_or_else(|| "<code object in memory>".into());
        tracing::debug!(?path, kernels = object.kernels.len(), "a code object is being loaded");
        self.announced.push(File { object, path });
    }

    fn file_mapped_at(&self, address: u64) -> Option<PathBuf> {
        let maps = fs::read_to_string(format!("/proc/{}/maps", self.pid.as_raw_pid())).ok()?;
        maps.lines().find_map(|line| {
            let mut ends = line.split([' ', '-']).map(|end| u64::from_str_radix(end, 16).ok());
            let holds = (ends.next()??..ends.next()??).contains(&address);
            holds.then(|| Some(line[line.find('/')?..].into()))?
        })
    }

    /// Drops the code that lay in memory which has been freed.
    pub fn forget(&mut self, addresses: Range<u64>) {
        self.loaded.remove(&addresses.start);
        self.kernels.extract_if(addresses, |_, _| true).for_each(drop);
    }

    /// The kernel whose descriptor is at `descriptor`, in `allocation`.
    pub fn kernel(
        &mut self,
        descriptor: u64,
        allocation: &Allocation,
        space: &Space,
        (decoder, target): (&Mutex<Decoder>, Target),
        cancel: &Cancel,
    ) -> Result<Code, Refusal> {
        if let Some(code) = self.kernels.get(&descriptor) {
            return Ok(code.clone());
        }
        let base = allocation.addresses.start;
        if !self.loaded.contains_key(&base)
            && let Some(index) =
                self.announced.iter().rposition(|it| is_at(&it.object, space, base))
        {
            self.loaded.insert(base, self.announced.remove(index));
        }
        let (program, is_runtimes) = match self.loaded.get(&base) {
            Some(file) => lock(decoder).kernel_of(file, descriptor - base, cancel)?,
            None => (
                lock(decoder).bare(bare_object(descriptor, allocation, space, target)?, cancel)?,
                true,
            ),
        };
        let mut neighbours = self.kernels.range(allocation.addresses.clone()).map(|(_, code)| code);
        let module = match neighbours.find(|code| Arc::ptr_eq(&code.program, &program)) {
            Some(code) => code.module.clone(),
            None => Arc::new(Module::new(program.clone(), base)),
        };
        let code = Code { module, program, is_runtimes };
        self.kernels.insert(descriptor, code.clone());
        Ok(code)
    }
}

/// Whether memory holds the object's code and descriptors. The loader patches only what is writable,
/// but the program may have set its `__constant__` variables, which lie beside the descriptors.
fn is_at(object: &CodeObject, space: &Space, base: u64) -> bool {
    object.sections.iter().filter(|it| it.loaded && !it.writable).all(|section| {
        let expected = object.contents(section);
        let mut found = vec![0; expected.len()];
        if !found.is_empty() && space.read(base.wrapping_add(section.address), &mut found).is_err()
        {
            return false;
        }
        for variable in object.variables().filter(|it| section.addresses().contains(&it.address)) {
            let start = ((variable.address - section.address) as usize).min(found.len());
            let bytes = start..start.saturating_add(variable.size as usize).min(found.len());
            found[bytes.clone()].copy_from_slice(&expected[bytes]);
        }
        found == expected
    })
}

/// ROCr's own kernels have no file: they are a descriptor, and code up to the end of its allocation.
fn bare_object(
    descriptor: u64,
    allocation: &Allocation,
    space: &Space,
    target: Target,
) -> Result<CodeObject, Refusal> {
    /// Where a descriptor holds the distance to its code.
    const ENTRY_OFFSET: u64 = 16;
    let Range { start, end } = allocation.addresses;
    let read = || {
        let entry = descriptor.checked_add_signed(space.get(descriptor + ENTRY_OFFSET).ok()?)?;
        let is_bare = descriptor == start && entry > start && end - start <= BARE_LIMIT_BYTES;
        let mut code = vec![0; end.checked_sub(entry).filter(|_| is_bare)? as usize];
        space.read(entry, &mut code).ok()?;
        code.truncate((code.iter().rposition(|&byte| byte != 0)? + 1).next_multiple_of(4));
        Some(CodeObject::of_code(target, entry - start, code))
    };
    read().ok_or_else(|| unknown("it is in no code object that wavebench could read"))
}

fn unknown(why: &str) -> Refusal {
    let message = format!("the virtual GPU cannot run a kernel, because {why}");
    vec![Diagnostic::blocked(&DRIVER_LACKS, Origin::Emulator, message)]
}

impl Decoder {
    /// One that has no need to decode these.
    pub fn knowing(programs: Vec<Arc<Program>>) -> Self {
        Self { toolchain: None, programs }
    }

    fn toolchain(&mut self) -> &mut Toolchain {
        self.toolchain.get_or_insert_with(|| Toolchain::new(toolchain::Choice::default()))
    }

    /// A program with the kernel whose descriptor has this address in the file, and whether that
    /// kernel is the runtime's.
    fn kernel_of(
        &mut self,
        file: &File,
        descriptor: u64,
        cancel: &Cancel,
    ) -> Result<(Arc<Program>, bool), Refusal> {
        let kernel = file.object.kernels.iter().find(|it| it.descriptor_address == descriptor);
        let name = &kernel.ok_or_else(|| unknown("no descriptor is at its address"))?.name;
        let is_runtimes = name.starts_with(RUNTIME_PREFIX);
        let has_it = |it: &&Arc<Program>| {
            it.object.bytes == file.object.bytes && it.object.kernel(name).is_some()
        };
        if let Some(program) = self.programs.iter().find(has_it) {
            return Ok((program.clone(), is_runtimes));
        }
        let built = if is_runtimes {
            let mut object = file.object.clone();
            object.keep_kernels(|kernel| kernel.name == *name);
            self.toolchain().decode(object, cancel)
        } else {
            let contents = Some(file.object.bytes.clone());
            let job = Job {
                path: file.path.clone(),
                contents,
                launched: vec![name.clone()],
                ..Job::default()
            };
            let mut built = self.toolchain().build(&job, &mut || None, cancel);
            built.program.iter_mut().for_each(toolchain::use_debug_lines);
            built
        };
        tracing::debug!(kernel = name, "decoded");
        Ok((self.keep(built)?, is_runtimes))
    }

    fn bare(&mut self, object: CodeObject, cancel: &Cancel) -> Result<Arc<Program>, Refusal> {
        if let Some(program) = self.programs.iter().find(|it| it.object.bytes == object.bytes) {
            return Ok(program.clone());
        }
        let built = self.toolchain().decode(object, cancel);
        self.keep(built)
    }

    fn keep(&mut self, built: Built) -> Result<Arc<Program>, Refusal> {
        let program = Arc::new(built.program.ok_or(built.diagnostics)?);
        self.programs.push(program.clone());
        Ok(program)
    }
}
