//! Replaces a parameter that records flow into by parameters for the tag and for every field.
//!
//! An edge passes poison for the fields that its variant lacks. A use of the whole record rebuilds it,
//! which is allowed only where that runs less often: in a cold handler, or after the loop. A field
//! that is itself a record is unboxed by the next run.

use crate::edit;
use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use nilas_ir::analysis::Predecessor;
use nilas_ir::{Case, Edge, Function, HandlerId, Inst, Member, Module, Op, RecordId, Type, Value, ValueList};
use smallvec::SmallVec;

/// A record with more fields, over all its variants, stays whole.
const MAX_FIELDS: usize = 64;

#[derive(Default)]
pub struct Unboxer {
    params: SecondaryMap<Value, Option<Box<Candidate>>>,
    /// Every argument that may be a record, by argument and by parameter.
    by_arg: Vec<Flow>,
    by_param: Vec<Flow>,
    pending: Vec<Value>,
}

#[derive(Clone)]
struct Candidate {
    record: RecordId,
    handler: HandlerId,
    is_refused: bool,
    /// The tag, if the type has one, then the fields.
    parts: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Flow {
    arg: Value,
    param: Value,
    edge: Predecessor,
    target: HandlerId,
}

/// Every field of every variant, with its type.
fn fields(module: &Module, record: RecordId) -> impl Iterator<Item = (Member, Type)> {
    module.records[record].variants.iter().zip(0..).flat_map(move |(all, variant)| {
        all.fields.iter().zip(0..).map(move |(one, field)| (Member { record, variant, field }, one.ty))
    })
}

fn flows_of(flows: &[Flow], key: impl Fn(&Flow) -> Value, value: Value) -> &[Flow] {
    let flows = &flows[flows.partition_point(|flow| key(flow) < value)..];
    &flows[..flows.partition_point(|flow| key(flow) == value)]
}

impl Unboxer {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        if unit.module.records.is_empty() {
            return false;
        }
        unit.need_coldness();
        self.find_flows(unit);
        self.find_candidates(unit);
        self.refuse_by_use(unit);
        self.spread_refusals(unit);
        if !self.by_param.iter().any(|flow| self.accepted(flow.param).is_some()) {
            return false;
        }
        self.add_params(unit);
        nilas_ir::debug::settle_with(unit.f, |exprs, f, value| {
            let candidate = self.accepted(value)?;
            let members: Vec<_> = candidate.parts.iter().map(|&part| exprs.value(f, part)).collect();
            Some(exprs.unpacked(unit.module, candidate.record, &members))
        });
        self.pass_parts(unit);
        for handler in unit.f.handlers.keys() {
            self.split_escaping_edges(unit.f, handler);
        }
        for handler in unit.f.handlers.keys() {
            self.replace_uses(unit, handler);
        }
        unit.graph.forget();
        unit.f.resolve_aliases();
        true
    }

    fn accepted(&self, value: Value) -> Option<&Candidate> {
        self.params[value].as_deref().filter(|candidate| !candidate.is_refused)
    }

    fn find_flows(&mut self, unit: &Unit) {
        let (f, cfg) = (&*unit.f, &unit.graph.cfg);
        self.by_arg.clear();
        for &target in cfg.order() {
            for &edge in cfg.predecessors(target) {
                let pairs =
                    f.edge_args(&f[edge.handler].edges[edge.edge as usize]).iter().zip(f.params(target));
                let pairs = pairs.filter(|&(&arg, _)| {
                    matches!(f[arg].ty, Type::PTR | Type::REF) || f[arg].ty.as_record().is_some()
                });
                self.by_arg.extend(pairs.map(|(&arg, &param)| Flow { arg, param, edge, target }));
            }
        }
        self.by_param.clone_from(&self.by_arg);
        self.by_arg.sort_by_key(|flow| flow.arg);
        self.by_param.sort_by_key(|flow| flow.param);
    }

    /// The parameters that a record under construction can reach.
    fn find_candidates(&mut self, unit: &Unit) {
        self.params.clear();
        let built = self.by_param.iter().filter(|flow| unit.f[flow.arg].op == Op::Record);
        let mut reached: Vec<(Flow, RecordId)> =
            built.map(|&flow| (flow, unit.f[flow.arg].get::<Member>().record)).collect();
        while let Some((flow, record)) = reached.pop() {
            if self.params[flow.param].is_none() && fields(unit.module, record).nth(MAX_FIELDS).is_none() {
                self.params[flow.param] = Some(Box::new(Candidate {
                    record,
                    handler: flow.target,
                    is_refused: false,
                    parts: Vec::new(),
                }));
                reached.extend(
                    flows_of(&self.by_arg, |flow| flow.arg, flow.param).iter().map(|&next| (next, record)),
                );
            }
        }
    }

    fn refuse(&mut self, param: Value) {
        if let Some(candidate) = self.params[param].as_mut().filter(|candidate| !candidate.is_refused) {
            candidate.is_refused = true;
            self.pending.push(param);
        }
    }

