//! Events, on which the runtime's threads sleep until the GPU has something to tell them.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;

use super::arguments::EventData;
use super::space::{Qword, Space};
use crate::linux::lock::lock;

/// The types of event that are told apart, by KFD's numbers.
pub const SIGNAL: u32 = 0;
pub const HARDWARE_EXCEPTION: u32 = 3;
pub const DEBUG: u32 = 5;
pub const MEMORY_FAULT: u32 = 8;

/// A signal event's id is the index of its mailbox. Other events are numbered from here.
const MAILBOXES: u32 = 4096;
const EMPTY_MAILBOX: u64 = u64::MAX;

#[derive(Default)]
pub struct Events {
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    events: BTreeMap<u32, Event>,
    /// The address of the first mailbox.
    mailboxes: u64,
    is_closed: bool,
}

struct Event {
    kind: u32,
    resets_itself: bool,
    is_set: bool,
    /// One more than the times that it has been set.
    age: u64,
    waiters: u32,
    /// What an exception tells whoever waits for it.
    details: [u32; 8],
    mailbox: Option<Qword>,
}

impl Events {
    /// Gives the new event's id. `mailboxes` is 0 but for the first event.
    pub fn create(
        &self,
        space: &Space,
        kind: u32,
        resets_itself: bool,
        mailboxes: u64,
    ) -> Result<u32, Errno> {
        let mut table = lock(&self.table);
        if mailboxes != 0 {
            table.mailboxes = mailboxes;
        }
        let has_mailbox = [SIGNAL, DEBUG].contains(&kind);
        let mut ids = if has_mailbox { 1..MAILBOXES } else { MAILBOXES..u32::MAX };
        let mut taken = table.events.range(ids.clone()).map(|(&id, _)| id);
        let id = ids.find(|&id| taken.next() != Some(id)).ok_or(Errno::NOSPC)?;
        let mailbox =
            has_mailbox.then(|| space.qword(table.mailboxes.wrapping_add(8 * u64::from(id))));
        let mailbox = mailbox.transpose().or(Err(Errno::INVAL))?;
        mailbox.iter().for_each(|mailbox| mailbox.store(EMPTY_MAILBOX, SeqCst));
        let event = Event {
            kind,
            resets_itself,
            is_set: false,
            age: 1,
            waiters: 0,
            details: [0; 8],
            mailbox,
        };
        table.events.insert(id, event);
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        self.change(|table| table.events.remove(&id).map(drop).ok_or(Errno::INVAL))
    }

    pub fn set(&self, id: u32) -> Result<(), Errno> {
        self.change(|table| table.events.get_mut(&id).map(Event::set).ok_or(Errno::INVAL))
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        lock(&self.table).events.get_mut(&id).ok_or(Errno::INVAL)?.is_set = false;
        Ok(())
    }

    /// Sets each event whose mailbox the GPU has written to.
    pub fn interrupt(&self) {
        let has_mail = |event: &&mut Event| {
            let mailbox = event.mailbox.as_ref().filter(|it| it.load(SeqCst) != EMPTY_MAILBOX);
            mailbox.inspect(|it| it.store(EMPTY_MAILBOX, SeqCst)).is_some()
        };
        self.change(|table| table.events.values_mut().filter(has_mail).for_each(Event::set));
    }

    /// Sets the events of one type, and says whether there are any.
    pub fn raise(&self, kind: u32, details: [u32; 8]) -> bool {
        self.change(|table| {
            let mut any = false;
            for event in table.events.values_mut().filter(|event| event.kind == kind) {
                event.details = details;
                event.set();
                any = true;
            }
            any
        })
    }

    /// Fails every wait, from now on.
    pub fn close(&self) {
        self.change(|table| table.is_closed = true);
    }

