//! Counts in 64 bits where a loop would extend its counter on every round.
//!
//! The old counter becomes `trunc.nsw` of the new one, and `fold` then cancels the extensions.

use crate::edit;
use crate::sweep::is_header;
use crate::unit::Unit;
use cranelift_entity::EntitySet;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{Flags, Function, HandlerId, Inst, Op, Type, Value};

pub fn run(unit: &mut Unit) -> bool {
    unit.need_cfg();
    if !unit.graph.cfg.has_cycle() {
        return false;
    }
    unit.need_loops();
    let extended = extended_in_loops(unit);
    let mut changed = false;
    for &header in unit.graph.cfg.order() {
        for index in 0..unit.f.params(header).len() {
            if extended.contains(unit.f.params(header)[index]) && is_counter(unit, header, index) {
                widen(unit.f, header, index, unit.graph.cfg.predecessors(header));
                changed = true;
            }
        }
    }
    if changed {
        unit.f.resolve_aliases();
    }

    changed
}

fn is_exact_sum(inst: &Inst) -> bool {
    inst.op == Op::Add && inst.flags.contains(Flags::NSW)
}

/// The values that are sign-extended in a loop, alone or as a term of a sum.
fn extended_in_loops(unit: &Unit) -> EntitySet<Value> {
    let (f, loops) = (&*unit.f, &unit.graph.loops);
    let mut extended = EntitySet::new();
    let handlers = loops.order().iter().filter(|&&handler| loops.innermost(handler).is_some());
    for inst in handlers.flat_map(|&handler| f.body(handler)).map(|&value| &f[value]) {
        if inst.ty == Type::I64
            && (inst.op == Op::Sext || inst.op == Op::Zext && inst.flags.contains(Flags::NONNEG))
        {
            let narrow = inst.args[0];
            extended.extend(
                if is_exact_sum(&f[narrow]) { f.operands(narrow) } else { &inst.args[..1] }.iter().copied(),
            );
        }
    }
    extended
}

/// Whether each round adds a constant to a parameter, without signed wrap.
fn is_counter(unit: &Unit, header: HandlerId, index: usize) -> bool {
    let (f, cfg) = (&*unit.f, &unit.graph.cfg);
    let counter = f.params(header)[index];
    let mut rounds = cfg.predecessors(header).iter().filter(|edge| cfg.is_back_edge(edge.handler, header));
    is_header(unit, header)
        && rounds.all(|edge| {
            let next = &f[f.edge_args(&f[edge.handler].edges[edge.edge as usize])[index]];
            is_exact_sum(next) && next.args[0] == counter && f[next.args[1]].op == Op::Int
        })
}

fn widen(f: &mut Function, header: HandlerId, index: usize, edges: &[Predecessor]) {
    let narrow = f.params(header)[index];
    let wide = edit::derive(f, narrow, Inst::new(Op::Param, Type::I64, &[]));
    f.handlers[header].params.as_mut_slice(&mut f.lists)[index] = wide;
    for edge in edges {
        let arg = f.edge_args(&f[edge.handler].edges[edge.edge as usize])[index];
        let arg = edit::add_last(f, edge.handler, Inst::new(Op::Sext, Type::I64, &[arg]));
        f.handlers[edge.handler].edges[edge.edge as usize].args.as_mut_slice(&mut f.lists)[index] = arg;
    }
    let cut = edit::derive(
        f,
        f.body(header)[0],
        Inst::new(Op::Trunc, f[narrow].ty, &[wide]).with_flags(Flags::NSW),
    );
    edit::insert(f, header, 0, &[cut]);
    edit::replace(f, narrow, cut);
}
