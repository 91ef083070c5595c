//! Verdicts on simulated programs, whose truth is known.

mod cases;
mod gate;
mod rates;
mod shapes;
mod simulator;
