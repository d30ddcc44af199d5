//! This process's connections to wavebench. None is made until the process opens the device.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, PoisonError};

use crate::wire::{self, Message};

/// The open device.
pub struct Client {
    /// Stands for `/dev/kfd` and the render node. The offsets that the driver hands out are places
    /// in this file, so `mmap` needs no replacing.
    pub memory: File,
    identity: (u64, u64),
    socket: PathBuf,
    lifeline: UnixStream,
    /// A call has a connection to itself, since one thread may wait while others go on.
    idle: Mutex<Vec<UnixStream>>,
}

thread_local! {
    /// The address and the size that the program is asking the runtime for, before any rounding.
    pub static ASKED: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

static CLIENT: AtomicPtr<Client> = AtomicPtr::new(null_mut());

/// `struct msghdr`.
#[repr(C)]
struct Envelope<'a> {
    name: [usize; 2],
    parts: &'a io::IoSlice<'a>,
    part_count: usize,
    control: &'a Rights,
    control_bytes: usize,
    flags: c_int,
}

/// `struct cmsghdr`, with two descriptors.
#[repr(C)]
struct Rights {
    bytes: usize,
    level: c_int,
    kind: c_int,
    descriptors: [c_int; 2],
}

unsafe extern "C" {
    fn memfd_create(name: *const c_char, flags: c_uint) -> c_int;
    fn sendmsg(socket: c_int, envelope: &Envelope, flags: c_int) -> isize;
    fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    fn pthread_atfork(before: usize, parent: usize, child: extern "C" fn()) -> c_int;
}

/// A file of the folder that wavebench made for this run.
pub fn shared_file(name: &str) -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os(wire::FOLDER_VARIABLE)?).join(name))
}

impl Client {
    /// The device, if this process has opened it.
    pub fn current() -> Option<&'static Self> {
        // SAFETY: it is null, or a box that was leaked.
        unsafe { CLIENT.load(Acquire).as_ref() }
    }

    /// The device, if `descriptor` is open on it.
    pub fn of(descriptor: c_int) -> Option<&'static Self> {
        let client = Self::current().filter(|_| descriptor >= 0)?;
        // SAFETY: the file is only asked what it is, and is not closed.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        (identity(&file).ok()? == client.identity).then_some(client)
    }

    /// A new descriptor for the device.
    pub fn open() -> io::Result<c_int> {
        static OPENING: Mutex<()> = Mutex::new(());
        let _alone = OPENING.lock();
        let client = match Self::current() {
            Some(client) => client,
            None => {
                let client = Box::leak(Box::new(Self::connect()?));
                CLIENT.store(client, Release);
                // SAFETY: the handler takes no lock, and this library is never unloaded.
                unsafe { pthread_atfork(0, 0, forget_in_child) };
                client
            }
        };
        Ok(client.memory.try_clone()?.into_raw_fd())
    }

    fn connect() -> io::Result<Self> {
        const MFD_CLOEXEC: c_uint = 1;
        let socket = shared_file(wire::SOCKET).ok_or(io::ErrorKind::NotFound)?;
        let mut lifeline = UnixStream::connect(&socket)?;
        // SAFETY: the name ends in a zero, and nothing else owns the new descriptor.
        let memory = unsafe {
            File::from_raw_fd(checked(memfd_create(c"wavebench-gpu".as_ptr(), MFD_CLOEXEC))?)
        };
        let own = File::options().read(true).write(true).open("/proc/self/mem")?;
        let mut message = Message::new(Message::OPEN);
        send_with(&lifeline, message.as_bytes(), [memory.as_raw_fd(), own.as_raw_fd()])?;
        lifeline.read_exact(message.as_bytes())?;
        die_with(&lifeline)?;
        Ok(Self { identity: identity(&memory)?, memory, socket, lifeline, idle: Mutex::default() })
    }

    /// Sends a request, and replaces it with its answer if it has one.
    pub fn call(&self, message: &mut Message) -> io::Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut connection = spare.map_or_else(|| UnixStream::connect(&self.socket), Ok)?;
        connection.write_all(message.as_bytes())?;
        if message.kind != Message::RING {
            connection.read_exact(message.as_bytes())?;
        }
        idle().push(connection);
        Ok(())
    }
}

/// As with the real driver, a child has no GPU until it opens one of its own.
extern "C" fn forget_in_child() {
    if let Some(client) = Client::current() {
        CLIENT.store(null_mut(), Release);
        // SAFETY: the client is now out of reach, and is never dropped.
        unsafe {
            close(client.lifeline.as_raw_fd());
            close(client.memory.as_raw_fd());
        }
    }
}

fn send_with(socket: &UnixStream, bytes: &[u8], descriptors: [c_int; 2]) -> io::Result<()> {
    const SOL_SOCKET: c_int = 1;
    const SCM_RIGHTS: c_int = 1;
    let control_bytes = size_of::<Rights>();
    let envelope = Envelope {
        name: [0; 2],
        parts: &io::IoSlice::new(bytes),
        part_count: 1,
        control: &Rights { bytes: control_bytes, level: SOL_SOCKET, kind: SCM_RIGHTS, descriptors },
        control_bytes,
        flags: 0,
    };
    // SAFETY: the envelope points at live data of the sizes that it states.
    checked(unsafe { sendmsg(socket.as_raw_fd(), &envelope, 0) } as c_int).map(drop)
}

/// Has the kernel kill this process when the far end closes. It would wait for its GPU for ever.
fn die_with(socket: &UnixStream) -> io::Result<()> {
    const F_SETFL: c_int = 4;
    const F_SETOWN: c_int = 8;
    const F_SETSIG: c_int = 10;
    const O_ASYNC: c_int = 0o20000;
    const SIGKILL: c_int = 9;
    let steps = [(F_SETOWN, std::process::id() as c_int), (F_SETSIG, SIGKILL), (F_SETFL, O_ASYNC)];
    for (command, value) in steps {
        // SAFETY: each of these commands takes one integer.
        checked(unsafe { fcntl(socket.as_raw_fd(), command, value) })?;
    }
    Ok(())
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|it| (it.dev(), it.ino()))
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
