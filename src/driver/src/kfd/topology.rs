//! The files by which KFD describes a machine: here one CPU node and one GPU, linked by PCIe.

use std::fs;
use std::io;
use std::num::NonZero;
use std::path::Path;

use super::wire::RENDER_MINOR;
use crate::gpu::Gpu;
use isa::Feature;

/// Any number but 0, which marks a CPU.
pub const GPU_ID: u32 = 0x5742;

type Properties = Vec<(&'static str, u64)>;

/// Device memory is the host's, so there is as much of it.
pub fn memory_bytes() -> u64 {
    let system = rustix::system::sysinfo();
    (system.totalram as usize as u64).saturating_mul(system.mem_unit.into())
}

/// libdrm's `AMDGPU_FAMILY_` number.
pub fn family(gpu: &Gpu) -> u32 {
    match gpu.version() {
        [9, ..] => 141,
        [10, ..] => 143,
        [11, ..] => 145,
        _ => 152,
    }
}

pub fn write(gpu: &Gpu, folder: &Path) -> io::Result<()> {
    let put = |name: &str, text: String| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    };
    let listed = |properties: &[(&str, u64)]| -> String {
        properties.iter().map(|(name, value)| format!("{name} {value}\n")).collect()
    };
    put("generation_id", "1\n".into())?;
    put(
        "system_properties",
        listed(&[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)]),
    )?;
    for (node, id, mut properties) in [(0, 0, cpu_properties()), (1, GPU_ID, gpu_properties(gpu))] {
        properties.extend([("mem_banks_count", 1), ("caches_count", 2), ("io_links_count", 1)]);
        put(&format!("nodes/{node}/gpu_id"), format!("{id}\n"))?;
        put(&format!("nodes/{node}/properties"), listed(&properties))?;
        put(&format!("nodes/{node}/mem_banks/0/properties"), listed(&memory_bank(node)))?;
        put(&format!("nodes/{node}/io_links/0/properties"), listed(&link(node)))?;
        for (index, (level, kibibytes)) in [(1, 32), (2, 4096)].into_iter().enumerate() {
            let cache = listed(&cache(node, level, kibibytes));
            put(&format!("nodes/{node}/caches/{index}/properties"), cache)?;
        }
    }
    Ok(())
}

fn cpu_properties() -> Properties {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    vec![("cpu_cores_count", cores as u64), ("max_engine_clk_ccompute", 2000)]
}

/// Where a GPU's compute units are numbered from, to keep them apart from the CPU's cores.
const FIRST_SIMD: u64 = 1 << 31;

fn gpu_properties(gpu: &Gpu) -> Properties {
    const WIDE_DOORBELLS: u64 = 2 << 12;
    const SRAM_ECC: u64 = 1 << 26;
    /// Without it, the runtime does not ask to hear why a queue has stopped.
    const DEBUG_FIRMWARE: u64 = 1 << 29;
    /// Every model's compute units divide among this many arrays.
    const ARRAYS: u64 = 8;
    let processor = gpu.target.processor;
    let has_ecc = processor.has_sramecc && gpu.target.sramecc != Some(false);
    let simds_per_unit = if processor.has(Feature::WgpMode) { 2 } else { 4 };
    let units = u64::from(gpu.compute_units);
    let [major, minor, stepping] = gpu.version().map(u64::from);
    vec![
        ("gfx_target_version", major * 10_000 + minor * 100 + stepping),
        ("vendor_id", 0x1002),
        // No card has this id, so the version decides what the GPU is.
        ("device_id", 0xffff),
        ("drm_render_minor", RENDER_MINOR as u64),
        ("capability", WIDE_DOORBELLS | DEBUG_FIRMWARE | if has_ecc { SRAM_ECC } else { 0 }),
        ("simd_id_base", FIRST_SIMD),
        ("simd_count", units * simds_per_unit),
        ("simd_per_cu", simds_per_unit),
        ("array_count", ARRAYS),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", units / ARRAYS),
        ("max_waves_per_simd", processor.max_waves_per_simd.into()),
        ("wave_front_size", processor.default_wave_size().into()),
        ("lds_size_in_kb", (processor.lds_limit_bytes / 1024).into()),
        ("max_slots_scratch_cu", 32),
        ("max_engine_clk_fcompute", 2000),
        // New enough that the runtime works round no firmware's faults.
        ("fw_version", 1000),
        ("sdma_fw_version", 1000),
        ("num_xcc", 1),
        ("num_cp_queues", 24),
        ("num_gws", 64),
        ("num_sdma_engines", 2),
        ("num_sdma_queues_per_engine", 8),
    ]
}

/// Heap type 0 is the system's memory, and 1 a GPU's that the host can reach.
fn memory_bank(node: u64) -> Properties {
    vec![
        ("heap_type", node),
        ("size_in_bytes", memory_bytes()),
        ("width", 4096),
        ("mem_clk_max", 1600),
    ]
}

fn link(node: u64) -> Properties {
    const PCIE: u64 = 2;
    /// And with atomics, without which HIP refuses kernels that call `printf`.
    const ENABLED: u64 = 1;
    vec![
        ("type", PCIE),
        ("node_from", node),
        ("node_to", 1 - node),
        ("weight", 20),
        ("flags", ENABLED),
    ]
}

fn cache(node: u64, level: u64, kibibytes: u64) -> Properties {
    const DATA: u64 = 1;
    const OF_CPU: u64 = 4;
    const OF_GPU: u64 = 8;
    vec![
        ("processor_id_low", node * FIRST_SIMD),
        ("level", level),
        ("size", kibibytes),
        ("cache_line_size", 128),
        ("type", DATA | if node == 0 { OF_CPU } else { OF_GPU }),
    ]
}
