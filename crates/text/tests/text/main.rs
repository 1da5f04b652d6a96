//! Tests through the public interface, in one binary so that they link once.

mod corpora;
mod json_corpora;
mod output;
mod paths;
mod releases;
mod scores;
mod support;
mod tokens;
mod vectors;
mod writers;
