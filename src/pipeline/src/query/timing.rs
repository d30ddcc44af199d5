//! An estimate in words. Each says that it is one.

use super::lines::short_place;
use code_object::SourceMap;
use device::Seconds;
use diagnostic::listed;
use emulator::describe_lanes;
use emulator::state::lanes_of;
use inspect::Conflict;
use timing::{Estimate, Gain, LineTime, Loop, Roofline, Stall};

/// A stall shorter than this share of its line's cycles is not worth words.
const SLIGHT: f64 = 0.1;
const LISTED_LANES: u32 = 16;

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The time, its range and its GPU.
pub fn headline(estimate: &Estimate) -> String {
    let Estimate { gpu, cycles, wave_cycles, seconds, seconds_range: [fast, slow], .. } = *estimate;
    let caveat = if estimate.validated { "" } else { ", a model that is not validated" };
    format!(
        "{} ({} to {}) on {gpu}{caveat}; {cycles} cycles, {wave_cycles} for a wave",
        Seconds(seconds),
        Seconds(fast),
        Seconds(slow)
    )
}

/// The limiting unit, and how busy each is.
pub fn units(estimate: &Estimate) -> String {
    let each =
        estimate.utilisation.each().map(|(unit, it)| format!("{} {}", unit.name(), percent(it)));
    format!("{}; busy: {}", estimate.bound.name(), each.join(", "))
}

/// Where the launch lies under the roof, if it does any floating-point work.
pub fn roofline(estimate: &Estimate) -> Option<String> {
    let Roofline { flops, bytes, peak_flops_per_second, peak_bytes_per_second } = estimate.roofline;
    let intensity = Some(flops / bytes).filter(|it| it.is_normal())?;
    let sloping = intensity * peak_bytes_per_second;
    let roof = if sloping < peak_flops_per_second { "memory" } else { "compute" };
    let [reached, most] = [flops / estimate.seconds, sloping.min(peak_flops_per_second)];
    let digits = if reached < 1e13 { 2 } else { 0 };
    Some(format!(
        "{} of the {roof} roof, {:.digits$} of {:.digits$} TFLOP/s at {intensity:.1} FLOP/B; the ridge is at {:.0}",
        percent(reached / most),
        reached / 1e12,
        most / 1e12,
        peak_flops_per_second / peak_bytes_per_second
    ))
}

/// A trip of a loop, against what the matrix unit needs.
pub fn trip(of: &Loop) -> String {
    let Loop { cycles_per_trip: cycles, matrix_cycles_per_trip: least, .. } = *of;
    let matrix = format!(", of which the matrix unit needs {least}");
    format!("{cycles} cycles a trip{}", if least > 0 { &matrix } else { "" })
}

/// A change, and the most that it could gain.
pub fn gain(gain: &Gain, source: &SourceMap) -> String {
    let place = gain.line.as_ref().map(|line| format!(" (line {})", short_place(source, line)));
    format!("up to {}: {}{}", percent(gain.share), gain.relief.advice(), place.unwrap_or_default())
}

/// The reason for most of a line's stalls, with their cycles, unless they are slight.
pub fn stall(time: &LineTime) -> Option<(Stall, f64)> {
    time.stalls.worst().filter(|it| it.1 > SLIGHT * time.cycles)
}

/// Why a line takes its cycles: what it waits for, whether that is hidden, and its bank conflict.
pub fn reasons(time: &LineTime, source: &SourceMap) -> Vec<String> {
    let waits = stall(time).map(|(stall, cycles)| {
        let awaited = time.awaited.iter().max_by(|a, b| a.1.total_cmp(b.1));
        let awaited = awaited.filter(|it| *it.1 > cycles / 4.0);
        let access = awaited.map(|(line, _)| format!(" (line {})", short_place(source, line)));
        format!(
            "waits {cycles:.0} for {}{}, {} hidden by other waves",
            stall.awaited(),
            access.unwrap_or_default(),
            percent((time.hidden / time.stalls.total()).min(1.0))
        )
    });
    let conflict = time.conflict.map(|Conflict { bank, lanes, .. }| {
        let each = format!("lanes {}", listed(lanes_of(lanes)));
        let lanes = if lanes.count_ones() <= LISTED_LANES { each } else { describe_lanes(lanes) };
        format!("{lanes} meet in bank {bank}")
    });
    waits.into_iter().chain(conflict).collect()
}
