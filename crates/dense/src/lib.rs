//! Linear layers, lookups, dropout, losses and Adam for nuggets.
