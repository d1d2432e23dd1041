//! The universal portfolio.
