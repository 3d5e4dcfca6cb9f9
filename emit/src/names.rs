//! How each symbol of a module is spelled in assembly.

pub(crate) struct Names(Vec<String>);

impl Names {
    pub fn get(&self, symbol: nilas_ir::Symbol) -> &str {
        &self.0[symbol.as_u32() as usize]
    }
}
