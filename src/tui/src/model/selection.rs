//! Which of the results the user is looking at.

use std::sync::Arc;

use super::Model;
use code_object::Program;
use launch::Contents;
use pipeline::{LaunchReport, Report};

/// The launch, its step, the buffer and the element on show, by their indices.
#[derive(Default)]
pub struct Selection {
    pub launch: usize,
    pub step: usize,
    pub buffer: usize,
    pub element: usize,
}

impl Model {
    /// The last report in which something ran, or else the last that says why nothing did.
    pub fn shown_report(&self) -> Option<&Arc<Report>> {
        self.runs.launched.as_ref().or(self.runs.built.as_ref())
    }

    /// The launches of that report.
    pub fn launches(&self) -> &[LaunchReport] {
        self.shown_report().map_or(&[], |report| &report.launches)
    }

    /// The launch on show.
    pub fn shown_launch(&self) -> Option<&LaunchReport> {
        self.launches().get(self.selection.launch)
    }

    /// The estimate of that launch.
    pub fn shown_estimate(&self) -> Option<&Arc<pipeline::Estimated>> {
        self.runs.estimate(&self.shown_launch()?.name)
    }

    /// The kernel's run that is on show: a step of that launch or, if it has none, the launch itself.
    pub fn shown_part(&self) -> Option<&LaunchReport> {
        self.shown_launch()?.parts().get(self.selection.step)
    }

    /// The program of that run.
    pub fn shown_program(&self) -> Option<&Arc<Program>> {
        self.shown_report()?.program_of(self.shown_part()?)
    }

    /// The replay of that run.
    pub fn shown_replay(&self) -> Option<&Arc<pipeline::Replayed>> {
        self.shown_estimate()?.parts.get(self.selection.step)
    }

    /// The buffers of the launch on show.
    pub fn buffers(&self) -> &[Contents] {
        self.shown_launch().map_or(&[], |launch| &launch.buffers)
    }

    /// The buffer on show.
    pub fn shown_buffer(&self) -> Option<&Contents> {
        self.buffers().get(self.selection.buffer)
    }

    /// The buffer on show as the run before left it.
    pub fn shown_buffer_before(&self) -> Option<&Contents> {
        let launch = self.shown_launch()?;
        let buffer = self.shown_buffer()?;
        let mut launches = self.runs.launched_before.as_ref()?.launches.iter();
        let before = launches.find(|it| it.name == launch.name && it.device == launch.device)?;
        before.buffers.iter().find(|it| it.name == buffer.name)
    }
}
