//! The devices that a sweep shares out. Each runs one combination at a time.
//!
//! That keeps a GPU's times clean. The emulator uses every core for one launch, so it takes turns
//! too, and its time limit then means what it does for a single save.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::RunOptions;
use base::Cancel;
use device::Devices;
use diagnostic::{Diagnostic, Severity};
use isa::Target;
use worker::Place;

pub struct Pool {
    stations: Mutex<Vec<Station>>,
    changed: Condvar,
    /// Knows the GPUs of the first place that answered, and has no connection.
    model: Mutex<Devices>,
    /// Why some places did not answer.
    absent: Vec<Diagnostic>,
}

struct Station {
    /// Absent for the one that takes what no GPU can run, and emulates it or says why not.
    gpu: Option<Target>,
    state: State,
}

enum State {
    Free(Box<Devices>),
    Taken,
    Lost(Box<Diagnostic>),
}

/// The right to give a station back.
pub struct Ticket(usize);

impl Pool {
    /// Asks every place for its GPUs. It fails only if none can be used.
    pub fn open(run: &RunOptions, cancel: &Cancel) -> Result<Self, Vec<Diagnostic>> {
        let places = if run.remotes.is_empty() { &[Place::default()] } else { &run.remotes[..] };
        let found: Vec<_> = thread::scope(|scope| {
            let ask = |place: &Place| {
                let devices = Devices::new(place.clone());
                scope.spawn(move || devices.split(run.device, cancel))
            };
            let asked: Vec<_> = places.iter().map(ask).collect();
            asked.into_iter().filter_map(|thread| thread.join().ok()).collect()
        });
        let free = |gpu, devices| Station { gpu, state: State::Free(Box::new(devices)) };
        let mut stations = Vec::new();
        let mut absent = Vec::new();
        let mut model = None;
        for place in found {
            let Ok((rest, gpus)) = place.map_err(|finding| absent.push(finding)) else { continue };
            model.get_or_insert(rest);
            stations.extend(gpus.into_iter().map(|(gpu, devices)| free(Some(gpu), devices)));
        }
        let Some(model) = model else { return Err(absent) };
        stations.push(free(None, model.twin()));
        Ok(Self { stations: stations.into(), changed: Condvar::new(), model: model.into(), absent })
    }

    /// How many launches can be under way at once.
    pub fn size(&self) -> usize {
        self.stations().len()
    }

    /// Devices that can name the GPU's target for a build, without a connection.
    pub fn for_building(&self) -> Devices {
        self.model.lock().unwrap_or_else(PoisonError::into_inner).twin()
    }

    /// Waits for a station for `target`. It fails once all of them are lost.
    pub fn take(&self, target: &Target) -> Result<(Ticket, Devices), Diagnostic> {
        let mut stations = self.stations();
        let runs_it = |station: &Station| station.gpu.is_some_and(|gpu| target.runs_on(&gpu));
        let has_gpu = stations.iter().any(runs_it);
        let suits =
            |station: &Station| if has_gpu { runs_it(station) } else { station.gpu.is_none() };
        loop {
            let mut loss = None;
            let mut is_busy = false;
            for (index, station) in stations.iter_mut().enumerate().filter(|(_, it)| suits(it)) {
                match std::mem::replace(&mut station.state, State::Taken) {
                    State::Free(devices) => return Ok((Ticket(index), *devices)),
                    State::Taken => is_busy = true,
                    State::Lost(why) => station.state = State::Lost(loss.insert(why).clone()),
                }
            }
            if let Some(why) = loss.filter(|_| !is_busy) {
                return Err(*why);
            }
            stations = self.changed.wait(stations).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Frees a station, or says why it can no longer be reached.
    pub fn give_back(&self, Ticket(index): Ticket, devices: Result<Devices, Diagnostic>) {
        self.stations()[index].state = match devices {
            Ok(devices) => State::Free(devices.into()),
            Err(why) => State::Lost(why.into()),
        };
        self.changed.notify_all();
    }

    /// A warning for each GPU that the sweep had to do without.
    pub fn losses(&self) -> Vec<Diagnostic> {
        let stations = self.stations();
        let lost = stations.iter().filter_map(|station| match &station.state {
            State::Lost(why) => Some(&**why),
            _ => None,
        });
        let warning = |why: &Diagnostic| Diagnostic {
            severity: Severity::Warning,
            blocking: false,
            ..why.clone().with_help("the sweep went on without it")
        };
        self.absent.iter().chain(lost).map(warning).collect()
    }

    fn stations(&self) -> MutexGuard<'_, Vec<Station>> {
        self.stations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
