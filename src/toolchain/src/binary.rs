//! Opens a prebuilt file: lists the code that it holds, and chooses one object of it.

use rustc_hash::FxHashSet;

use super::backends::Stop;
use super::codes::{INPUT, LINK, TARGET};
use super::job::Offer;
use super::source::Source;
use super::{Build, Job, Listing, refuse, unusable};
use code_object::{CodeObject, NameMatch, ObjectError, Program, SourceMap};
use diagnostic::{Diagnostic, Origin, counted, listed};
use isa::Target;

/// With more code than this, a code object is a library, and is opened a kernel at a time.
const WHOLE_LIMIT_BYTES: usize = 4 << 20;
/// A longer listing would take gigabytes, so findings go by address alone.
const LISTED_LIMIT: usize = 1 << 20;

impl Job {
    /// The names, or parts of names, of the kernels that are wanted.
    fn filters(&self) -> impl Iterator<Item = &String> {
        self.kernel.iter().chain(self.launched.iter().filter(|_| self.kernel.is_none()))
    }
}

impl Build<'_> {
    pub(super) fn open_binary(&mut self, bytes: &[u8]) -> Result<Program, Stop> {
        let places = self.list_objects(bytes)?;
        let chosen = places[self.choose()?];
        let mut seen = 0;
        let mut contents = Vec::new();
        _ = code_object::for_each_object(bytes, &mut |object| {
            seen += 1;
            if seen > chosen {
                contents = object.to_vec();
            }
            seen <= chosen && !self.cancel.is_cancelled()
        });
        if self.cancel.is_cancelled() {
            return Err(None);
        }
        let mut object = match code_object::is_relocatable(&contents) {
            true => self.link(&contents, &Source::default()).inspect_err(|_| {
                for finding in self.built.diagnostics.iter_mut().filter(|it| it.code == LINK.name) {
                    finding
                        .message
                        .insert_str(0, "the object is damaged, or cannot be linked alone: ");
                    finding.blocking = true;
                }
            })?,
            false => self.parse(contents)?,
        };
        if object.code_bytes() > WHOLE_LIMIT_BYTES && object.kernels.len() > 1 {
            self.narrow(&mut object)?;
        }
        let mut program = self.decode(object, SourceMap::default())?;
        if program.code.len() <= LISTED_LIMIT {
            program.source = Listing::as_source(&program, &self.job.path);
        }
        Ok(program)
    }

    /// Keeps the kernels that the job names or, failing that, the first.
    fn narrow(&mut self, object: &mut CodeObject) -> Result<(), Stop> {
        let matching = self.job.filters().flat_map(|filter| object.kernels_matching(filter));
        let mut names: FxHashSet<String> = matching.map(|kernel| kernel.name.clone()).collect();
        if names.is_empty() {
            self.job.kernel.as_deref().map_or(Ok(()), |filter| Err(no_such_kernel(filter)))?;
            let first = &object.kernels[0].name;
            let count = object.kernels.len();
            let message = format!(
                "this code object is large, so only the first of its {count} kernels is opened: `{}`",
                code_object::demangled(first)
            );
            let note = Diagnostic::note(&INPUT, Origin::Assembler, message).with_help(LIST_ADVICE);
            self.built.diagnostics.push(note);
            names.insert(first.clone());
        }
        object.keep_kernels(|kernel| names.contains(&kernel.name));
        Ok(())
    }

    /// Fills in the offers, and gives the place of each among the file's objects.
    pub(super) fn list_objects(&mut self, bytes: &[u8]) -> Result<Vec<usize>, Stop> {
        let mut places = Vec::new();
        let mut faults = Vec::new();
        let ended = code_object::for_each_object(bytes, &mut |object| {
            match CodeObject::peek(object) {
                Ok((target, kernels)) => {
                    places.push(places.len() + faults.len());
                    self.built.offers.push(Offer { target, kernels });
                }
                Err(fault) => faults.push(fault),
            }
            !self.cancel.is_cancelled()
        });
        ended.map_err(|fault| unusable(fault.to_string()))?;
        let is_damage = |fault: &&ObjectError| matches!(fault, ObjectError::Damaged(_));
        match faults.iter().find(is_damage).or(faults.first()) {
            _ if self.cancel.is_cancelled() => return Err(None),
            Some(fault) if places.is_empty() => return Err(unusable(fault.to_string())),
            None if places.is_empty() => {
                let message = "this file holds no machine code for an AMD GPU";
                let help = "objects built with `-fgpu-rdc` hold only bitcode; open the program that they are linked into";
                return Err(refuse(
                    Diagnostic::blocked(&INPUT, Origin::Assembler, message).with_help(help),
                ));
            }
            Some(fault) => {
                let message = format!("left out {}: {fault}", counted(faults.len(), "code object"));
                let finding =
                    if is_damage(&fault) { Diagnostic::warning } else { Diagnostic::note };
                self.built.diagnostics.push(finding(&INPUT, Origin::Assembler, message));
            }
            None => {}
        }
        Ok(places)
    }

    /// The index of the offer that suits the job best.
    fn choose(&mut self) -> Result<usize, Stop> {
        let offers = &self.built.offers;
        let suits =
            |offer: &Offer| self.job.target.is_none_or(|target| serves(offer.target, target));
        let suitable: Vec<usize> = (0..offers.len()).filter(|&it| suits(&offers[it])).collect();
        if let Some(target) = self.job.target.filter(|_| suitable.is_empty()) {
            let message = format!(
                "this file holds code for {}, not {target}",
                listed(targets(offers.iter()))
            );
            return Err(refuse(Diagnostic::blocked(&TARGET, Origin::Assembler, message)));
        }
        let fit = |index: usize| {
            let fits = |name| self.job.filters().map(move |filter| NameMatch::of(name, filter));
            offers[index].kernels.iter().flat_map(|name: &String| fits(name)).max()
        };
        let best = suitable.iter().map(|&index| fit(index)).max().flatten();
        let mut fitting: Vec<usize> =
            suitable.into_iter().filter(|&index| fit(index) == best).collect();
        fitting.sort_by_key(|&index| offers[index].kernels.is_empty());
        if let (Some(filter), Some(NameMatch::None), 2..) = (&self.job.kernel, best, fitting.len())
        {
            return Err(no_such_kernel(filter));
        }
        let is_ambiguous =
            self.job.target.is_none() && targets(fitting.iter().map(|&it| &offers[it])).len() > 1;
        let wanted = self.job.target.or_else(|| is_ambiguous.then(&mut *self.local_gpu).flatten());
        let wanted = wanted.unwrap_or_default();
        let rank = |&&index: &&usize| {
            (
                !serves(offers[index].target, wanted),
                offers[index].target.processor != wanted.processor,
            )
        };
        let chosen = fitting.iter().min_by_key(rank).copied().unwrap_or_default();
        if fitting.len() > 1 {
            let message = format!(
                "opened one of {} code objects for {}: the one for {}{}",
                offers.len(),
                listed(targets(offers.iter())),
                offers[chosen].target,
                offers[chosen]
                    .kernels
                    .first()
                    .map_or(String::new(), |it| format!(" with `{}`", code_object::demangled(it))),
            );
            self.built
                .diagnostics
                .push(Diagnostic::note(&INPUT, Origin::Assembler, message).with_help(LIST_ADVICE));
        }
        Ok(chosen)
    }
}

