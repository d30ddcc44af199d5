//! Takes connections from the preloaded library, and answers them.

use std::fs::File;
use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::Pid;

use super::ioctl::Client;
use super::process::{Process, Shared};
use super::wire::Message;
use crate::linux::folder::accept;
use crate::linux::lock::lock;
use crate::record::Record;
use crate::settings::Settings;
use code_object::Program;

pub struct Server {
    shared: Arc<Shared>,
    /// The processes that have the device open. Absent once the server has stopped.
    clients: Mutex<Option<FxHashMap<Pid, Arc<Client>>>>,
}

impl Server {
    /// `own_code` is what we may load into the program ourselves, and have the source of.
    pub fn start(
        listener: UnixListener,
        settings: Settings,
        own_code: Vec<Arc<Program>>,
    ) -> Arc<Self> {
        let shared = Arc::new(Shared::new(settings, own_code));
        let server = Arc::new(Self { shared, clients: Mutex::new(Some(FxHashMap::default())) });
        let accepting = server.clone();
        accept(listener, move |peer, connection| accepting.serve(peer, connection));
        server
    }

    /// Abandons whatever is still running.
    pub fn stop(&self) -> Record {
        let clients = lock(&self.clients).take().unwrap_or_default();
        clients.values().for_each(|client| client.close());
        std::mem::take(&mut lock(&self.shared.record))
    }

    fn serve(&self, peer: Pid, mut connection: UnixStream) -> io::Result<()> {
        let (mut message, files) = receive_first(&mut connection)?;
        if message.kind == Message::OPEN {
            return self.keep_open(peer, connection, files);
        }
        let client = lock(&self.clients).as_ref().and_then(|all| all.get(&peer).cloned());
        let client = client.ok_or(io::ErrorKind::NotFound)?;
        loop {
            if let Some(mut answer) = client.answer(message) {
                connection.write_all(answer.as_bytes())?;
            }
            connection.read_exact(message.as_bytes())?;
        }
    }

    /// Gives a process its GPU, for as long as this connection lasts.
    fn keep_open(&self, peer: Pid, mut lifeline: UnixStream, files: Vec<File>) -> io::Result<()> {
        let [memory, host] = files.try_into().or(Err(io::ErrorKind::InvalidData))?;
        let client = Arc::new(Client::new(Process::new(self.shared.clone(), peer, memory, host)?));
        let stopped = io::ErrorKind::ConnectionRefused;
        let before_exec = lock(&self.clients).as_mut().ok_or(stopped)?.insert(peer, client.clone());
        before_exec.inspect(|old| old.close());
        lock(&self.shared.record).was_opened = true;
        tracing::debug!(pid = peer.as_raw_pid(), "a process has opened the virtual GPU");
        let greeted = lifeline.write_all(Message::new(0).as_bytes());
        let ended = greeted.and_then(|()| io::copy(&mut lifeline, &mut io::sink()));
        client.close();
        if let Some(clients) = lock(&self.clients).as_mut() {
            clients.retain(|_, other| !Arc::ptr_eq(other, &client));
        }
        ended.map(drop)
    }
}

/// A message, with the files that came with it.
fn receive_first(connection: &mut UnixStream) -> io::Result<(Message, Vec<File>)> {
    let mut message = Message::new(0);
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let parts = &mut [IoSliceMut::new(message.as_bytes())];
    let length = recvmsg(&*connection, parts, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes;
    connection.read_exact(&mut message.as_bytes()[length..])?;
    let mut files = Vec::new();
    for part in control.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = part {
            files.extend(descriptors.map(File::from));
        }
    }
    Ok((message, files))
}
