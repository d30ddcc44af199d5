//! The skeleton's assembly: symbols, both entries, a small body, descriptor and metadata.

use super::{Skeleton, WORKGROUP_SIZE, reads_as_other_type};
use crate::plan::{SGPR_LIMIT, range_loads};
use crate::{AXES, EntryValue, Kind, Load, Place};
use isa::{Counter, Feature, Processor};

/// Registers that are declared and not used, so that the first edits need no new counts. They
/// cost no occupancy on any target.
const VGPRS: u32 = 24;
const SPARE_SGPRS: u32 = 16;

/// VCC, flat scratch and the XNACK mask, which the metadata counts as SGPRs.
const RESERVED_SGPRS: u32 = 6;

const COMMENT_COLUMN: usize = 44;

/// `code`, with a comment beside it.
fn remark(code: String, comment: impl AsRef<str>) -> String {
    format!("{code:COMMENT_COLUMN$} // {}", comment.as_ref())
}

/// LLVM's YAML reader ignores quotes when it guesses a type, and reads only a tag.
fn yaml_string(word: &str) -> String {
    if reads_as_other_type(word) { format!("!str {word}") } else { word.to_owned() }
}

impl Skeleton {
    /// The text of the source file.
    pub fn assembly(&self) -> String {
        let parts = [
            self.preamble(),
            self.symbols(),
            self.entries(),
            self.body(),
            self.descriptor(),
            self.metadata(),
        ];
        parts.map(|lines| lines.join("\n") + "\n").join("\n")
    }

