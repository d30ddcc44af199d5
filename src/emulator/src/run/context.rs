//! Everything that the workgroups of one launch share.

use super::describe_lanes;
use super::entry::{EntryTemplate, map_segments};
use super::faults::{CANNOT_EMULATE, OUT_OF_MEMORY};
use crate::instructions::{Code, Compute, Operation};
use crate::memory::{Memory, Region, RegionKind};
use crate::state::Machine;
use code_object::{Kernel, Program};
use diagnostic::{Diagnostic, Origin, Site};
use dispatch::{Dispatch, Entry, Options};
use isa::{Feature, Instruction};

/// The most work-items in a workgroup, on every target.
const MAX_WORKITEMS: u64 = 1024;
/// The most scratch for one lane; about what hardware allows.
const MAX_SCRATCH_BYTES: u32 = 256 << 10;
/// What a kernel with a dynamic stack gets on top of its fixed scratch.
const STACK_BYTES: u32 = 16 << 10;

/// A launch that is ready to run: decoded code, mapped memory and the state at entry.
pub struct Context<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub dispatch: &'a Dispatch,
    pub machine: Machine,
    pub entry: Entry,
    pub memory: Memory,
    /// Fixed and dynamic LDS together, as asked for. Hardware rounds it up.
    pub lds_bytes: u32,
    /// For each lane, stack included.
    pub scratch_bytes: u32,
    /// Where the code object's address 0 lies.
    pub image_base: u64,
    pub(crate) code: Code,
    pub(super) template: EntryTemplate,
}

impl<'a> Context<'a> {
    /// Prepares a launch, or says why it cannot be emulated.
    pub fn new(
        program: &'a Program,
        dispatch: &'a Dispatch,
        options: &Options,
    ) -> Result<Self, Box<Diagnostic>> {
        Self::prepare(program, dispatch, options).map_err(|message| {
            let finding = Diagnostic::blocked(&CANNOT_EMULATE, Origin::Emulator, message);
            Box::new(Diagnostic { kernel: Some(dispatch.kernel.clone()), ..finding })
        })
    }

    fn prepare(
        program: &'a Program,
        dispatch: &'a Dispatch,
        options: &Options,
    ) -> Result<Self, String> {
        let kernel = (program.object.kernel(&dispatch.kernel))
            .ok_or_else(|| format!("the code object has no kernel `{}`", dispatch.kernel))?;
        let stack_bytes = if kernel.descriptor.uses_dynamic_stack() { STACK_BYTES } else { 0 };
        let mut context = Self {
            program,
            kernel,
            dispatch,
            machine: Machine::new(program.object.target, kernel.wave_size()),
            entry: options.entry,
            memory: Memory::default(),
            lds_bytes: kernel.lds_bytes().saturating_add(dispatch.lds_bytes),
            scratch_bytes: kernel.scratch_bytes().saturating_add(stack_bytes),
            image_base: 0,
            code: Code::default(),
            template: EntryTemplate::default(),
        };
        context.check_limits()?;
        context.scratch_bytes = context.scratch_bytes.next_multiple_of(4);
        for (index, buffer) in dispatch.buffers.iter().enumerate() {
            let name = format!("`{}`", buffer.name);
            let kind = RegionKind::Buffer(index);
            context
                .memory
                .map(kind, name, &buffer.bytes, options.straddle)
                .or(Err(OUT_OF_MEMORY))?;
        }
        context.image_base = context.memory.next_base();
        let image = program.object.image(context.image_base).map_err(|it| it.to_string())?;
        let name = "the code object".into();
        context.memory.map(RegionKind::Image, name, &image, false).or(Err(OUT_OF_MEMORY))?;
        map_segments(&mut context).or(Err(OUT_OF_MEMORY))?;
        context.template = EntryTemplate::new(&context);
        context.code = Code::decode(program, context.image_base, context.machine);
        Ok(context)
    }

    fn check_limits(&self) -> Result<(), String> {
        let processor = self.machine.processor;
        if !processor.has(Feature::Emulated) {
            return Err(format!(
                "the emulator does not run {}; its kernels can be checked, and launched on a GPU",
                processor.name
            ));
        }
        if self.workgroups() == 0 || self.workitems() == 0 {
            return Err("the launch has no work-items".into());
        }
        let buffers = self.dispatch.buffers.len() as u64;
        let limits = [
            ("work-items in a workgroup", self.workitems(), MAX_WORKITEMS),
            ("bytes of LDS", self.lds_bytes.into(), processor.lds_limit_bytes.into()),
            ("bytes of scratch a lane", self.scratch_bytes.into(), MAX_SCRATCH_BYTES.into()),
            ("buffers", buffers, Memory::MAX_REGIONS as u64 - 4),
        ];
        match limits.into_iter().find(|(_, wanted, limit)| wanted > limit) {
            Some((what, wanted, limit)) => {
                Err(format!("the launch needs {wanted} {what}, and the limit is {limit}"))
            }
            None => Ok(()),
        }
    }

