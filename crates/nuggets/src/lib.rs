//! Fast recurrent and embedding kernels, and event detectors built from them.
