//! Random numbers that depend on nothing but a seed and an index.

/// Output `index` of SplitMix64. Users' expected results depend on this never changing.
pub fn random_bits(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// The same output as a fraction, from 0 up to 1.
pub fn random_unit(seed: u64, index: u64) -> f64 {
    (random_bits(seed, index) >> 11) as f64 / (1u64 << 53) as f64
}

/// A normal deviate with mean 0 and deviation 1, by Box and Muller's transform of two outputs.
pub fn random_normal(seed: u64, index: u64) -> f64 {
    let [first, second] = [0, 1].map(|half| random_unit(seed, index.wrapping_mul(2) | half));
    let radius = (-2.0 * libm::log(1.0 - first)).sqrt();
    radius * libm::cos(std::f64::consts::TAU * second)
}
