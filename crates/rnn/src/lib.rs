//! Fused LSTM and GRU kernels for ragged batches, forward and backward.
