//! Call sites: what a caller still knows of the arguments, after the callee has overwritten them.

use super::Subject;
use super::chunk::{Chunk, Edge, Hole, Moment};
use super::entries::{Attr, Shape};
use super::holdings::{Place, holding_of};
use super::locate::{Locator, Source};
use super::timeline::Timeline;
use super::unit::function_entry;
use nilas_ir::Symbol;
use nilas_isa::{Address, Anchor, Location, OpcodeTraits, Operand, Origin, RegClass, VReg};

/// Describes the instruction at this index of the listing, if it is a call. Gives its callee.
pub fn describe(
    subject: Subject,
    timeline: &Timeline,
    locator: &mut Locator,
    index: usize,
    id: u32,
    entries: &mut Chunk,
) -> Option<Symbol> {
    let inst = &subject.code.insts[id as usize];
    let traits = subject.assembly.machine.info(inst).traits;
    traits.intersects(OpcodeTraits::CALLS | OpcodeTraits::TAIL_CALLS).then_some(())?;
    let is_shared = !subject.tracker.sites.rivals(id).is_empty();
    let describe = |locator: &mut Locator, value| {
        locator.start(Moment::during(index));
        !is_shared && known_value(subject, timeline, locator, index, value).is_some()
    };
    let (callee, operands) = subject.code.operands_of(inst).split_first()?;
    let symbol = match *callee {
        Operand::Address(Address { anchor: Anchor::Symbol(symbol), offset: 0, .. }) => Some(symbol),
        _ => None,
    };
    let symbol = symbol.filter(|&symbol| subject.assembly.module[symbol].as_function().is_some());
    let has_target = holding_of(callee).is_some_and(|(value, _)| describe(locator, value));
    entries.entry(
        Shape::Call,
        &[
            Attr::Hole(Hole::Address(Edge::after(index))),
            symbol.map_or(Attr::Absent, |symbol| Attr::labelled(function_entry(symbol))),
            if has_target { Attr::Expression(&locator.out) } else { Attr::Absent },
            Attr::flag(traits.contains(OpcodeTraits::TAIL_CALLS)),
        ],
    );
    for operand in operands.iter().filter(|operand| matches!(operand, Operand::Reg(it) if it.role.is_use())) {
        if let Some((value, Place::Reg(reg))) = holding_of(operand)
            && describe(locator, value)
        {
            let known = std::mem::take(&mut locator.out);
            locator.register(reg);
            entries.entry(Shape::Argument, &[Attr::Expression(&locator.out), Attr::Expression(&known)]);
        }
    }
    entries.end_children();
    symbol
}

/// Computes a value in the caller's frame, while a call runs.
fn known_value(
    subject: Subject,
    timeline: &Timeline,
    locator: &mut Locator,
    index: usize,
    value: VReg,
) -> Option<()> {
    let Subject { code, tracker, .. } = subject;
    let info = code.vregs[value];
    (info.bytes <= 8).then_some(())?;
    if let Origin::Constant(recipe) = info.origin {
        let recipe = &code.insts[recipe as usize];
        let bits = match *code.operands_of(recipe).get(1..)? {
            // A move of 32 bits clears the upper half, however its number is written.
            [Operand::Imm(number)] if info.class == RegClass::Int && recipe.size == 4 => {
                (number as u32).into()
            }
            [Operand::Imm(number)] if info.class == RegClass::Int => number as u64,
            [Operand::Address(Address { anchor, offset, .. })] => match anchor {
                Anchor::Slot(slot) => return locator.used_slot(slot, offset.into()),
                Anchor::Symbol(symbol) => return locator.symbol(symbol).map(|()| locator.add(offset.into())),
                Anchor::Pool(entry) if info.class == RegClass::Float => code.pool[entry].bits as u64,
                _ => return None,
            },
            _ => return None,
        };
        locator.number(bits);
        return Some(());
    }
    let survivors = &timeline.survivors[timeline.survivors.partition_point(|&(call, _)| call < index)..];
    let mut holdings = survivors.iter().take_while(|&&(call, _)| call == index).map(|&(_, holding)| holding);
    if let Some(holding) = holdings.find(|holding| holding.value() == value && holding.bytes() >= info.bytes)
    {
        return locator.read(Source::Held(holding.place()));
    }
    let own = tracker
        .values
        .arguments
        .iter()
        .find(|argument| tracker.values.register(argument.value) == Some(value))?;
    if let Location::Reg(reg) = own.location { locator.read(Source::Entry(reg)) } else { None }
}
