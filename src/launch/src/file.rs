//! The launch file, read and checked as far as it can be without a kernel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::argument::{Argument, Kind};
use super::formula::Formula;
use super::keys;
use super::location::path_in;
use super::mistake::{FORMAT, mistake};
use super::step::{Step, at_most, owned_text, refuse_repeats};
use base::files::Snapshot;
use base::yaml::{Fields, Node, parse_lines};
use diagnostic::{Diagnostic, Span};
use isa::Target;
use timing::Gpu;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_LAUNCHES: usize = 1024;
const MAX_STEPS: usize = 256;

/// A launch file. Its paths are already joined to its folder.
#[derive(Clone, Debug, Default)]
pub struct LaunchFile {
    pub target: Option<Target>,
    gpu: Option<Gpu>,
    pub include: Vec<PathBuf>,
    pub define: Vec<(String, String)>,
    /// Finding codes that the user does not want to see.
    pub silence: Vec<Silenced>,
    pub launches: Vec<Launch>,
    /// Where `launches` is, if the file has that key.
    pub launches_span: Option<Span>,
    /// Whether a program wrote it. Its values are then final, and its data files its own.
    pub is_generated: bool,
}

/// One entry of `silence`.
#[derive(Clone, Debug)]
pub struct Silenced {
    pub code: String,
    pub span: Span,
}

/// One entry of `launches`.
#[derive(Clone, Debug)]
pub struct Launch {
    pub name: String,
    /// Whether wavebench made it up. Such a launch has no place in any file.
    pub guessed: bool,
    pub span: Option<Span>,
    /// The kernel whose results this one must match.
    pub reference: Option<Reference>,
    /// At least one. A launch with no `steps` key is its own only step.
    pub steps: Vec<Step>,
    pub has_steps: bool,
    pub(super) buffers: Vec<Argument>,
    pub(super) variables: Vec<Argument>,
    pub(super) gpu: Option<Gpu>,
    pub(super) seed: Option<Formula>,
    pub(super) bytes: Option<Formula>,
    pub(super) flops: Option<Formula>,
}

/// Another kernel that takes the same arguments.
#[derive(Clone, Debug)]
pub struct Reference {
    /// Its source, if not the one being launched.
    pub file: Option<PathBuf>,
    pub span: Span,
    kernel: Option<String>,
    grid: Option<Vec<Formula>>,
    workgroup: Option<Vec<Formula>>,
    lds: Option<Formula>,
}

/// Changes made in the workbench, as the user typed them. Dimensions are separated by commas.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Overrides {
    pub scalars: BTreeMap<String, String>,
    pub grid: Option<String>,
    pub workgroup: Option<String>,
}