    fn processor(&self) -> &'static Processor {
        self.layout.target.processor
    }

    fn preamble(&self) -> Vec<String> {
        let mut lines =
            vec![format!(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"", self.layout.target)];
        if let Some(cost) = &self.fallback_cost {
            lines.push(format!("\n// {}", cost.replacen(": ", ":\n// ", 1)));
        }
        lines
    }

    fn symbols(&self) -> Vec<String> {
        let entry = &self.layout.entry;
        let mut lines = vec!["// Use these as s[sgpr_a], or s[sgpr_p:sgpr_p+1] for a pair.".into()];
        lines.extend(entry.kernarg_ptr().map(|sgprs| format!(".set kernarg_ptr, {}", sgprs.start)));
        for (axis, name) in AXES.iter().enumerate() {
            lines.extend(entry.place(EntryValue::WorkgroupId(axis)).map(|place| match place {
                Place::Sgprs(sgprs) => format!(".set workgroup_id_{name}, {}", sgprs.start),
                _ => format!("// Workgroup id {name} is in {place}."),
            }));
        }
        for slot in &self.layout.args {
            let name = &slot.name;
            let type_name = &slot.type_name;
            let offset = slot.bytes.start;
            lines.push(match slot.sgprs.first() {
                Some(sgpr) => remark(
                    format!(".set sgpr_{name}, {sgpr}"),
                    format!("{type_name}, {} in {}", slot.how.name(), slot.registers()),
                ),
                None => remark(
                    format!(".set offset_{name}, {offset:#x}"),
                    format!("{type_name}; no SGPRs are left, so load it when needed"),
                ),
            });
            lines.extend(slot.bits().map(|bits| format!(".set shift_{name}, {}", bits.start)));
        }
        lines
    }

    fn entries(&self) -> Vec<String> {
        let name = &self.layout.name;
        let mut lines =
            vec![format!(".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:")];
        let preloaded = self.layout.entry.sgprs(EntryValue::Preloaded { offset_bytes: 0 });
        if let Some(sgprs) = preloaded.filter(|_| self.processor().has(Feature::PreloadPrologue)) {
            lines.push(
                "  // Firmware that cannot preload starts here, so fill the same SGPRs.".into(),
            );
            lines.extend(self.loads(&range_loads(0, sgprs)));
            lines.push("  s_branch .Lbody\n".into());
            lines.push(
                "  // Firmware that preloads starts 256 bytes in.\n.p2align 8\n.Lbody:".into(),
            );
        }
        lines.extend(self.loads(&self.layout.loads));
        lines
    }

    /// The loads, and a wait for them.
    fn loads(&self, loads: &[Load]) -> Vec<String> {
        let load = |load: &Load| {
            let size = self.size_suffix(load.bytes.len());
            let sgprs = Place::Sgprs(load.sgprs.clone());
            let offset = load.bytes.start;
            let names = self.layout.args_in(load.bytes.clone()).map(|(_, slot)| &*slot.name);
            let names = Some(names.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
            remark(
                format!("  s_load_{size} {sgprs}, s[kernarg_ptr:kernarg_ptr+1], {offset:#x}"),
                names.as_deref().unwrap_or("padding"),
            )
        };
        let wait =
            format!("  {}", Counter::of_scalar_memory(self.processor()).wait(self.processor(), 0));
        loads.iter().map(load).chain((!loads.is_empty()).then_some(wait)).collect()
    }

    /// How a memory mnemonic spells this many bytes.
    fn size_suffix(&self, bytes: usize) -> String {
        match bytes {
            _ if self.processor().has(Feature::SizesInBits) => format!("b{}", 8 * bytes),
            1 => "byte".into(),
            2 => "short".into(),
            4 => "dword".into(),
            _ => format!("dwordx{}", bytes / 4),
        }
    }

    fn body(&self) -> Vec<String> {
        let mut lines = vec!["  // Your kernel goes here.".into()];
        if let Some((slot, Kind::Pointer(pointee))) = self.output.and_then(|it| self.args().nth(it))
        {
            let in_ttmp = self.processor().has(Feature::WorkgroupIdsInTtmps);
            let id = if in_ttmp { "ttmp9" } else { "s[workgroup_id_x]" };
            let name = &slot.name;
            let shift = WORKGROUP_SIZE.ilog2();
            let size = self.size_suffix(pointee.size as usize);
            let wide = pointee.size == 8;
            let data = if wide { "v[4:5]" } else { "v4" };
            lines.push(remark(format!("  v_lshl_add_u32 v3, {id}, {shift}, v0"), "i"));
            lines
                .push(remark(format!("  v_lshlrev_b32 v3, {}, v3", pointee.size.ilog2()), "bytes"));
            lines.push(format!("  v_mov_b32 v4, {:#x}", pointee.one as u32));
            lines.extend(wide.then(|| format!("  v_mov_b32 v5, {:#x}", pointee.one >> 32)));
            lines.push(remark(
                format!("  global_store_{size} v3, {data}, s[sgpr_{name}:sgpr_{name}+1]"),
                format!("{name}[i] = 1"),
            ));
        }
        lines.push(format!("  s_endpgm\n.size {0}, .-{0}", self.layout.name));
        lines
    }

    fn sgprs(&self) -> u32 {
        let loaded = self.layout.loads.last().map_or(0, |load| load.sgprs.end);
        (loaded.max(self.layout.entry.sgpr_count()) + SPARE_SGPRS).min(SGPR_LIMIT)
    }

    fn descriptor(&self) -> Vec<String> {
        let layout = &self.layout;
        let processor = self.processor();
        let dimensions = (0..3).filter_map(|it| layout.entry.place(EntryValue::WorkitemId(it)));
        let dimensions = dimensions.count() as u32;
        let preloaded = layout.preload_length();
        let pointer = layout.entry.kernarg_ptr().is_some();
        let has_wave_choice = processor.supports_wave_size(32) && processor.supports_wave_size(64);
        let directives = [
            (pointer, "user_sgpr_kernarg_segment_ptr", 1),
            (preloaded > 0, "user_sgpr_kernarg_preload_length", preloaded),
            (preloaded > 0, "user_sgpr_kernarg_preload_offset", 0),
            (true, "system_sgpr_workgroup_id_x", 1),
            (dimensions > 1, "system_sgpr_workgroup_id_y", 1),
            (dimensions > 2, "system_sgpr_workgroup_id_z", 1),
            (dimensions > 1, "system_vgpr_workitem_id", dimensions - 1),
            (true, "kernarg_size", layout.kernarg_bytes),
            (true, "group_segment_fixed_size", 0),
            (has_wave_choice, "wavefront_size32", 1),
            // The default flushes f32 denormals, which compiled kernels do not.
            (true, "float_denorm_mode_32", 3),
            (true, "next_free_vgpr", VGPRS),
            (true, "next_free_sgpr", self.sgprs()),
            (processor.has(Feature::UnifiedVgprs), "accum_offset", VGPRS),
        ];
        let mut lines = vec![format!(".rodata\n.p2align 6\n.amdhsa_kernel {}", layout.name)];
        let wanted = directives.into_iter().filter(|&(wanted, ..)| wanted);
        lines.extend(wanted.map(|(_, name, value)| format!("  .amdhsa_{name} {value}")));
        lines.push(".end_amdhsa_kernel".into());
        lines
    }

    fn metadata(&self) -> Vec<String> {
        let layout = &self.layout;
        let mut lines = vec![
            ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:".into(),
            format!("  - .name: {}\n    .symbol: {}.kd", yaml_string(&layout.name), layout.name),
        ];
        let keys = [
            ("kernarg_segment_size", layout.kernarg_bytes),
            ("kernarg_segment_align", self.kinds.iter().map(|kind| kind.size()).fold(8, u32::max)),
            ("group_segment_fixed_size", 0),
            ("private_segment_fixed_size", 0),
            ("wavefront_size", self.processor().default_wave_size()),
            ("sgpr_count", self.sgprs() + RESERVED_SGPRS),
            ("vgpr_count", VGPRS),
            ("max_flat_workgroup_size", 256),
        ];
        lines.extend(keys.map(|(key, value)| format!("    .{key}: {value}")));
        lines.push(if self.kinds.is_empty() { "    .args: []" } else { "    .args:" }.into());
        lines.extend(self.args().map(|(slot, kind)| {
            let name = yaml_string(&slot.name);
            let offset = slot.bytes.start;
            let size = kind.size();
            let kind = match kind {
                Kind::Pointer(_) => "global_buffer, .address_space: global",
                Kind::Value { .. } => "by_value",
            };
            format!(
                "      - {{.name: {name}, .offset: {offset}, .size: {size}, .value_kind: {kind}}}"
            )
        }));
        lines.push("...\n.end_amdgpu_metadata".into());
        lines
    }
}
