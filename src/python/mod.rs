//! The extension module `prequential._core`. It only converts: arrays in and out, errors to
//! exceptions.

#[cfg(target_os = "linux")]
mod allocator;
mod call;
mod numbers;
mod pickle;
mod shared;

mod causality;
mod classify;
mod coding;
mod conformal;
mod denoise;
mod information;
mod ocm;
mod portfolio;
mod predict;
mod scan;
mod symbols;
mod tree;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    submodule(module, "causality", causality::register)?;
    submodule(module, "classify", classify::register)?;
    submodule(module, "coding", coding::register)?;
    submodule(module, "conformal", conformal::register)?;
    submodule(module, "denoise", denoise::register)?;
    submodule(module, "information", information::register)?;
    submodule(module, "ocm", ocm::register)?;
    submodule(module, "portfolio", portfolio::register)?;
    submodule(module, "predict", predict::register)?;
    submodule(module, "scan", scan::register)?;
    submodule(module, "symbols", symbols::register)?;
    submodule(module, "tree", tree::register)?;
    Ok(())
}

fn submodule(
    parent: &Bound<'_, PyModule>,
    name: &str,
    register: fn(&Bound<'_, PyModule>) -> PyResult<()>,
) -> PyResult<()> {
    let full_name = format!("prequential._core.{name}");
    let module = PyModule::new(parent.py(), &full_name)?;
    register(&module)?;
    parent.add(name, &module)?;
    // An extension is not a package, so `import` finds its parts only here.
    parent.py().import("sys")?.getattr("modules")?.set_item(full_name, module)
}
