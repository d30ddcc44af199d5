//! Kernels compiled by current Triton, against NumPy.
