//! Makes calls natively, through `driver.c` and a module of thunks.
//!
//! The thunks are a module apart, so no argument is a constant to the code under test. They are Mach,
//! since C cannot take several results. Narrow arguments come with rubbish in their upper bits.

use crate::calls::{Call, Callee, Outcome, Transcript};
use crate::compiler::{Build, compile};
use anyhow::{Context, Result, bail};
use nilas::interp::Datum;
use nilas::ir::{Access, Data, FunctionBuilder, Linkage, Module, Piece, Place, Signature, Symbol, Type};
use nilas_toolchain::{APPLE, Tool, Toolchain, work_folder};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const CELL_BYTES: usize = 16;
const RUBBISH: u128 = 0xa5a5_a5a5_a5a5_a5a5_a5a5_a5a5_a5a5_a5a6;
/// SIGILL, SIGTRAP and SIGABRT.
pub const TRAP_SIGNALS: [i32; 3] = [4, 5, 6];

/// All that one target needs to make one file's calls.
pub struct Driver {
    toolchain: Toolchain,
    objects: [PathBuf; 2],
    requests: PathBuf,
}

impl Driver {
    pub fn new(calls: &[Call], arch: &str, folder: &Path) -> Result<Driver> {
        let (mut callees, mut indices, mut cells) = (Vec::new(), HashMap::new(), Vec::new());
        for Call { callee, arguments, .. } in calls {
            let index = *indices.entry(&callee.name).or_insert_with(|| {
                callees.push(&**callee);
                callees.len() as u128 - 1
            });
            let Signature { params, results, .. } = &callee.signature;
            cells.push(index | (params.len() as u128) << 32 | (results.len() as u128) << 64);
            cells.extend(params.iter().zip(arguments).map(|(param, bits)| bits | RUBBISH & !param.ty.mask()));
        }
        let requests = folder.join("calls");
        fs::write(&requests, cells.iter().map(|cell| cell.to_le_bytes()).collect::<Vec<_>>().as_flattened())?;

        let (toolchain, assembly) = (Toolchain::new(arch), folder.join(format!("thunks-{arch}.s")));
        let build = Build { arch: arch.to_string(), level: 0, extras: Default::default() };
        fs::write(&assembly, compile(thunks(&callees)?, &build).context("compiling the thunks")?)?;
        let object = assembly.with_extension("o");
        toolchain.gcc().arg("-c").arg(&assembly).writing(&object).run()?;
        Ok(Driver { objects: [object, main_object(&toolchain)?], toolchain, requests })
    }

    /// `linker` names the code under test.
    pub fn run(&self, calls: &[Call], linker: Tool, program: &Path) -> Result<Transcript> {
        let entry = if self.toolchain.arch == APPLE { "-Wl,-e,___wrap_main" } else { "-Wl,--wrap=main" };
        linker.args(&self.objects).arg(entry).writing(program).run()?;
        let replies = program.with_extension("outcomes");
        let command = self.toolchain.program(program).arg(&self.requests).arg(&replies);
        let (stdout, bytes) = (command.run()?, fs::read(replies)?);
        let mut cells = bytes.as_chunks::<CELL_BYTES>().0.iter().map(|&cell| u128::from_le_bytes(cell));
        let mut outcomes = Vec::new();
        for call in calls {
            let signal = cells.next().with_context(|| format!("`{command}` ends early, in {call}"))? as i32;
            let results = call.callee.signature.results.iter().zip(&mut cells);
            let results = results.map(|(result, cell)| Datum::known(cell & result.ty.mask())).collect();
            outcomes.push(match signal {
                0 => Outcome::Returns(results),
                _ if TRAP_SIGNALS.contains(&signal) => Outcome::Traps,
                _ => bail!("in `{command}`, {call} dies of signal {signal}"),
            });
        }
        Ok(Transcript { outcomes, stdout })
    }
}

/// `driver.c`, compiled once in each process.
fn main_object(toolchain: &Toolchain) -> Result<PathBuf> {
    static COMPILED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let object = work_folder("filetests")?.join(format!("driver-{}.o", toolchain.arch));
    let mut compiled = COMPILED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if !compiled.contains(&object) {
        // Another process may be linking the old one.
        let fresh = object.with_extension(format!("{}.o", std::process::id()));
        toolchain
            .gcc()
            .args(["-O2", "-c", concat!(env!("CARGO_MANIFEST_DIR"), "/src/driver.c")])
            .writing(&fresh)
            .run()?;
        fs::rename(fresh, &object)?;
        compiled.push(object.clone());
    }
    Ok(object)
}

fn thunks(callees: &[&Callee]) -> Result<Module> {
    let (mut module, mut by_signature, mut pieces) = (Module::default(), HashMap::new(), Vec::new());
    for Callee { name, signature } in callees {
        if !by_signature.contains_key(signature) {
            by_signature.insert(signature, define_thunk(&mut module, signature)?);
        }
        let entry = [by_signature[signature], module.import_function(name, signature.clone())?];
        pieces.extend(entry.map(|symbol| Piece::Address { target: Place::Symbol(symbol), offset: 0 }));
    }
    module.define_data("filetest_entries", Data { pieces, ..Data::default() }, 8, Linkage::Export)?;
    Ok(module)
}

/// Given a callee and cells that hold its arguments, a thunk leaves its results in those cells.
fn define_thunk(module: &mut Module, signature: &Signature) -> Result<Symbol> {
    let name = format!("filetest_thunk{}", module.symbols().len());
    let symbol = module.declare_function(&name, Signature::new(&[Type::PTR; 2], &[]), Linkage::Local)?;
    let mut builder = FunctionBuilder::new(module, symbol);
    let (callee, cells) = (builder.param(0), builder.param(1));
    let mut arguments = Vec::new();
    for (index, param) in signature.params.iter().enumerate() {
        let cell = builder.offset(cells, (index * CELL_BYTES) as i64);
        arguments.push(if param.ty.is_int() && param.ty.bits() < 64 {
            let wide = builder.load_with(Type::I64, cell, Access { is_volatile: true, ..Access::PLAIN });
            builder.trunc(param.ty, wide)
        } else {
            builder.load(param.ty, cell)
        });
    }
    let call = builder.call_indirect(signature, callee, &arguments);
    let results: Vec<_> = (0..signature.results.len()).map(|index| builder.result(call, index)).collect();
    for (index, result) in results.into_iter().enumerate() {
        let cell = builder.offset(cells, (index * CELL_BYTES) as i64);
        builder.store(cell, result);
    }
    builder.ret(&[]);
    builder.define()?;
    Ok(symbol)
}