    fn projects(&self, inst: &Inst) -> Option<&Candidate> {
        let candidate = matches!(inst.op, Op::Tag | Op::Field).then(|| self.accepted(inst.args[0]))??;
        (candidate.record == inst.get::<Member>().record).then_some(candidate)
    }

    fn refuse_by_use(&mut self, unit: &Unit) {
        for &handler in unit.graph.cfg.order() {
            for &value in unit.f.body(handler).iter() {
                for &operand in unit.f.operands(value) {
                    let is_whole = self.projects(&unit.f[value]).is_none();
                    if is_whole
                        && self
                            .accepted(operand)
                            .is_some_and(|candidate| !can_rebuild(unit, candidate, handler))
                    {
                        self.refuse(operand);
                    }
                }
            }
        }
    }

    fn spread_refusals(&mut self, unit: &Unit) {
        let mut flows = self.by_param.clone();
        loop {
            flows.drain(..).for_each(|flow| self.check_flow(unit, flow));
            let Some(param) = self.pending.pop() else { break };
            flows.extend(flows_of(&self.by_arg, |flow| flow.arg, param));
            flows.extend(flows_of(&self.by_param, |flow| flow.param, param));
        }
    }

    fn check_flow(&mut self, unit: &Unit, flow: Flow) {
        let (from, to, arg) = (self.accepted(flow.arg), self.accepted(flow.param), &unit.f[flow.arg]);
        let is_indirect = unit.f[unit.f.exit(flow.edge.handler)].op == Op::JumpIndirect;
        let is_cold =
            unit.graph.coldness.is_cold_edge(&unit.graph.cfg, flow.edge.handler, flow.edge.edge as usize);
        match (from, to) {
            (Some(from), Some(to)) if from.record == to.record => {}
            (_, Some(_)) if matches!(arg.op, Op::Poison | Op::Undef) => {}
            (_, Some(to)) if arg.op == Op::Record && arg.get::<Member>().record == to.record => {}
            (None, Some(to)) if !is_indirect && arg.op != Op::Record && can_unpack(unit, flow.param, to) => {}
            (_, Some(_)) => self.refuse(flow.param),
            (Some(from), None) => {
                let is_rare = is_cold && !unit.graph.coldness.is_cold(from.handler)
                    || [flow.edge.handler, flow.target].iter().any(|&place| can_rebuild(unit, from, place));
                if is_indirect || !is_rare {
                    self.refuse(flow.arg);
                }
            }
            (None, None) => {}
        }
    }

    fn add_params(&mut self, unit: &mut Unit) {
        for &handler in unit.graph.cfg.order() {
            for index in 0..unit.f.params(handler).len() {
                if let Some(candidate) =
                    self.params[unit.f.params(handler)[index]].as_mut().filter(|c| !c.is_refused)
                {
                    let tag = unit.module.records[candidate.record].has_tag().then_some(Type::I32);
                    let types =
                        tag.into_iter().chain(fields(unit.module, candidate.record).map(|field| field.1));
                    candidate.parts = types.map(|ty| unit.f.add_param(handler, ty)).collect();
                }
            }
        }
    }

    /// Adds the arguments for the new parameters. The old ones get poison, and are left for `sweep`.
    fn pass_parts(&self, unit: &mut Unit) {
        let f = &mut *unit.f;
        for &target in unit.graph.cfg.order() {
            for &Predecessor { mut handler, edge } in unit.graph.cfg.predecessors(target) {
                let mut edge = edge as usize;
                for index in 0..f.edge_args(&f[handler].edges[edge]).len() {
                    let Some(candidate) = self.accepted(f.params(target)[index]) else { continue };
                    let arg = f.edge_args(&f[handler].edges[edge])[index];
                    let parts = self.known_parts(f, unit.module, candidate, arg).unwrap_or_else(|| {
                        if f[handler].edges.len() > 1 {
                            (handler, edge) = (edit::split_edge(f, handler, edge), 0);
                        }
                        let project = |(member, ty)| {
                            edit::add_last(f, handler, Inst::new(Op::Field, ty, &[arg]).with(member))
                        };
                        fields(unit.module, candidate.record).map(project).collect()
                    });
                    let poison = f.poison(f[arg].ty);
                    let args = &mut f.handlers[handler].edges[edge].args;
                    args.as_mut_slice(&mut f.lists)[index] = poison;
                    args.extend(parts, &mut f.lists);
                }
            }
        }
    }

    fn known_parts(
        &self,
        f: &mut Function,
        module: &Module,
        to: &Candidate,
        arg: Value,
    ) -> Option<Vec<Value>> {
        if let Some(from) = self.accepted(arg) {
            return Some(from.parts.clone());
        }
        match f[arg].op {
            Op::Poison | Op::Undef => {
                let op = f[arg].op;
                Some(to.parts.iter().map(|&part| f.constant(Inst::new(op, f[part].ty, &[]))).collect())
            }
            Op::Record => {
                let variant = f[arg].get::<Member>().variant;
                let tag = module.records[to.record].has_tag().then(|| f.int(Type::I32, variant.into()));
                let part = |(member, ty): (Member, Type)| {
                    if member.variant == variant {
                        f.operands(arg)[usize::from(member.field)]
                    } else {
                        f.poison(ty)
                    }
                };
                Some(tag.into_iter().chain(fields(module, to.record).map(part)).collect())
            }
            _ => None,
        }
    }

