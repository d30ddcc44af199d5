//! The run loop. Running gives exactly what stepping gives.

use super::turns::Flow;
use super::workgroup::Workgroup;
use super::{Context, Observer};
use crate::instructions::{Control, Operation, Setting, is_indexed, is_skipped, is_taken};
use crate::memory::Bus;
use crate::state::{Cause, Fault, Mode, Slot, Stop, Unsupported, Wave};
use isa::{Feature, HighBits};

/// Deeper calls are not noted, since hand-written code may link and never return.
const MAX_CALLS: usize = 64;

impl Workgroup {
    /// Runs one instruction of the current wave. A finished workgroup stays as it is.
    pub fn step(&mut self, context: &Context, observer: &mut impl Observer) -> Result<(), Fault> {
        if self.is_finished() {
            return Ok(());
        }
        let flow = self.execute(context, observer).map_err(|stop| self.fault(context, *stop))?;
        self.follow(flow, observer).map(drop)
    }

    /// Runs until the current wave's turn ends. A finished workgroup stays as it is.
    pub fn run_turn<O: Observer>(
        &mut self,
        context: &Context,
        observer: &mut O,
    ) -> Result<(), Fault> {
        while !self.is_finished() {
            // These two modes change what an instruction means, which only `execute` allows for.
            if !self.waves[self.current].mode.has(Mode::GPR_INDEXING | Mode::VSKIP) {
                self.run_alone(context, observer).map_err(|stop| self.fault(context, *stop))?;
            }
            let flow =
                self.execute(context, observer).map_err(|stop| self.fault(context, *stop))?;
            if self.follow(flow, observer)? {
                break;
            }
        }
        Ok(())
    }

    /// Runs the current wave up to an instruction that changes its mode or concerns other waves.
    fn run_alone<O: Observer>(&mut self, context: &Context, observer: &mut O) -> Result<(), Stop> {
        let wave = &mut self.waves[self.current];
        let turn_end = self.turn_end;
        let steps = &context.code.steps[..];
        let code = &context.program.code[..];
        macro_rules! bus {
            ($is_shown:literal) => {
                Bus {
                    memory: &context.memory,
                    lds: &mut self.lds,
                    scratch_bytes: context.scratch_bytes,
                    bytes_moved: &mut self.bytes_moved,
                    poll: &mut self.poll,
                    observer: if O::WATCHES { Some(&mut *observer) } else { None },
                    is_shown: $is_shown,
                }
            };
        }
        // A jump that ends the turn, or goes nowhere, is left to `execute`.
        let branch = |wave: &Wave| match steps[wave.pc].operation {
            Operation::Control(Control::Branch { when, target }) => match is_taken(when, wave) {
                true => target.ok().filter(|_| wave.steps + 1 < turn_end),
                false => Some(wave.pc + 1),
            },
            _ => None,
        };
        loop {
            // As much of a stretch as the observer lets through.
            let pc = wave.pc;
            let step = &steps[pc];
            let stretch_end = match O::WATCHES {
                true => pc + observer.let_through(wave, &code[pc..step.stretch_end]),
                false => step.stretch_end,
            };
            if stretch_end > pc {
                let end = stretch_end.min(step.block_end);
                if end > step.idle_end {
                    let mut bus = bus!(false);
                    let block = context.code.block(context.program, pc, end, Setting::of(wave));
                    block.run_on(wave, &mut bus)?;
                    if O::WATCHES && bus.is_shown {
                        observer.after(wave, wave.pc - 1, &code[wave.pc - 1].instruction);
                        continue;
                    }
                } else {
                    wave.steps += (end - pc) as u64;
                    wave.pc = end;
                }
                observer.passed(wave);
                if end < stretch_end {
                    let Some(next) = branch(wave) else { return Ok(()) };
                    wave.steps += 1;
                    wave.pc = next;
                }
                continue;
            } else if !O::WATCHES {
                return Ok(());
            }
            // Or else as much of a run as it lets by, or else one instruction.
            let end = match step.run_end > pc {
                true => pc + observer.let_by(wave, &code[pc..step.run_end]),
                false => pc,
            };
            if end > pc {
                if end > step.idle_end {
                    run_block(context, wave, end)?;
                }
                wave.steps += (end - pc) as u64;
                wave.pc = end;
                continue;
            }
            let next = match step.operation {
                Operation::Transfer(_) if step.gives_way => None,
                Operation::Transfer(_) | Operation::Idle | Operation::Compute => Some(pc + 1),
                _ => branch(wave),
            };
            let Some(next) = next else { return Ok(()) };
            let instruction = &*code[pc].instruction;
            observer.before(wave, instruction);
            match step.operation {
                Operation::Transfer(ref transfer) => transfer(wave, &mut bus!(true))?,
                Operation::Compute => run_block(context, wave, next)?,
                _ => {}
            }
            wave.steps += 1;
            wave.pc = next;
            observer.after(wave, pc, instruction);
        }
    }