impl LaunchFile {
    /// Reads a launch file, and reports the first mistake of each launch.
    pub fn load(path: &Path, files: &Snapshot) -> Result<Self, Vec<Diagnostic>> {
        let bytes = files.read(path, MAX_FILE_BYTES).map_err(|error| {
            vec![mistake(Span::file(path), format!("cannot read {}: {error}", path.display()))]
        })?;
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, path)
    }

    /// Reads the text of the launch file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Vec<Diagnostic>> {
        let root = Node::parse(text, path.into(), &FORMAT)
            .map_err(|error| vec![error])?
            .ok_or_else(|| {
                let help = "list launches under `launches:`, or delete it to get a guessed launch";
                vec![mistake(Span::file(path), "the launch file is empty").with_help(help)]
            })?;
        Self::of(&root)
    }

    /// Reads what a program wrote in place of a launch file. Whatever is on a line of `text`, from
    /// 1, is taken to be at the `place` for that line.
    pub fn generated(text: &str, place: impl Fn(u32) -> Span) -> Result<Self, Vec<Diagnostic>> {
        let parsed = parse_lines(text, &FORMAT, &|line, _| place(line));
        let root = parsed.root.filter(|_| parsed.error.is_none());
        let root =
            root.ok_or_else(|| vec![mistake(place(1), "the launches are too many or too large")])?;
        Ok(Self { is_generated: true, ..Self::of(&root)? })
    }

    fn of(root: &Node) -> Result<Self, Vec<Diagnostic>> {
        let (mut file, launches) = Self::settings(root).map_err(|error| vec![error])?;
        let mut errors = Vec::new();
        for (index, node) in launches.iter().enumerate() {
            match Launch::read(node, index) {
                Ok(launch) if file.launches.iter().any(|other| other.name == launch.name) => {
                    errors.push(node.error(format!("two launches are named `{}`", launch.name)));
                }
                Ok(launch) => file.launches.push(Launch { gpu: launch.gpu.or(file.gpu), ..launch }),
                Err(error) if errors.contains(&error) => {}
                Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() { Ok(file) } else { Err(errors) }
    }

    fn settings(root: &Node) -> Result<(Self, &[Node]), Diagnostic> {
        if root.is_list() {
            return Err(root.error("the launches must come under a `launches:` key"));
        }
        let fields = keys::FILE.of(root)?;
        let target = fields.optional("target", |node, key| {
            node.text(key)?.parse::<Target>().map_err(|error| node.error(error.to_string()))
        })?;
        let launches_span = fields.key("launches").map(|key| key.span.clone());
        let gpu = fields.optional("gpu", gpu)?;
        let mut file = Self { target, gpu, launches_span, ..Self::default() };
        for node in fields.items("include") {
            file.include.push(path_in(node, "include")?);
        }
        let defines = fields.optional("define", |node, _| node.entries("`define`"))?;
        for (key, value) in defines.unwrap_or_default() {
            let name = key.text("define")?;
            file.define.retain(|(earlier, _)| earlier != name);
            file.define.push((name.into(), define_value(value.text(name)?)));
        }
        for node in fields.items("silence") {
            let code = node.text("silence")?.into();
            file.silence.push(Silenced { code, span: node.span.clone() });
        }
        Ok((file, at_most(fields.items("launches"), MAX_LAUNCHES, "launches")?))
    }

    /// Every name that a `-D` can give a value to: the scalars, and what the expressions read.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for launch in self.launches.iter().filter(|_| !self.is_generated) {
            let scalars =
                launch.entries().filter(|argument| matches!(argument.kind, Kind::Scalar(_)));
            names.extend(scalars.map(|argument| argument.name.as_str()));
            let expressions = launch.formulas().filter_map(|formula| formula.expression().ok());
            names.extend(expressions.flat_map(|expression| expression.names()));
        }
        names
    }

    /// Every file that its launches read, for the watcher.
    pub fn data_files(&self) -> Vec<PathBuf> {
        let launches = self.launches.iter().filter(|_| !self.is_generated);
        let arguments = launches.flat_map(Launch::entries);
        arguments.flat_map(Argument::files).map(Path::to_owned).collect()
    }
}

/// An assembler has no booleans.
fn define_value(text: &str) -> String {
    text.to_lowercase().parse::<bool>().map_or(text.into(), |flag| u8::from(flag).to_string())
}

fn gpu(node: &Node, key: &str) -> Result<Gpu, Diagnostic> {
    let name = node.text(key)?;
    name.parse().map_err(|error| node.error(format!("unknown GPU `{name}`; {error}")))
}

impl Launch {
    fn read(node: &Node, index: usize) -> Result<Self, Diagnostic> {
        let fields = keys::LAUNCH.of(node)?;
        let work = fields.optional("work", |node, _| keys::WORK.of(node))?;
        let amount = |key| work.as_ref().map_or(Ok(None), |it| it.optional(key, Formula::read));
        let shared =
            |key| fields.optional(key, Argument::read_shared).map(Option::unwrap_or_default);
        let unnamed = || format!("launch{}", index + 1);
        let launch = Self {
            steps: Self::read_steps(node, &fields)?,
            has_steps: fields.get("steps").is_some(),
            name: fields.optional("name", owned_text)?.unwrap_or_else(unnamed),
            guessed: false,
            span: Some(node.span.clone()),
            reference: fields.optional("reference", Reference::read)?,
            buffers: shared("buffers")?,
            variables: shared("variables")?,
            gpu: fields.optional("gpu", gpu)?,
            seed: fields.optional("seed", Formula::read)?,
            bytes: amount("bytes")?,
            flops: amount("flops")?,
        };
        refuse_repeats(launch.entries().filter(|it| it.buffer().is_some()), "buffers").map_err(
            |twice| twice.with_help("to use one buffer twice, point at it with `buffer: NAME`"),
        )?;
        Ok(launch)
    }