    fn split_escaping_edges(&self, f: &mut Function, handler: HandlerId) {
        for index in 0..f[handler].edges.len() {
            let escapes =
                f.edge_args(&f[handler].edges[index]).iter().any(|&arg| self.accepted(arg).is_some());
            if escapes && f[handler].edges.len() > 1 {
                edit::split_edge(f, handler, index);
            }
        }
    }

    fn replace_uses(&self, unit: &mut Unit, mut handler: HandlerId) {
        let f = &mut *unit.f;
        for index in 0..f.body(handler).len() {
            let value = f.body(handler)[index];
            let Some(candidate) = self.projects(&f[value]) else { continue };
            let (member, has_tag) =
                (f[value].get::<Member>(), unit.module.records[candidate.record].has_tag());
            let part = match fields(unit.module, member.record).position(|field| field.0 == member) {
                Some(place) if f[value].op == Op::Field => candidate.parts[place + usize::from(has_tag)],
                _ if has_tag => candidate.parts[0],
                _ => f.int(Type::I32, 0),
            };
            edit::replace(f, value, part);
        }
        let mut whole: SmallVec<[Value; 2]> = SmallVec::new();
        edit::map_uses(f, handler, |_, value| {
            whole.extend((self.accepted(value).is_some() && !whole.contains(&value)).then_some(value));
            value
        });
        for param in whole {
            let Some(candidate) = self.accepted(param) else { continue };
            let rebuilt = rebuild(f, unit.module, candidate, f[param].ty, &mut handler);
            edit::map_uses(f, handler, |_, value| if value == param { rebuilt } else { value });
        }
    }
}

fn is_plain_struct(unit: &Unit, candidate: &Candidate) -> bool {
    let record = &unit.module.records[candidate.record];
    record.allocator.is_none() && !record.has_tag()
}

fn can_rebuild(unit: &Unit, candidate: &Candidate, place: HandlerId) -> bool {
    let (loops, coldness) = (&unit.graph.loops, &unit.graph.coldness);
    coldness.is_cold(place) && !coldness.is_cold(candidate.handler)
        || loops.nesting(place) < loops.nesting(candidate.handler)
        || is_plain_struct(unit, candidate)
}

/// Whether the fields of any argument can be read on its edge. A pointer is known to be a box only if the
/// handler is sure to project it.
fn can_unpack(unit: &Unit, param: Value, candidate: &Candidate) -> bool {
    let mut start = unit
        .f
        .body(candidate.handler)
        .iter()
        .take(64)
        .map(|&value| &unit.f[value])
        .take_while(|inst| !inst.has_effect());
    is_plain_struct(unit, candidate)
        || !unit.module.records[candidate.record].has_tag()
            && start.any(|inst| inst.op == Op::Field && inst.args[0] == param)
}

/// Builds the record at the start of a handler, whose body may move to a new one.
fn rebuild(
    f: &mut Function,
    module: &Module,
    candidate: &Candidate,
    ty: Type,
    handler: &mut HandlerId,
) -> Value {
    let (start, record) = (*handler, &module.records[candidate.record]);
    let mut parts = &candidate.parts[usize::from(record.has_tag())..];
    let mut build = |f: &mut Function, variant: usize| {
        let own = parts.split_off(..record.variants[variant].fields.len()).unwrap_or_default();
        let member = Member { record: candidate.record, variant: variant as u16, field: 0 };
        Inst { list: f.list(own), ..Inst::new(Op::Record, ty, &[]).with(member) }
    };
    if !record.has_tag() {
        let inst = build(f, 0);
        let value = edit::derive(f, f.body(start)[0], inst);
        edit::insert(f, start, 0, &[value]);
        return value;
    }
    *handler = edit::split(f, start, 0);
    f[start].edges.clear();
    for variant in 0..record.variants.len() {
        let (arm, inst) = (edit::add_jump(f, Edge::new(*handler, ValueList::new())), build(f, variant));
        let value = edit::add_last(f, arm, inst);
        f[arm].edges[0].args = f.list(&[value]);
        f[start].edges.push(Edge::new(arm, ValueList::new()));
    }
    // The whole record may be poison, which it is defined to pass on.
    let tag = edit::add_last(f, start, Inst::new(Op::Freeze, Type::I32, &[candidate.parts[0]]));
    let cases = f
        .cases
        .push((1..record.variants.len() as u32).map(|edge| Case { value: edge.into(), edge }).collect());
    edit::rewrite(f, f.exit(start), Inst::new(Op::Switch, Type::VOID, &[tag]).with(cases));
    f.add_param(*handler, ty)
}
