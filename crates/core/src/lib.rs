//! Devices, matrices, ragged batches and counter-based randomness for the nuggets kernels.