    /// How many workgroups the grid has.
    pub fn workgroups(&self) -> u64 {
        volume(self.dispatch.grid)
    }

    /// How many work-items a workgroup has.
    pub fn workitems(&self) -> u64 {
        volume(self.dispatch.workgroup)
    }

    /// Whether a region is a buffer that the launch gave no contents.
    #[inline(always)]
    pub fn is_blank(&self, region: &Region) -> bool {
        matches!(region.kind, RegionKind::Buffer(index) if self.dispatch.buffers[index].poisoned)
    }

    /// Whether an observer is being shown the program's own instruction, and not an indexed one
    /// restated.
    #[inline(always)]
    pub fn is_as_written(&self, pc: usize, instruction: &Instruction) -> bool {
        self.program.code.get(pc).is_some_and(|it| std::ptr::eq(&*it.instruction, instruction))
    }

    /// The decoded form of the instruction with index `pc`, if it is plain arithmetic.
    pub fn compute_at(&self, pc: usize) -> Option<&Compute> {
        let step =
            self.code.steps.get(pc).filter(|it| matches!(it.operation, Operation::Compute))?;
        self.code.computes.get(step.run.start as usize)
    }

    /// How many waves a workgroup has.
    pub fn waves(&self) -> usize {
        self.workitems().div_ceil(self.machine.wave_size.into()) as usize
    }

    /// The id of the workgroup at this place in dispatch order, in which x varies fastest.
    pub fn workgroup_id(&self, index: u64) -> [u32; 3] {
        coordinates(index, self.dispatch.grid)
    }

    /// The inverse of [`Self::workgroup_id`].
    pub fn workgroup_index(&self, id: [u32; 3]) -> u64 {
        let axes = id.into_iter().zip(self.dispatch.grid).rev();
        axes.fold(0_u64, |index, (id, size)| {
            index.saturating_mul(size.into()).saturating_add(id.into())
        })
    }

    /// The LDS that hardware sets aside for a workgroup.
    pub fn lds_allocated_bytes(&self) -> u32 {
        self.lds_bytes.next_multiple_of(self.machine.processor.lds_granule_bytes)
    }

    /// "workgroup 1, wave 0, lanes 36 to 63". A site with no lanes is the wave as a whole.
    pub fn describe(&self, site: Site) -> String {
        let wave = format!("{}, wave {}", self.describe_workgroup(site.workgroup), site.wave);
        if site.lanes == 0 { wave } else { format!("{wave}, {}", describe_lanes(site.lanes)) }
    }

    /// "workgroup 1" or "workgroup [1, 0]", with as many dimensions as the grid has.
    pub fn describe_workgroup(&self, id: [u32; 3]) -> String {
        match (self.dispatch.grid, id) {
            ([_, 1, 1], [x, ..]) => format!("workgroup {x}"),
            ([.., 1], [x, y, _]) => format!("workgroup [{x}, {y}]"),
            (_, [x, y, z]) => format!("workgroup [{x}, {y}, {z}]"),
        }
    }

    /// Puts a finding on the instruction with index `pc`, at a moment of this launch. Padding has no
    /// line of its own, so it takes that of the last instruction before it.
    pub fn place(&self, finding: Diagnostic, pc: usize, site: Site) -> Diagnostic {
        let Program { code, source, .. } = self.program;
        let address = code.get(pc).map(|located| located.address);
        let earlier = code.iter().take(pc + 1).rev();
        let span = earlier.into_iter().find_map(|located| source.span(located.address));
        let kernel = Some(self.kernel.name.clone());
        let finding = Diagnostic { span, address, kernel, site: Some(site), ..finding };
        let calls = address.map(|address| source.macro_calls(address)).unwrap_or_default();
        calls.into_iter().fold(finding, |it, call| it.with_related(call, "in this macro call"))
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().fold(1, |product, side| product.saturating_mul(side.into()))
}

/// The place of the `index`th item in a box of this size, x varying fastest.
pub(super) fn coordinates(mut index: u64, size: [u32; 3]) -> [u32; 3] {
    size.map(|side| {
        let coordinate = index % u64::from(side);
        index /= u64::from(side);
        coordinate as u32
    })
}
