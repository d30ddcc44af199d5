//! A finding: what is wrong, where, how sure we are, and what to change.
//!
//! Findings are plain values. Whoever makes one supplies its place; the views only draw it.

mod fix;
mod span;
#[cfg(feature = "testing")]
pub mod testing;
mod text;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use fix::{Edit, Fix, Splice, apply_fixes};
pub use span::Span;
pub use text::{closest, counted, listed, printable, printable_json};

/// One finding. There is one per cause, however often the cause shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The [`Code::name`] of its kind.
    pub code: Cow<'static, str>,
    pub origin: Origin,
    /// One sentence, in lower case with no full stop, that says what is wrong.
    pub message: String,
    /// The line to change.
    pub span: Option<Span>,
    /// The instruction concerned. It places findings in code that has no source.
    pub address: Option<u64>,
    /// What to try.
    pub help: Option<String>,
    pub related: Vec<Related>,
    pub fix: Option<Fix>,
    /// How many times the cause showed.
    pub count: u64,
    pub kernel: Option<String>,
    pub launch: Option<String>,
    /// The index of the step, in a launch that has steps.
    pub step: Option<usize>,
    /// Where in a launch it first showed.
    pub site: Option<Site>,
    /// Whether that was in a run by the fallback entry, made beside one by the preload entry.
    pub by_fallback: bool,
    /// Whether wavebench could not do its job (exit status 2), as opposed to the kernel being wrong.
    pub blocking: bool,
    /// Whether the suspect value is proved to reach no address, no branch and no lane mask, so that
    /// the kernel is at worst wrong and does a GPU no harm.
    pub spoils_only_data: bool,
    /// Whether the baseline has it too.
    pub known: bool,
    /// If it stands for one fault in many places, the finding for each of those.
    pub members: Vec<Diagnostic>,
}

/// How sure we are that the kernel misbehaves. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Wrong on hardware.
    Error,
    /// Likely wrong.
    Warning,
    /// Worth knowing.
    Note,
}

/// Which stage found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Assembler,
    Static,
    Launch,
    Emulator,
    Hardware,
}

/// A kind of finding. Each is declared beside the check that raises it, and feeds
/// `wavebench explain` and the manual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    /// The stable name, in kebab case.
    pub name: &'static str,
    /// One line.
    pub summary: &'static str,
    /// A few sentences of Markdown: why it matters, how to fix it, and the rule's source.
    pub explanation: &'static str,
}

/// Another place that takes part in a finding, such as the load that a use did not wait for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

/// A moment in a launch: enough for the stepper to return to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub workgroup: [u32; 3],
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// One bit per lane concerned.
    pub lanes: u64,
    /// How many instructions that wave had finished.
    pub step: u64,
}

impl Diagnostic {
    /// A finding with no place yet.
    pub fn new(
        severity: Severity,
        code: &Code,
        origin: Origin,
        message: impl Into<String>,
    ) -> Self {
        Self {
            severity,
            code: Cow::Borrowed(code.name),
            origin,
            message: message.into(),
            span: None,
            address: None,
            help: None,
            related: Vec::new(),
            fix: None,
            count: 1,
            kernel: None,
            launch: None,
            step: None,
            site: None,
            by_fallback: false,
            blocking: false,
            spoils_only_data: false,
            known: false,
            members: Vec::new(),
        }
    }

    /// Something that is wrong on hardware.
    pub fn error(code: &Code, origin: Origin, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, origin, message)
    }

    /// Something that is likely wrong.
    pub fn warning(code: &Code, origin: Origin, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, origin, message)
    }

    /// Something worth knowing.
    pub fn note(code: &Code, origin: Origin, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, origin, message)
    }

    /// An error that keeps wavebench from doing its job, and says nothing against the kernel.
    pub fn blocked(code: &Code, origin: Origin, message: impl Into<String>) -> Self {
        Self { blocking: true, ..Self::error(code, origin, message) }
    }

    /// Places the finding, if the place is known.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Self { span: span.into(), ..self }
    }

    /// Says what to try.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds a related place, if the place is known.
    pub fn with_related(mut self, span: impl Into<Option<Span>>, text: impl Into<String>) -> Self {
        self.related.extend(span.into().map(|span| Related { span, message: text.into() }));
        self
    }

    /// Offers a repair, if its place is known.
    pub fn with_fix(
        self,
        title: impl Into<String>,
        at: impl Into<Option<Span>>,
        edit: Edit,
    ) -> Self {
        Self { fix: at.into().map(|span| Fix { title: title.into(), span, edit }), ..self }
    }

    /// Whether it is an error that may make a kernel fault or hang.
    pub fn endangers_gpu(&self) -> bool {
        self.is_error() && !self.spoils_only_data
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Severity {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Origin {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Assembler => "assembler",
            Self::Static => "static",
            Self::Launch => "launch",
            Self::Emulator => "emulator",
            Self::Hardware => "hardware",
        }
    }
}