    fn read_steps(node: &Node, fields: &Fields) -> Result<Vec<Step>, Diagnostic> {
        let Some(list) = fields.get("steps") else { return Ok(vec![Step::of(node, fields)?]) };
        let of_a_step = ["kernel", "grid", "workgroup", "lds", "args"];
        fields.exclude("steps", &of_a_step).map_err(|it| it.with_help("give it in each step"))?;
        fields.exclude("steps", &["reference"]).map_err(|error| {
            error.with_help(
                "give the buffers an `expect`; `run --dump` saves another launch's results",
            )
        })?;
        if list.items().is_empty() {
            return Err(list.error("`steps` lists no step"));
        }
        at_most(list.items(), MAX_STEPS, "steps")?.iter().map(Step::read).collect()
    }

    /// Its buffers, its variables, and the arguments of each step.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Argument> {
        self.buffers.iter().chain(&self.variables).chain(self.steps.iter().flat_map(|it| &it.args))
    }

    fn arguments_mut(&mut self) -> impl Iterator<Item = &mut Argument> {
        self.steps.iter_mut().flat_map(|step| &mut step.args)
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let of_reference = self.reference.iter().flat_map(|reference| {
            reference.grid.iter().chain(&reference.workgroup).flatten().chain(&reference.lds)
        });
        let of_steps =
            self.steps.iter().flat_map(|it| it.grid.iter().chain(&it.workgroup).chain(&it.lds));
        let single = [&self.seed, &self.bytes, &self.flops].into_iter().flatten();
        of_steps
            .chain(single)
            .chain(self.entries().flat_map(Argument::formulas))
            .chain(of_reference)
    }

    /// This launch with the user's changes. Scalars that it does not have are passed over, and so
    /// are sizes if it has steps.
    pub fn with(&self, overrides: &Overrides) -> Self {
        let mut launch = self.clone();
        for step in launch.steps.iter_mut().filter(|_| !self.has_steps) {
            let sizes = [
                (&mut step.grid, &overrides.grid, "grid"),
                (&mut step.workgroup, &overrides.workgroup, "workgroup"),
            ];
            for (size, text, key) in sizes {
                if let Some(text) = text {
                    *size = Formula::typed_list(text, key);
                }
            }
        }
        for argument in launch.arguments_mut() {
            if let Some(text) = overrides.scalars.get(&argument.name) {
                argument.set_value(text);
            }
        }
        launch
    }

    /// This launch with each scalar that a `-D` or a sweep names set to that value.
    pub fn with_defines(&self, defines: &[(String, String)]) -> Self {
        let mut launch = self.clone();
        for argument in launch.arguments_mut().filter(|it| !it.is_its_own_symbol()) {
            if let Some((_, value)) = defines.iter().rfind(|(name, _)| *name == argument.name) {
                argument.set_value(value);
            }
        }
        launch
    }

    /// The launch of its reference kernel, on the same arguments.
    pub fn of_reference(&self) -> Option<Self> {
        let reference = self.reference.clone()?;
        let ours = self.steps.first()?.clone();
        let step = Step {
            kernel: reference.kernel,
            kernel_span: Some(reference.span),
            grid: reference.grid.unwrap_or(ours.grid),
            workgroup: reference.workgroup.unwrap_or(ours.workgroup),
            lds: reference.lds.or(ours.lds),
            ..ours
        };
        Some(Self { reference: None, steps: vec![step], ..self.clone() })
    }
}

impl Reference {
    fn read(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        let span = node.span.clone();
        if !node.is_map() {
            let kernel = Some(owned_text(node, key)?);
            return Ok(Self { file: None, span, kernel, grid: None, workgroup: None, lds: None });
        }
        let fields = keys::REFERENCE.of(node)?;
        Ok(Self {
            file: fields.optional("file", path_in)?,
            span,
            kernel: fields.optional("kernel", owned_text)?,
            grid: fields.optional("grid", Formula::read_list)?,
            workgroup: fields.optional("workgroup", Formula::read_list)?,
            lds: fields.optional("lds", Formula::read)?,
        })
    }
}
