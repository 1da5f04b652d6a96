//! Tests through the public interface, in one binary so that they link once.

mod corpora;
mod output;
mod paths;
mod scores;
mod support;
mod tokens;
mod vectors;
