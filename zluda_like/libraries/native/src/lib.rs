//! The libraries' routines as host code, in tiles that any thread may run.
