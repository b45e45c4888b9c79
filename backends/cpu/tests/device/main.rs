//! The CPU device through its public interface, with Rust functions standing in for compiled code
//! and shell scripts for the compiler.

mod compiler;
mod faults;
mod guests;
mod memory;
mod pool;
mod queues;
mod support;
mod waiting;
