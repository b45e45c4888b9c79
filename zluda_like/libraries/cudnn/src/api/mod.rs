//! The C functions. A descriptor is checked when it is set, and a call checks how they go together.

mod backend;
mod convolution;
mod edge;
mod layers;
mod library;
mod losses;
mod normalisation;
mod recurrent;
mod tensors;