    fn change<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let result = change(&mut lock(&self.table));
        self.changed.notify_all();
        result
    }

    /// Waits for one of the events, or `for_all`, and says whether that came before the limit.
    pub fn wait(
        &self,
        entries: &mut [EventData],
        for_all: bool,
        limit: Duration,
    ) -> Result<bool, Errno> {
        let mut table = lock(&self.table);
        if !entries.iter().all(|entry| table.events.contains_key(&entry.id)) {
            return Err(Errno::INVAL);
        }
        let join =
            |entry: &EventData| Some((entry.id, table.events.get_mut(&entry.id)?.join(entry)));
        let waits: Vec<(u32, u64)> = entries.iter().filter_map(join).collect();
        // There is no answer if an event has been destroyed.
        let has_come = |table: &Table| {
            let mut come = 0;
            for (id, age) in &waits {
                come += usize::from(table.events.get(id).filter(|_| !table.is_closed)?.age != *age);
            }
            Some(if for_all { come == waits.len() } else { come > 0 })
        };
        let waited =
            self.changed.wait_timeout_while(table, limit, |table| has_come(table) == Some(false));
        let (mut table, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let answer = has_come(&table);
        for (entry, (id, age)) in entries.iter_mut().zip(&waits) {
            if let Some(event) = table.events.get_mut(id) {
                event.leave(entry, *age, answer == Some(true));
            }
        }
        answer.ok_or(Errno::IO)
    }
}

impl Event {
    /// One that resets itself stays set only if nobody is there to take it.
    fn set(&mut self) {
        self.is_set = !self.resets_itself || self.waiters == 0;
        self.age += 1;
    }

    /// Starts a wait, and gives the age that it must differ from for the wait to end.
    fn join(&mut self, entry: &EventData) -> u64 {
        self.waiters += 1;
        let was_set = self.is_set;
        self.is_set &= !self.resets_itself;
        match entry.age() {
            _ if was_set => 0,
            // A caller that says when it last looked cannot miss a setting that another took.
            age @ 1.. if self.kind == SIGNAL => age,
            _ => self.age,
        }
    }

    fn leave(&mut self, entry: &mut EventData, age: u64, is_complete: bool) {
        self.waiters = self.waiters.saturating_sub(1);
        match self.kind {
            _ if self.age == age => {}
            // A wait for all that ran out of time has not used this one up.
            _ if !is_complete => self.is_set = true,
            SIGNAL if entry.age() != 0 => entry.set_age(self.age),
            SIGNAL => {}
            _ => entry.details = self.details,
        }
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::super::space::Kind;
    use super::*;

    const MAILBOXES_AT: u64 = 1 << 40;

    fn one_signal() -> (Space, Events, u32) {
        let memory = rustix::fs::memfd_create("test", rustix::fs::MemfdFlags::CLOEXEC).unwrap();
        let space = Space::new(memory.into(), tempfile::tempfile().unwrap()).unwrap();
        space.allocate(MAILBOXES_AT..MAILBOXES_AT + 32768, Kind::Host, None).unwrap();
        let events = Events::default();
        let id = events.create(&space, SIGNAL, true, MAILBOXES_AT).unwrap();
        (space, events, id)
    }

    fn is_ready(events: &Events, id: u32, age: u64) -> bool {
        let mut entry = EventData { id, ..EventData::zeroed() };
        entry.set_age(age);
        events.wait(&mut [entry], false, Duration::ZERO).unwrap()
    }

    #[test]
    fn a_setting_is_taken_once_but_shows_in_the_age() {
        let (_, events, id) = one_signal();
        assert!(!is_ready(&events, id, 1));
        events.set(id).unwrap();
        assert_eq!([0, 0, 1, 2].map(|age| is_ready(&events, id, age)), [true, false, true, false]);
    }

    #[test]
    fn an_interrupt_sets_only_the_events_with_mail() {
        let (space, events, first) = one_signal();
        let second = events.create(&space, SIGNAL, true, 0).unwrap();
        space.write(MAILBOXES_AT + 8 * u64::from(second), &second.to_le_bytes()).unwrap();
        events.interrupt();
        assert_eq!([first, second].map(|id| is_ready(&events, id, 0)), [false, true]);
    }
}
