//! Issuing one instruction: what can hold it back, and what it then occupies.

use super::memory::{Memory, Request};
use super::wave::Flight;
use super::{NEVER, Unit};
use crate::cost::{Cost, Kind};
use crate::timeline::{self, Activity};
use crate::{Relief, Stall};
use inspect::recording::Step;
use isa::{Branch, ControlOp, Op};

impl Unit<'_> {
    /// Issues a wave's next instruction, or stalls it.
    pub(super) fn try_next(&mut self, slot: usize, now: u64) {
        let Some(&step) = self.waves[slot].steps.first() else { return self.end_wave(slot, now) };
        let Some(cost) = &self.setup.costs[step.pc as usize] else {
            return self.end_wave(slot, now);
        };
        if let Some((until, stall)) = self.obstacle(slot, now, step, cost) {
            if until != NEVER {
                self.stall(slot, now, until, stall);
                return;
            }
            self.waves[slot].parked = Some(now);
            self.due[slot] = NEVER;
            return;
        }
        // A full queue takes instructions in the order in which they come, so this one has its place.
        let wave = &self.waves[slot];
        let (room, queue) = match cost.kind {
            Kind::Lds => (self.lds.has_room(wave.simd, self.setup.rules), Stall::Lds),
            Kind::Memory(_) => (self.memory.has_room(), Stall::Memory),
            _ => (0, Stall::Issue),
        };
        // Work that other waves did meanwhile hides a wait in a queue, and then this one's stalls.
        let work = self.simds[wave.simd].work - wave.simd_work;
        let (queued_at, queued) = wave.queued;
        self.tally.instructions[queued_at as usize].hidden += work.min(queued);
        let hidden = work.saturating_sub(queued).min(now - wave.since);
        let activity = self.occupy(slot, now, step, cost);
        let asked = now;
        let now = if room > now { self.stall(slot, now, room, queue) } else { now };
        let length =
            if cost.kind == Kind::Branch { self.branch(slot, now, step.pc) } else { cost.issue };
        // Its next instruction has not waited at all.
        let since = std::mem::replace(&mut self.waves[slot].since, NEVER);
        let next = self.set_due(slot, now + length);
        self.draw(timeline::WAVES + slot, [now, next], activity, step.pc);
        let wave = &mut self.waves[slot];
        let spent = &mut self.tally.instructions[step.pc as usize];
        spent.cycles += next - since;
        spent.hidden += hidden;
        wave.since = next;
        wave.simd_work = self.simds[wave.simd].work;
        wave.queued = (step.pc, now - asked);
        wave.steps = &wave.steps[1..];
    }

    /// The first thing that keeps an instruction from issuing now, and until when.
    #[inline]
    fn obstacle(&mut self, slot: usize, now: u64, step: Step, cost: &Cost) -> Option<(u64, Stall)> {
        let located = &self.setup.program.code[step.pc as usize];
        let code_line = Memory::code_line(located.address);
        if self.waves[slot].code_line.replace(code_line) != Some(code_line) {
            let fetched = self.memory.fetch(now, code_line);
            if fetched > now && self.setup.relief != Some(Relief::Fetch) {
                return Some((fetched, Stall::Fetch));
            }
        }
        if let Some(held) = self.counters(slot, now, step.pc, cost) {
            return Some(held);
        }
        let wave = &self.waves[slot];
        let simd = &self.simds[wave.simd];
        let first = |obstacles: &[(u64, Stall)]| obstacles.iter().copied().find(|it| it.0 > now);
        let operands =
            if wave.registers.is_empty() { 0 } else { wave.ready(&located.instruction.reads) };
        let after = |ready: u64| (ready.max(operands), Stall::Dependency);
        match cost.kind {
            Kind::Idle | Kind::Priority(_) => None,
            Kind::Scalar | Kind::ScalarMemory => {
                first(&[after(wave.scalar_ready), (simd.scalar, Stall::Issue)])
            }
            Kind::Branch => first(&[after(wave.scalar_ready), (simd.branch, Stall::Issue)]),
            Kind::Vector { is_packed_f32, is_beside, .. } => first(&[
                after(0),
                (if is_packed_f32 { simd.packed_f32 } else { simd.past_matrix }, Stall::Matrix),
                (simd.valu.max(if is_beside { simd.transcendental } else { 0 }), Stall::Valu),
            ]),
            Kind::Matrix { .. } => {
                first(&[(simd.matrix, Stall::Matrix), after(0), (simd.valu, Stall::Valu)])
            }
            Kind::Lds => first(&[after(wave.memory_ready), (simd.lds, Stall::Issue)]),
            Kind::Memory(_) => first(&[after(wave.memory_ready), (simd.memory, Stall::Issue)]),
            Kind::Barrier { .. } if self.setup.relief == Some(Relief::Barriers) => None,
            Kind::Barrier { arrives, waits } => self.barrier(slot, now, arrives, waits),
        }
    }

    /// Holds back a wait, and an operation whose counter is full.
    #[inline]
    fn counters(&mut self, slot: usize, now: u64, pc: u32, cost: &Cost) -> Option<(u64, Stall)> {
        let room = cost.raises.iter().map(|&(counter, most)| (counter, most - 1));
        for (counter, most) in cost.waits.iter().copied().chain(room) {
            let Some(flight) = self.waves[slot].awaited(counter, most) else { continue };
            let kind = self.setup.costs[flight.pc as usize].as_ref().map(|it| it.kind);
            let (stall, relief) = match kind {
                Some(Kind::Lds) => (Stall::Lds, Relief::LdsWaits),
                Some(Kind::Memory(_)) => (Stall::Memory, Relief::MemoryWaits),
                _ => (Stall::Scalar, Relief::ScalarWaits),
            };
            if flight.done > now && self.setup.relief != Some(relief) {
                *self.tally.awaited.entry((pc, flight.pc)).or_default() += flight.done - now;
                return Some((flight.done, stall));
            }
        }
        None
    }

    fn barrier(
        &mut self,
        slot: usize,
        now: u64,
        arrives: bool,
        waits: bool,
    ) -> Option<(u64, Stall)> {
        let group = slot / self.width;
        let wave = &mut self.waves[slot];
        if arrives && !std::mem::replace(&mut wave.has_arrived, true) {
            wave.arrivals += 1;
            self.groups[group].arrived += 1;
            self.check_barrier(group, now);
        }
        let group = &self.groups[group];
        let wave = &mut self.waves[slot];
        let until = if wave.arrivals > group.barriers { NEVER } else { group.released };
        let is_held = waits && until > now;
        wave.has_arrived &= is_held;
        is_held.then_some((until, Stall::Barrier))
    }

    /// Gives an instruction to its unit.
    #[inline]
    fn occupy(&mut self, slot: usize, now: u64, step: Step, cost: &Cost) -> Activity {
        let rules = self.setup.rules;
        let wave = &mut self.waves[slot];
        let index = wave.simd;
        let simd = &mut self.simds[index];
        let end = now + cost.busy;
        let (activity, result) = match cost.kind {
            Kind::Idle | Kind::Barrier { .. } => return Activity::Scalar,
            Kind::Priority(priority) => {
                wave.priority = priority;
                return Activity::Scalar;
            }
            Kind::Branch => {
                simd.branch = end;
                return Activity::Scalar;
            }
            Kind::ScalarMemory | Kind::Lds | Kind::Memory(_) => {
                return self.transfer(slot, now, step, cost);
            }
            Kind::Scalar => {
                simd.scalar = end;
                (Activity::Scalar, end + 1)
            }
            Kind::Vector { writes_scalar, is_beside, .. } => {
                simd.valu = now + cost.issue;
                simd.transcendental = if is_beside { end } else { simd.transcendental };
                simd.work += cost.issue;
                wave.memory_ready = now + rules.valu_to_memory;
                if writes_scalar {
                    wave.scalar_ready = now + rules.valu_to_scalar;
                }
                self.tally.valu += cost.issue as f64;
                self.draw(timeline::VALU + index, [now, now + cost.issue], Activity::Valu, step.pc);
                (Activity::Valu, end - 1 + rules.valu_latency.unwrap_or(0))
            }
            Kind::Matrix { holds_valu } => {
                simd.matrix = end;
                simd.past_matrix = now + holds_valu;
                simd.packed_f32 = end + rules.matrix_to_packed;
                simd.work += cost.busy;
                wave.matrix_cycles += cost.busy;
                self.tally.matrix += cost.busy as f64;
                self.draw(timeline::MATRIX + index, [now, end], Activity::Matrix, step.pc);
                (Activity::Matrix, end)
            }
        };
        if rules.valu_latency.is_some() {
            let writes = &self.setup.program.code[step.pc as usize].instruction.writes;
            self.waves[slot].set_ready(writes, result);
        }
        activity
    }

    fn transfer(&mut self, slot: usize, now: u64, step: Step, cost: &Cost) -> Activity {
        let rules = self.setup.rules;
        let wave = &mut self.waves[slot];
        let simd = wave.simd;
        let (mut lines, rest) = wave.lines.split_at(step.lines.into());
        wave.lines = rest;
        if self.setup.relief == Some(Relief::Scatter) {
            let fewest = u64::from(step.bytes).div_ceil(self.setup.share.line_bytes);
            lines = &lines[..lines.len().min(fewest as usize)];
        }
        let request = Request { lines, bytes: step.bytes.into(), copy: wave.copy };
        let (activity, done) = match cost.kind {
            Kind::Memory(transfer) => {
                self.simds[simd].memory = now + rules.turn;
                let (in_path, done) = self.memory.access(now, transfer, &request);
                self.draw(timeline::PATH, in_path, Activity::Memory, step.pc);
                (Activity::Memory, done)
            }
            Kind::Lds => {
                self.simds[simd].lds = now + rules.turn;
                let is_spared = self.setup.relief == Some(Relief::Conflicts);
                let conflicts = if is_spared { 0 } else { u64::from(step.lds_conflicts) };
                self.tally.instructions[step.pc as usize].conflicts += conflicts;
                let banks =
                    (u64::from(step.lds_phases) + conflicts).div_ceil(rules.compute_units.into());
                let during = self.lds.access(now, simd, [cost.busy, banks], rules);
                self.draw(timeline::LDS, during, Activity::Lds, step.pc);
                (Activity::Lds, during[1] + rules.lds_latency)
            }
            _ => {
                self.simds[simd].scalar = now + rules.turn;
                (Activity::Scalar, self.memory.scalar(now, &request))
            }
        };
        for &(counter, _) in &cost.raises {
            self.waves[slot].launch(now, counter, Flight { done, pc: step.pc }, cost.is_ordered);
        }
        activity
    }

    /// Counts a trip if the branch closes a loop, and gives how long the branch takes.
    fn branch(&mut self, slot: usize, now: u64, pc: u32) -> u64 {
        let wave = &mut self.waves[slot];
        let target = wave.steps.get(1).map_or(pc + 1, |next| next.pc);
        if let Some(depth) = wave.loops.iter().position(|it| it.0 == pc) {
            let (_, since, matrix_cycles) = wave.loops[depth];
            let trips = self.tally.loops.entry(pc).or_default();
            trips.count += 1;
            trips.cycles += now - since;
            trips.matrix += (wave.matrix_cycles - matrix_cycles) * self.simds[wave.simd].waves;
            wave.loops.remove(depth);
        }
        let instruction = &self.setup.program.code[pc as usize].instruction;
        let is_call = !matches!(instruction.op, Op::Control(ControlOp::Branch(_)));
        if target <= pc && !is_call {
            self.tally.loops.entry(pc).or_default().head = target;
            wave.loops.push((pc, now, wave.matrix_cycles));
        }
        // A jump to the very next instruction shows only in its kind.
        if target == pc + 1 && instruction.op != Op::Control(ControlOp::Branch(Branch::Always)) {
            return self.setup.rules.turn;
        }
        // A loop that was left by a jump is over, so that its next start is not taken for a trip.
        let loops = &self.tally.loops;
        wave.loops
            .retain(|it| is_call || loops.get(&it.0).is_some_and(|trips| target >= trips.head));
        self.setup.rules.taken_branch
    }
}
