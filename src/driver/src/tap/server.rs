//! Follows the code that each process loads, and decides what becomes of each dispatch.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, RwLock};

use rustc_hash::FxHashMap;

use super::held::{Held, Loaded, Placed};
use super::wire::Frame;
use super::{recording, replacing};
use crate::captured::{Noticed, Tapped};
use crate::findings::{CANNOT_CAPTURE, CANNOT_REPLACE};
use crate::linux::folder::accept;
use crate::linux::lock::lock;
use crate::record::{RUNTIME_PREFIX, short_name};
use crate::settings::{Replacement, Tap};
use code_object::{CodeObject, NameMatch};
use diagnostic::{Code, Diagnostic, Origin};
use emulator::Packet;

/// A program whose sizes change with every launch would otherwise fill the memory.
const MOST_NOTICED: usize = 100_000;

pub struct Server {
    tap: Tap,
    seen: Mutex<Seen>,
    /// Read while a record is being written, so that stopping can wait for that.
    writing: RwLock<()>,
}

/// Of all processes together.
#[derive(Default)]
struct Seen {
    tapped: Tapped,
    kernels: Vec<Known>,
}

/// A kernel, wherever it has been loaded.
struct Known {
    object: Arc<CodeObject>,
    symbol: String,
    name: String,
    launches: u64,
    /// The index of its latest entry among the launches.
    latest: Option<usize>,
}

/// What is kept of one process.
#[derive(Default)]
struct Process {
    /// By where each has its address 0.
    code: BTreeMap<u64, Loaded>,
    /// By the address of each descriptor that has been launched.
    targets: FxHashMap<u64, Option<Arc<Target>>>,
}

/// A kernel of the program's, in one process.
struct Target {
    theirs: Placed,
    ours: Option<Placed>,
    /// Its index in [`Seen::kernels`].
    known: usize,
}

impl Server {
    pub fn start(listener: UnixListener, tap: Tap) -> Arc<Self> {
        let server = Arc::new(Self { tap, seen: Mutex::default(), writing: RwLock::default() });
        let accepting = server.clone();
        accept(listener, move |_, connection| accepting.serve(&connection));
        server
    }

    pub fn stop(&self) -> Tapped {
        let _written = self.writing.write();
        let mut seen = lock(&self.seen);
        let is_launched = |it: &&Replacement| {
            seen.kernels.iter().any(|known| known.name == it.name || known.symbol == it.name)
        };
        let idle: Vec<_> = self.tap.replacements.iter().filter(|it| !is_launched(it)).collect();
        for replacement in idle {
            let message = format!("the program launched no kernel `{}`", replacement.name);
            let finding = Diagnostic::blocked(&CANNOT_REPLACE, Origin::Launch, message);
            seen.tapped
                .diagnostics
                .push(finding.with_help("`wavebench capture --list` gives the names"));
        }
        std::mem::take(&mut seen.tapped)
    }

    fn refuse(&self, code: &Code, message: String) {
        let finding = Diagnostic::blocked(code, Origin::Launch, message);
        let findings = &mut lock(&self.seen).tapped.diagnostics;
        findings.extend((!findings.contains(&finding)).then_some(finding));
    }

    fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        let mut process = Process::default();
        loop {
            let Frame { kind, number, bytes } = Frame::receive(stream)?;
            match kind {
                Frame::LOADED => match CodeObject::parse(bytes) {
                    Ok(object) => process.add(Loaded { object: object.into(), base: number }),
                    Err(error) => tracing::debug!(%error, "cannot read a code object"),
                },
                Frame::DISPATCH => {
                    let mut held =
                        Held::new(stream, *bytes.first_chunk().ok_or(io::ErrorKind::InvalidData)?);
                    self.dispatch(&mut held, &mut process);
                    held.release()?;
                }
                _ => {
                    let reason = String::from_utf8_lossy(&bytes);
                    self.refuse(
                        &CANNOT_CAPTURE,
                        format!("this ROCr cannot be tapped, because {reason}"),
                    );
                }
            }
            Frame::new(Frame::GO_ON, 0, []).send(stream)?;
        }
    }

    fn dispatch(&self, held: &mut Held, process: &mut Process) {
        let packet = Packet::parse(&held.packet, 0, 0, 0);
        let Process { code, targets } = process;
        let target = targets
            .entry(packet.descriptor)
            .or_insert_with(|| self.target(held, code, packet.descriptor));
        let Some(Target { theirs, ours, known }) = target.as_deref() else { return };
        let launch = lock(&self.seen).count(*known, &packet, theirs, ours.is_some());
        let name = launch.name.clone();
        let cannot_share = |error| {
            self.refuse(
                &CANNOT_REPLACE,
                format!(
                    "`{name}` and its replacement do not share their variables, because {error}"
                ),
            )
        };
        let mut twins = Vec::new();
        if let Some(ours) = ours {
            replacing::redirect(held, ours, theirs);
            twins =
                replacing::copy_in(held, ours, theirs).map_err(cannot_share).unwrap_or_default();
        }
        let is_named = |filter: &String| {
            *filter == name || NameMatch::of(&theirs.kernel.name, filter) > NameMatch::None
        };
        let capture = self.tap.capture.as_ref();
        if let Some(capture) = capture
            .filter(|it| it.number == launch.first && it.kernel.as_ref().is_none_or(is_named))
        {
            match recording::record(held, ours.as_ref().unwrap_or(theirs), launch) {
                Ok(captured) => {
                    let _writing = self.writing.read();
                    (capture.keep)(captured);
                }
                Err(error) => self
                    .refuse(&CANNOT_CAPTURE, format!("`{name}` is not recorded, because {error}")),
            }
        }
        replacing::copy_out(held, twins).unwrap_or_else(cannot_share);
    }

    /// The program's kernel at a descriptor. The runtime's own are let by.
    fn target(
        &self,
        held: &Held,
        code: &BTreeMap<u64, Loaded>,
        descriptor: u64,
    ) -> Option<Arc<Target>> {
        let found = code.range(..=descriptor).next_back().and_then(|(base, code)| {
            let kernel =
                code.object.kernels.iter().find(|it| it.descriptor_address == descriptor - base)?;
            Some(Placed { code: code.clone(), kernel: kernel.clone() })
        });
        let Some(theirs) = found else {
            let message =
                "a launch was let by, because it is of no code object that wavebench could read";
            let finding = Diagnostic::warning(&CANNOT_CAPTURE, Origin::Launch, message);
            lock(&self.seen).tapped.diagnostics.push(finding);
            return None;
        };
        if theirs.kernel.name.starts_with(RUNTIME_PREFIX) {
            return None;
        }
        let (known, name) = lock(&self.seen).identify(&theirs);
        // Triton gives every variant of a kernel the same symbol, and one file stands for one variant.
        let is_first =
            name == short_name(&theirs.kernel.name) || theirs.kernel.name.starts_with("_Z");
        let is_meant =
            |it: &&Replacement| it.name == name || is_first && it.name == theirs.kernel.name;
        let ours = self.tap.replacements.iter().find(is_meant).and_then(|it| {
            let refuse = |why| {
                self.refuse(&CANNOT_REPLACE, format!("`{name}` is not replaced, because {why}"))
            };
            place(it, &theirs, held).map_err(refuse).ok()
        });
        Some(Arc::new(Target { theirs, ours, known }))
    }
}

/// Loads a replacement beside the kernel that it stands in for.
fn place(replacement: &Replacement, theirs: &Placed, held: &Held) -> io::Result<Placed> {
    let object = &replacement.program.object;
    let kernel = object.kernel(&replacement.kernel).ok_or(io::ErrorKind::NotFound)?.clone();
    replacing::misfit(&kernel, &theirs.kernel).map_or(Ok(()), |why| Err(io::Error::other(why)))?;
    Ok(Placed { code: held.load(object.clone().into())?, kernel })
}

impl Process {
    fn add(&mut self, loaded: Loaded) {
        let end = loaded.object.sections.iter().map(|it| it.addresses().end).max().unwrap_or(0);
        // Its addresses may be those of code that has been unloaded.
        let addresses = loaded.base..loaded.base.saturating_add(end);
        self.targets.retain(|descriptor, _| !addresses.contains(descriptor));
        self.code.extract_if(addresses, |_, _| true).for_each(drop);
        self.code.insert(loaded.base, loaded);
    }
}

impl Seen {
    /// The index and the name of a kernel, which is added if it is new.
    fn identify(&mut self, Placed { code, kernel }: &Placed) -> (usize, String) {
        let is_it = |it: &Known| it.symbol == kernel.name && it.object.bytes == code.object.bytes;
        let index = self.kernels.iter().position(is_it).unwrap_or(self.kernels.len());
        if index == self.kernels.len() {
            let short = short_name(&kernel.name);
            let name =
                match self.kernels.iter().filter(|it| short_name(&it.symbol) == short).count() {
                    0 => short,
                    earlier => format!("{short}-{}", earlier + 1),
                };
            let object = code.object.clone();
            self.kernels.push(Known {
                object,
                symbol: kernel.name.clone(),
                name,
                launches: 0,
                latest: None,
            });
        }
        (index, self.kernels[index].name.clone())
    }

    /// Adds a launch to the list, and describes it.
    fn count(&mut self, known: usize, packet: &Packet, of: &Placed, was_replaced: bool) -> Noticed {
        let known = &mut self.kernels[known];
        known.launches += 1;
        let launch = Noticed {
            name: known.name.clone(),
            first: known.launches,
            count: 1,
            grid: packet.workgroups(),
            workgroup: packet.workgroup,
            lds_bytes: packet.lds_bytes.saturating_sub(of.kernel.lds_bytes()),
            was_replaced,
        };
        let sizes = |it: &Noticed| (it.grid, it.workgroup, it.lds_bytes);
        let launches = &mut self.tapped.launches;
        let has_room = launches.len() < MOST_NOTICED;
        match known.latest.and_then(|index| launches.get_mut(index)) {
            Some(latest) if sizes(latest) == sizes(&launch) => latest.count += 1,
            _ if has_room => {
                known.latest = Some(launches.len());
                launches.push(launch.clone());
            }
            _ => known.latest = None,
        }
        launch
    }
}
