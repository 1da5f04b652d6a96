//! Conformance across devices, gradient checks and end-to-end tests.
