//! The estimate of each launch, worked out once its verdict is up: its figures and each line's cycles.

use std::sync::{Arc, Weak};

use ratatui::text::{self, Line};

use crate::kit::canvas::{Canvas, short};
use crate::model::{Action, Feature, Model};
use diagnostic::{Diagnostic, Span};
use pipeline::query::timing as words;
use pipeline::{LaunchReport, Report};
use timing::LineTime;

const JOB: &str = "estimating";
/// A line that takes this share of a wave's cycles stands out.
const HOT: f64 = 0.05;

/// What has been asked for.
#[derive(Default)]
pub struct Estimating {
    asked: Weak<Report>,
    /// Why some launches have none.
    refusals: Vec<Diagnostic>,
}

impl Feature for Estimating {
    const TITLE: &'static str = "The estimate";

    fn follow(&mut self, model: &mut Model) {
        // The next save's verdict comes first.
        if model.runs.running.as_ref().is_some_and(|running| !running.is_sampled) {
            if model.jobs.running().any(|(name, _)| name == JOB) {
                model.jobs.cancel(JOB);
                self.asked = Weak::new();
            }
            return;
        }
        let Some(report) = model.runs.launched.clone() else { return };
        if self.asked.ptr_eq(&Arc::downgrade(&report)) {
            return;
        }
        *self = Self { asked: Arc::downgrade(&report), refusals: Vec::new() };
        let options = model.runs.request.run.clone();
        model.jobs.spawn_aside(JOB, move |job| {
            let mut launches: Vec<&LaunchReport> = report.launches.iter().collect();
            // Under two devices a launch comes twice.
            launches.dedup_by_key(|launch| &launch.name);
            for launch in launches {
                let Some(result) = pipeline::estimate(&report, launch, &options, &job.cancel)
                else {
                    continue;
                };
                let (report, name) = (report.clone(), launch.name.clone());
                job.deliver(move |it: &mut Self, model| match result {
                    Ok(estimated) => {
                        model.runs.add_estimate(&report, name, estimated);
                        model.post(Action::Estimated);
                    }
                    Err(refusal) => it.refusals.push(*refusal),
                });
            }
        });
    }

    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let time = time_of(model, line)?;
        let scope = match time.share >= HOT {
            true if words::stall(time).is_some() => "diagnostic.warning",
            true => "ui.accent",
            false => "ui.muted",
        };
        Some(model.theme.span(scope, format!("{:>4}", short(time.cycles.round() as u64))))
    }

    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        let program = model.shown_program();
        let Some((time, program)) = time_of(model, line).zip(program) else {
            return Vec::new();
        };
        let cycles =
            format!("est. {:.0} cycles, {:.0}% of a wave", time.cycles, 100.0 * time.share);
        let loops = model.shown_estimate().into_iter().flat_map(|it| &it.estimate.loops);
        let around = loops.filter(|it| it.span.file == line.file);
        let around = around.filter(|it| (it.first_line..=it.line).contains(&line.line));
        let trip = around
            .min_by_key(|it| it.cycles_per_trip)
            .map(|it| format!("loop: {}", words::trip(it)));
        let parts = [cycles].into_iter().chain(words::reasons(time, &program.source)).chain(trip);
        parts.map(|part| model.theme.span("ui.text", part).into()).collect()
    }

    fn draw_under_launch(&self, model: &Model, launch: &LaunchReport, canvas: &mut Canvas) {
        let refusal = self.refusals.iter().find(|it| it.launch.as_ref() == Some(&launch.name));
        if let Some(refusal) = refusal {
            canvas.push_wrapped(model.theme.span("diagnostic.warning", &refusal.message));
        }
    }
}

/// A line's cycles, if the estimate is of the lines as they stand.
fn time_of<'a>(model: &'a Model, line: &Span) -> Option<&'a LineTime> {
    let estimated =
        model.shown_estimate().filter(|_| !model.runs.is_stale(&model.runs.launched))?;
    // The lines of other steps' kernels have their cycles too.
    model.shown_replay().into_iter().chain(&estimated.parts).find_map(|part| part.lines.get(line))
}

#[cfg(test)]
mod tests {
    use crate::testing::Workbench;

    #[test]
    fn a_save_shows_its_estimate_and_its_change_and_a_line_says_why_it_stalls() {
        let source = include_str!("../../samples/gemm.s");
        let mut bench = Workbench::kernel(source, include_str!("../../samples/gemm.launch.yaml"));
        bench.resize(240, 40).shows("pass  est. ").lacks("vs save");
        bench.keys("/waitcnt vmcnt<enter>").shows("for global memory (line 33)");
        bench.shows("of which the matrix unit needs 128");
        bench
            .keys("/read_half 0<enter>")
            .shows("lanes 0, 2, 4, 6, 8, 10, 12 and 14 meet in bank 0");
        bench.keys("P").shows("remove the bank conflicts");
        bench.keys("P/PAD, 0<enter>i<home>.set PAD, 8 //<esc>w").shows("µs  -").shows("vs save 1");
    }
}
