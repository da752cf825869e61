//! Every test that needs more than one module, in one binary so that it links once.

mod acp;
mod builtin;
mod cli;
mod demo;
mod docs;
mod finding;
mod fuzz;
mod inbox;
mod keyboard;
mod layers;
mod life;
mod looks;
mod machine;
mod pinned;
mod processes;
mod real_agents;
mod replay;
mod scripted_model;
mod side_channel;
mod support;
mod terminal;
mod trust;
mod tui;
mod views;
mod work;