    /// Runs one instruction, leaving what it means for the other waves to [`Self::follow`].
    #[inline(always)]
    fn execute<O: Observer>(&mut self, context: &Context, observer: &mut O) -> Result<Flow, Stop> {
        let pc = self.waves[self.current].pc;
        let step = &context.code.steps[pc];
        if let Operation::Control(Control::OtherBarrier { action, source, answer }) = step.operation
        {
            return Ok(self.meet(
                action,
                source,
                answer,
                &context.program.code[pc].instruction,
                observer,
            ));
        }
        let wave = &mut self.waves[self.current];
        let Some(located) = context.program.code.get(pc) else {
            return Err(Cause::RanOffEnd.in_lanes(0));
        };
        let mut instruction = &*located.instruction;
        let mut operation = &step.operation;
        let mut compute = None;
        let restated;
        if is_skipped(wave, instruction) {
            operation = &Operation::Idle;
        } else if matches!(operation, Operation::Relative)
            || matches!(operation, Operation::Compute) && is_indexed(wave, instruction)
        {
            // M0 chooses the registers, so the plain instruction is known only now.
            let found = context.code.indexed.restate(wave, instruction, context.machine);
            restated = found.map_err(|why| Cause::Unsupported(why).in_lanes(0))?;
            instruction = &restated.instruction;
            compute = Some(&restated.compute);
        }
        observer.before(wave, instruction);
        let mut flow = Flow::Next;
        let mut next = pc + 1;
        match operation {
            Operation::Idle => {}
            Operation::Compute | Operation::Relative => match compute {
                Some(restated) => restated(wave),
                None => run_block(context, wave, next)?,
            },
            Operation::Transfer(transfer) => {
                let mut bus = Bus {
                    memory: &context.memory,
                    lds: &mut self.lds,
                    scratch_bytes: context.scratch_bytes,
                    bytes_moved: &mut self.bytes_moved,
                    poll: &mut self.poll,
                    observer: if O::WATCHES { Some(observer) } else { None },
                    is_shown: true,
                };
                transfer(wave, &mut bus)?;
                flow = if step.gives_way { Flow::GiveWay } else { Flow::Next };
            }
            Operation::Control(control) => {
                (flow, next) = run_control(control, wave, context, self.sets.arrived == 0)?;
            }
            Operation::Fail(cause) => return Err(cause.in_lanes(0)),
        }
        wave.pc = next;
        wave.steps += 1;
        observer.after(wave, pc, instruction);
        Ok(flow)
    }

    #[cold]
    fn fault(&self, context: &Context, (cause, lanes): (Cause, u64)) -> Fault {
        let wave = &self.waves[self.current];
        let pc = wave.pc.min(context.program.code.len().saturating_sub(1));
        // A failed `assert` traps in a library's function, and the line to show is the one that called it.
        let has_line = |&pc: &usize| context.program.span(pc).is_some_and(|span| span.line > 0);
        let caller = wave.calls.iter().copied().rfind(has_line).filter(|_| !has_line(&pc));
        Fault { cause, pc, caller, site: self.site(self.current, lanes) }
    }
}

/// Runs the wave's straight arithmetic up to the index `end`.
#[inline(always)]
fn run_block(context: &Context, wave: &mut Wave, end: usize) -> Result<(), Stop> {
    let block = context.code.block(context.program, wave.pc, end, Setting::of(wave));
    block.run(wave);
    let Some(why) = block.failure else { return Ok(()) };
    wave.pc += block.length;
    wave.steps += block.length as u64;
    Err(Cause::Unsupported(why).in_lanes(0))
}

/// Runs a control instruction, and gives the index of the next.
#[inline(always)]
fn run_control(
    control: &Control,
    wave: &mut Wave,
    context: &Context,
    is_first_at_barrier: bool,
) -> Result<(Flow, usize), Stop> {
    let bad_jump = |address| Cause::BadJump { address }.in_lanes(0);
    let index_of = |address: u64| {
        let index = context.program.index_of(address.wrapping_sub(context.image_base));
        index.ok_or_else(|| bad_jump(address))
    };
    let jumped = Flow::Jumped(wave.pc);
    let next = wave.pc + 1;
    Ok(match *control {
        Control::Branch { when, target } if is_taken(when, wave) => {
            (jumped, target.map_err(bad_jump)?)
        }
        Control::Branch { .. } => (Flow::Next, next),
        Control::Jump { target, link, return_address } => {
            // Where a register leads, the decoder has taken these to be clear.
            if wave.mode.has(HighBits::MODE_MASK)
                && context.machine.processor.has(Feature::VgprHighBits)
            {
                let why =
                    Unsupported::Feature("calls and returns with high bits set for VGPR numbers");
                return Err(Cause::Unsupported(why).in_lanes(0));
            }
            let index = index_of(target.value(wave))?;
            wave.set_sgpr64(link, return_address);
            if link == Slot::DISCARD {
                wave.calls.pop_if(|call| *call + 1 == index);
            } else if wave.calls.len() < MAX_CALLS {
                wave.calls.push(wave.pc);
            }
            (jumped, index)
        }
        Control::Diverge(ref divergence) => match divergence(wave) {
            Some(address) => (jumped, index_of(address)?),
            None => (Flow::Next, next),
        },
        Control::Alone(ref compute) => {
            compute(wave);
            (Flow::Next, next)
        }
        Control::Barrier { signal, wait, is_first } => {
            wave.set_sgpr(is_first, is_first_at_barrier.into());
            (Flow::Barrier { signal, wait }, next)
        }
        Control::OtherBarrier { .. } => unreachable!("`execute` has these"),
        Control::Interrupt => {
            match context.host {
                Some(host) => host.interrupt(wave),
                None => context.services.answer(),
            }
            (Flow::Next, next)
        }
        Control::End => (Flow::End, wave.pc),
    })
}
