//! The entries for one part of a function: its scopes, its variables and their location lists.

use super::chunk::DebugSection::{Info, LocationLists, RangeLists};
use super::chunk::{Chunk, Edge, Hole, LOCATION_CODES, Moment, RANGE_CODES, Target};
use super::entries::{Attr, Shape};
use super::locate::Locator;
use super::scopes::{self, Node};
use super::timeline::Timeline;
use super::types::{open_modules, stripped};
use super::unit::{abstract_entry, function_entry};
use super::{Listing, Subject, calls};
use crate::section::Section;
use gimli::constants::*;
use nilas_ir::Symbol;
use nilas_ir::debug::{Binding, BindingId, ExprId, Form, FrameId, Fuel, ProvenanceId, ScopeId, ScopeKind};
use nilas_isa::Text;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;

/// What one function adds to the debug sections.
#[derive(Default)]
pub struct Sections {
    info: Chunk,
    locations: Chunk,
    ranges: Chunk,
    label_count: u32,
    parts: Vec<[Edge; 2]>,
    inlined: Vec<ScopeId>,
    callees: Vec<Symbol>,
}

/// A variable's offset, size and value, for each of its fragments.
type Parts = SmallVec<[(u64, u64, ExprId); 2]>;

struct Instance<'a> {
    subject: Subject<'a>,
    timeline: &'a Timeline,
    sections: &'a mut Sections,
    locator: Locator<'a>,
    extent: Range<Moment>,
    /// In the order of what they bind.
    bindings: Vec<BindingId>,
    /// When each record that is nowhere is pointed to.
    boxes: BTreeMap<ExprId, Vec<Range<Moment>>>,
    /// The expression of the list entry that is still open, or the only one.
    expression: Chunk,
    fuel: Fuel,
}

/// Where a variable is.
enum Whereabouts {
    Nowhere,
    /// At `Instance::expression`, throughout.
    Fixed,
    Listed(Target),
}

impl Sections {
    fn fresh_label(&mut self) -> Target {
        self.label_count += 1;
        Target::Local(self.label_count - 1)
    }

    /// Which of the labels before and after so many instructions are needed.
    pub fn labels(&self, inst_count: usize) -> Vec<bool> {
        let mut is_needed = vec![false; 2 * inst_count];
        for chunk in [&self.info, &self.locations, &self.ranges] {
            chunk.code_labels(|label| is_needed[label as usize] = true);
        }
        is_needed
    }

    pub fn print(self, Subject { assembly, unit, symbol, .. }: Subject, text: &mut Text) {
        for (section, chunk) in
            [(Info, &self.info), (LocationLists, &self.locations), (RangeLists, &self.ranges)]
        {
            if !chunk.is_empty() {
                assembly.directives.enter_debug(text, section.name());
                chunk.print(assembly, symbol, text);
            }
        }
        assembly.directives.enter(text, Section::TEXT);
        let mut mentions = unit.mentions();
        mentions.parts.insert(symbol, self.parts);
        mentions.inlined.extend(self.inlined);
        mentions.callees.extend(self.callees);
    }
}

/// `part` is a range of the listing.
pub fn describe(
    subject: Subject,
    timeline: &Timeline,
    listing: &Listing,
    part: Range<usize>,
    sections: &mut Sections,
) {
    let Subject { trail, assembly, .. } = subject;
    let source = &assembly.module.source;
    let mut locator = Locator::new(subject, timeline);
    locator.first_box_label = sections.label_count;
    sections.label_count += trail.exprs.ids().len() as u32;
    let mut bindings: Vec<BindingId> = trail.bindings().collect();
    bindings.sort_unstable_by_key(|&id| trail.binding(id));
    let (extent, fuel) = (Moment::before(part.start)..Moment::before(part.end), Fuel::for_size(part.len()));
    let (boxes, expression) = Default::default();
    let mut instance =
        Instance { subject, timeline, sections, locator, extent, bindings, boxes, expression, fuel };

    let depth = open_modules(&mut instance.sections.info, source, source.scopes[trail.scope].parent);
    instance.function();
    instance.scopes(&scopes::find(subject, listing, part.clone()));
    instance.boxes();
    let Instance { mut locator, sections, .. } = instance;
    for index in part {
        let call = listing.insts[index].inst;
        let callee = call
            .and_then(|id| calls::describe(subject, timeline, &mut locator, index, id, &mut sections.info));
        sections.callees.extend(callee);
    }
    (0..=depth).for_each(|_| sections.info.end_children());
}

