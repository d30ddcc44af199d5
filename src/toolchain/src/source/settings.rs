//! What a source says of how it must be assembled: target, code object version and wave size.

use super::{Role, Source, Statement, names_half, strings};
use crate::assembler::{Settings, TRIPLE};
use crate::codes::{SYNTAX, TARGET};
use diagnostic::{Diagnostic, Edit, Origin};
use isa::{Feature, Target, TargetError};

impl Source {
    /// The target to build for: `chosen`, or else the one that `.amdgcn_target` names.
    pub fn target(
        &self,
        chosen: Option<Target>,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Option<Target>, Box<Diagnostic>> {
        let declared: Vec<(&Statement, String)> = self
            .find(&[".amdgcn_target"])
            .map(|it| (it, strings(it.operands()).next().unwrap_or_else(|| it.operands().into())))
            .filter(|(_, id)| !id.contains('\\'))
            .collect();
        let is_chosen = |id: &str| {
            id.parse::<Target>().ok().map(|it| it.processor) == chosen.map(|it| it.processor)
        };
        let matching = declared.iter().find(|(_, id)| chosen.is_some() && is_chosen(id));
        let Some((statement, id)) = matching.or(declared.first()) else { return Ok(chosen) };
        let span = self.span(statement);
        let note =
            |text: String| Diagnostic::note(&TARGET, Origin::Assembler, text).at(span.clone());
        if id.contains("amdpal") || id.contains("mesa3d") {
            let message = "this source is for PAL or Mesa, and wavebench builds only for HSA";
            return Err(Diagnostic::blocked(&TARGET, Origin::Assembler, message).at(span).into());
        }
        match (id.parse::<Target>(), chosen) {
            (Ok(own), Some(chosen)) if own.processor == chosen.processor => Ok(Some(Target {
                xnack: chosen.xnack.or(own.xnack),
                sramecc: chosen.sramecc.or(own.sramecc),
                ..chosen
            })),
            (_, Some(chosen)) => {
                notes.push(note(format!("built for {chosen}, though this line names `{id}`")));
                Ok(Some(chosen))
            }
            (Ok(own), None) => {
                let new = format!("{TRIPLE}--{own}");
                // Compilers after LLVM 22 start with the generation, as in `amdgpu9.42-`.
                if *id != new && !id.starts_with("amdgpu") {
                    let text = format!("read as `{new}`; not every LLVM takes this spelling");
                    let edit = Edit::Replace { old: id.clone(), new };
                    notes.push(note(text).with_fix("use that spelling", span.clone(), edit));
                }
                Ok(Some(own))
            }
            (Err(cause), None) => {
                let error = Diagnostic::error(&TARGET, Origin::Assembler, cause.to_string());
                let error = match cause {
                    TargetError::Dropped(old) => {
                        let edit = Edit::Replace { old, new: "gfx942".into() };
                        error.with_fix("use gfx942", span.clone(), edit)
                    }
                    TargetError::TooOld(_) => Diagnostic { blocking: true, ..error },
                    _ => error,
                };
                Err(error.at(span).into())
            }
        }
    }

    /// The target and the version are chosen before any conditional is worked out. So a line that
    /// states another is made an error, should assembly reach it. A `chosen` target wins anyway.
    pub fn refuse_other_settings(&mut self, target: Target, is_chosen: bool) {
        let version = self.version(target).ok();
        for statement in self.statements.iter_mut().filter(|it| it.role == Role::Ordinary) {
            let operands = statement.operands();
            let error = if statement.is(&[".amdgcn_target"]) && !is_chosen {
                let id = strings(operands).next().unwrap_or_default();
                let Some(other) = id.parse::<Target>().ok().filter(|it| *it != target) else {
                    continue;
                };
                let message = format!(
                    "this line names {other}, but the source is being built for {target}, which it names first"
                );
                Diagnostic::error(&TARGET, Origin::Assembler, message)
                    .with_help("choose one with `--target`, or with `target:` in the launch file")
            } else if statement.is(&[".amdhsa_code_object_version"]) {
                let Some((other, first)) =
                    operands.parse::<u32>().ok().zip(version).filter(|it| it.0 != it.1)
                else {
                    continue;
                };
                let message = format!(
                    "this line asks for version {other}, but the source is being built as version {first}, which it states first"
                );
                Diagnostic::error(&SYNTAX, Origin::Assembler, message)
                    .with_help("state one version, outside any conditional")
            } else {
                continue;
            };
            statement.role = Role::Refused(error.into());
        }
    }

    /// The settings to try, the most likely first. There are two when the wave size is in doubt.
    pub fn settings(&self, target: Target) -> Result<Vec<Settings>, Box<Diagnostic>> {
        let version = self.version(target)?;
        let halves = target.has(Feature::HalfRegisters) && self.names_halves();
        let mut sizes = self.wave_sizes();
        if sizes.is_empty() {
            sizes = vec![target.processor.default_wave_size(), 64];
        }
        sizes.retain(|&lanes| target.processor.supports_wave_size(lanes));
        sizes.dedup();
        if sizes.is_empty() {
            sizes.push(target.processor.default_wave_size());
        }
        Ok(sizes.iter().map(|&wave_size| Settings { target, version, wave_size, halves }).collect())
    }

    fn version(&self, target: Target) -> Result<u32, Box<Diagnostic>> {
        let stated = |it: &Statement| Some((self.span(it), it.operands().parse().ok()?));
        let oldest = if target.processor.is_generic() { 6 } else { 4 };
        match self.find(&[".amdhsa_code_object_version"]).find_map(stated) {
            None => Ok(self.default_version.unwrap_or(Settings::plain(target).version).max(oldest)),
            Some((_, version)) if (oldest..=6).contains(&version) => Ok(version),
            Some((span, version)) => {
                let range = if oldest == 6 { "6" } else { "4, 5 or 6" };
                let message = format!("{target} needs code object version {range}, not {version}");
                Err(Diagnostic::error(&SYNTAX, Origin::Assembler, message).at(span).into())
            }
        }
    }

    /// The distinct wave sizes that the descriptors state or, if none does, the metadata. An
    /// expression could be either.
    fn wave_sizes(&self) -> Vec<u32> {
        let in_descriptors =
            self.find(&[".amdhsa_wavefront_size32"]).flat_map(|it| match it.operands() {
                "0" => &[64][..],
                "1" => &[32],
                _ => &[32, 64],
            });
        let mut sizes: Vec<u32> = in_descriptors.copied().collect();
        if sizes.is_empty() {
            let lines = self.statements.iter().filter(|it| it.role == Role::Metadata);
            let values = lines.filter_map(|it| it.code.split_once(".wavefront_size:"));
            sizes =
                values.filter_map(|it| it.1.trim_matches([' ', '\t', ',']).parse().ok()).collect();
        }
        let first = sizes.first().copied();
        first.into_iter().chain(sizes.into_iter().find(|&size| Some(size) != first)).collect()
    }

    /// LLVM takes either halves or whole registers for 16-bit operands, and must be told which.
    fn names_halves(&self) -> bool {
        let mut code = self.statements.iter().filter(|it| it.role == Role::Ordinary);
        code.any(|it| !it.operands().starts_with('"') && names_half(it.operands()))
    }
}
