//! The DLRNN and FBRNN event detectors, their trainer and their checkpoints.