impl Instance<'_> {
    fn edges(&self, range: &Range<Moment>) -> [Edge; 2] {
        [range.start.start(), range.end.end(self.extent.end)]
    }

    fn function(&mut self) {
        let Subject { assembly, unit, symbol, trail, .. } = self.subject;
        let (module, source) = (assembly.module, &assembly.module.source);
        let (scope, is_main) = (&source.scopes[trail.scope], self.extent.start == Moment(0));
        let name = if is_main { scope.name.clone() } else { format!("{}.cold", scope.name) };
        // Debuggers take any other linkage name for the function's own.
        let is_mangled = is_main && module.name(symbol).starts_with("_Z");
        let linkage_name = if is_mangled { Attr::Text(module.name(symbol)) } else { Attr::Absent };
        let is_external = Attr::flag(is_main && !module[symbol].linkage.is_local());
        let edges @ [start, end] = self.edges(&self.extent);
        let ([file, line], [low, high]) = (Attr::line(scope.line), Attr::bounds(start, end));
        self.locator.start(self.extent.start);
        self.locator.frame_base();
        if is_main {
            self.sections.info.hole(Hole::Define(function_entry(symbol)));
        }
        let (result, base) = (unit.result(source, trail.scope), Attr::Expression(&self.locator.out));
        let values = [
            Attr::Text(&name),
            linkage_name,
            file,
            line,
            result,
            is_external,
            low,
            high,
            base,
            Attr::Present,
            Attr::Present,
        ];
        self.sections.info.entry(Shape::Function, &values);
        self.sections.parts.push(edges);
    }

    /// A block that has no variables gets no entry.
    fn scopes(&mut self, nodes: &[Node]) {
        let (source, unit) = (&self.subject.assembly.module.source, self.subject.unit);
        // None ends an entry's children.
        let mut pending = vec![Some(0)];
        while let Some(step) = pending.pop() {
            let Some(index) = step else {
                self.sections.info.end_children();
                continue;
            };
            let (node, variables) = (&nodes[index], &unit.variables[nodes[index].scope]);
            if index > 0 && (source.scopes[node.scope].kind != ScopeKind::Block || !variables.is_empty()) {
                self.open_scope(node);
                pending.push(None);
            }
            variables.iter().for_each(|&variable| self.variable(variable, node.frame, &node.ranges));
            pending.extend(node.children.iter().rev().copied().map(Some));
        }
    }

    fn open_scope(&mut self, node: &Node) {
        let mut values: SmallVec<[Attr; 6]> = SmallVec::new();
        let mut shapes = [Shape::Block, Shape::ScatteredBlock];
        if let Some(frame) = node
            .frame
            .filter(|_| self.subject.assembly.module.source.scopes[node.scope].kind != ScopeKind::Block)
        {
            let call = self.subject.trail.frames[frame].line;
            let [file, line] = Attr::line(Some(call));
            values.extend([
                Attr::labelled(abstract_entry(node.scope)),
                file,
                line,
                Attr::Unsigned(call.column.into()),
            ]);
            self.sections.inlined.push(node.scope);
            shapes = [Shape::Inlined, Shape::ScatteredInlined];
        }
        if let [only] = &node.ranges[..] {
            let [start, end] = self.edges(only);
            values.extend(Attr::bounds(start, end));
            return self.sections.info.entry(shapes[0], &values);
        }
        let (list, base) = (self.sections.fresh_label(), self.extent.start.start());
        start_list(&mut self.sections.ranges, list, DW_RLE_base_address.0, base);
        for range in &node.ranges {
            let edges = self.edges(range);
            self.sections.ranges.list_entry(self.subject.assembly, RANGE_CODES, base, edges);
        }
        self.sections.ranges.byte(DW_RLE_end_of_list.0);
        values.push(Attr::Hole(Hole::Offset(RangeLists, list)));
        self.sections.info.entry(shapes[1], &values);
    }

    fn variable(&mut self, id: ProvenanceId, frame: Option<FrameId>, ranges: &[Range<Moment>]) {
        let Subject { assembly, unit, trail, .. } = self.subject;
        if let Some(&symbol) = unit.statics.get(&id) {
            return unit.static_variable(assembly, id, symbol, &mut self.sections.info);
        }
        let (source, timeline) = (&assembly.module.source, self.timeline);
        let variable = &source.variables[id];
        let size = stripped(source, variable.ty).map_or(0, |ty| ty.size);
        let whole = Binding { variable: id, frame, fragment: None };
        let rest = &self.bindings[self.bindings.partition_point(|&other| trail.binding(other) < whole)..];
        let own = rest
            .iter()
            .copied()
            .take_while(|&other| Binding { fragment: None, ..trail.binding(other) } == whole);
        let own: SmallVec<[BindingId; 4]> = own.collect();
        let whereabouts =
            self.whereabouts(if own.is_empty() { &[] } else { ranges }, size, |moment, until| {
                let part = |&binding: &BindingId| {
                    let value = Some(timeline.binding(binding, moment, until))
                        .filter(|&value| value != ExprId::MISSING)?;
                    Some(
                        trail
                            .binding(binding)
                            .fragment
                            .map_or((0, u64::MAX, value), |it| (it.offset.into(), it.size.into(), value)),
                    )
                };
                own.iter().filter_map(part).collect()
            });
        let shape = if variable.parameter.is_some() { Shape::Parameter } else { Shape::Variable };
        let [file, line] = Attr::line(variable.line);
        self.variable_entry(
            shape,
            [Attr::name(&variable.name), file, line, unit.types.of_variable(source, id)],
            &whereabouts,
        );
    }

    fn variable_entry(&mut self, shape: Shape, [name, file, line, ty]: [Attr; 4], whereabouts: &Whereabouts) {
        let [fixed, listed] = match *whereabouts {
            Whereabouts::Nowhere => [Attr::Absent, Attr::Absent],
            Whereabouts::Fixed => [Attr::Expression(&self.expression), Attr::Absent],
            Whereabouts::Listed(list) => [Attr::Absent, Attr::Hole(Hole::Offset(LocationLists, list))],
        };
        self.sections.info.entry(shape, &[name, file, line, ty, fixed, listed]);
    }

    /// A nameless variable for each record that an implicit pointer leads to. Inner ones have lower ids.
    fn boxes(&mut self) {
        while let Some((id, mut ranges)) = self.boxes.pop_last() {
            let record = &self.subject.trail.exprs[id];
            let (Form::Boxed(size), contents) = (record.form, record.args[0]) else { continue };
            ranges.sort_unstable_by_key(|range| range.start);
            ranges.dedup_by(|next, range| {
                let touches = next.start <= range.end;
                range.end = range.end.max(if touches { next.end } else { range.end });
                touches
            });
            let whereabouts =
                self.whereabouts(&ranges, size, |_, _| [(0, size, contents)].into_iter().collect());
            let ty = self.sections.fresh_label();
            let info = &mut self.sections.info;
            info.hole(Hole::Define(ty));
            info.entry(Shape::Struct, &[Attr::Absent, Attr::Unsigned(size)]);
            info.end_children();
            info.hole(Hole::Define(Target::Local(self.locator.first_box_label + id.as_u32())));
            let [file, line] = Attr::line(None);
            self.variable_entry(
                Shape::Variable,
                [Attr::Absent, file, line, Attr::labelled(ty)],
                &whereabouts,
            );
        }
    }

    /// Follows a variable of this size over these ranges, and writes its list if it needs one.
    fn whereabouts(
        &mut self,
        ranges: &[Range<Moment>],
        size: u64,
        parts_at: impl Fn(Moment, &mut Moment) -> Parts,
    ) -> Whereabouts {
        let (mark, list) = (self.sections.locations.mark(), self.sections.fresh_label());
        start_list(&mut self.sections.locations, list, DW_LLE_base_address.0, self.extent.start.start());
        let (mut open, mut is_anywhere, mut is_fixed) = (None::<Range<Moment>>, false, true);
        for range in ranges {
            let mut moment = range.start;
            while moment < range.end {
                self.locator.start(moment);
                let parts = parts_at(moment, &mut self.locator.until);
                let is_affordable = self.fuel.burn(1).is_ok();
                let is_known = is_affordable && !parts.is_empty() && self.locator.variable(&parts, size);
                let end = if is_affordable { self.locator.until.min(range.end) } else { range.end };
                let is_same = is_known && is_anywhere && self.locator.out == self.expression;
                is_fixed &= is_same || is_known && !is_anywhere;
                match &mut open {
                    Some(open) if is_same && open.end == moment => open.end = end,
                    _ => {
                        self.close_entry(std::mem::replace(&mut open, is_known.then_some(moment..end)));
                        if is_known {
                            std::mem::swap(&mut self.expression, &mut self.locator.out);
                        }
                    }
                }
                for &record in self.locator.boxes.iter().filter(|_| is_known) {
                    self.boxes.entry(record).or_default().push(moment..end);
                }
                is_anywhere |= is_known;
                moment = end;
            }
        }
        if is_fixed || !is_anywhere {
            self.sections.locations.rewind(mark);
            return if is_anywhere { Whereabouts::Fixed } else { Whereabouts::Nowhere };
        }
        self.close_entry(open);
        self.sections.locations.byte(DW_LLE_end_of_list.0);
        Whereabouts::Listed(list)
    }

    fn close_entry(&mut self, range: Option<Range<Moment>>) {
        let Some(edges) = range.map(|range| self.edges(&range)) else { return };
        let list = &mut self.sections.locations;
        list.list_entry(self.subject.assembly, LOCATION_CODES, self.extent.start.start(), edges);
        list.expression(&self.expression);
    }
}

fn start_list(lists: &mut Chunk, label: Target, base_address_code: u8, base: Edge) {
    lists.hole(Hole::Define(label));
    lists.byte(base_address_code);
    lists.hole(Hole::Address(base));
}