const LIST_ADVICE: &str =
    "`wavebench list FILE` shows them all; choose with `--target` and `--kernel`";

fn no_such_kernel(filter: &str) -> Stop {
    let message = format!("no kernel's name holds `{filter}`");
    refuse(Diagnostic::blocked(&INPUT, Origin::Assembler, message).with_help(LIST_ADVICE))
}

/// Whether code for `offered` is what someone who asks for `wanted` means. A feature that they
/// leave out may be either.
fn serves(offered: Target, wanted: Target) -> bool {
    let xnack = wanted.xnack.or(offered.xnack);
    let sramecc = wanted.sramecc.or(offered.sramecc);
    offered.runs_on(&Target { xnack, sramecc, ..wanted })
}

/// The kernels that pass a job's target and filter.
pub fn offered<'a>(offers: &'a [Offer], job: &Job) -> impl Iterator<Item = (Target, &'a String)> {
    let offers =
        offers.iter().filter(|it| job.target.is_none_or(|wanted| serves(it.target, wanted)));
    let all = offers.flat_map(|offer| offer.kernels.iter().map(|name| (offer.target, name)));
    let fit =
        |name: &str| job.kernel.as_ref().map_or(NameMatch::Part, |it| NameMatch::of(name, it));
    let best = all.clone().map(|(_, name)| fit(name)).max().filter(|&it| it != NameMatch::None);
    all.filter(move |(_, name)| Some(fit(name)) == best)
}

/// The distinct targets, in the file's order.
pub fn targets<'a>(offers: impl Iterator<Item = &'a Offer>) -> Vec<Target> {
    let mut targets = Vec::new();
    for offer in offers {
        if !targets.contains(&offer.target) {
            targets.push(offer.target);
        }
    }
    targets
}
