//! Warns of a define that neither the source nor the launch file uses.

use super::codes::UNUSED_DEFINE;
use super::{Report, Request};
use diagnostic::{Diagnostic, Origin, Span, closest};
use toolchain::UnusedDefine;

/// A warning for each define of a finished build that has no use.
pub fn unused(request: &Request, launch_names: Vec<&str>, report: &Report) -> Vec<Diagnostic> {
    if report.program.is_none() || report.unused_defines.is_empty() {
        return Vec::new();
    }
    let warn = |define: &UnusedDefine| {
        let name = &define.name;
        let is_flag = request.job.defines.iter().any(|(flagged, _)| flagged == name);
        let place = if is_flag { request.job.path.clone() } else { request.launch_path() };
        let nearest = define.nearest.as_deref().or(closest(name, launch_names.iter().copied()));
        let help = nearest.map(|nearest| format!("did you mean `{nearest}`?"));
        let message = format!("nothing uses `{name}`, so defining it changes nothing");
        let warning = Diagnostic::warning(&UNUSED_DEFINE, Origin::Assembler, message);
        Diagnostic { help, ..warning.at(Span::file(place)) }
    };
    let unused = report.unused_defines.iter();
    unused.filter(|define| !launch_names.contains(&define.name.as_str())).map(warn).collect()
}
