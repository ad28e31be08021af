//! The CUDA runtime API on every backend. `gpu cc` links programs with it, and its headers declare these functions.
//!
//! Each exported function means what NVIDIA's documentation says, and trusts its pointers as that does. All streams
//! share one queue, which is one of the orders that CUDA allows.
//!
//! This crate serves `gpu cc`, and is not part of the stable API.

#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the exported names are CUDA's")]

mod copies;
mod devices;
mod driver;
mod graphs;
pub mod images;
mod launches;
mod libraries;
mod memory;
mod mirrors;
mod modules;
mod runtime;
mod status;
mod streams;
mod textures;
pub mod unit;
