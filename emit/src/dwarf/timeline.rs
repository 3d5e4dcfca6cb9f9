//! What each binding is and where each value lies, along the printed code.

use super::chunk::Moment;
use super::places::{Holding, Naming, Phase, Place, State, arrival};
use super::{Listing, Subject};
use cranelift_entity::{EntityRef, EntitySet};
use nilas_ir::debug::{BindingId, ExprId, Form, Fuel, OutOfFuel, View};
use nilas_isa::{Anchor, FrameSlotId, Location, OpcodeTraits, Operand, Reg, VReg};

pub struct Timeline {
    pub bindings: Changes<ExprId>,
    pub values: Changes<Option<Holding>>,
    /// For each call, by its index in the listing, what its operands' values are held in meanwhile.
    pub survivors: Vec<(usize, Holding)>,
    /// Its one key is false during a tail call, whose frame a debugger may still show.
    pub has_stack: Changes<bool>,
    /// The slots that the code mentions. The others have no place in the frame.
    pub slots: EntitySet<FrameSlotId>,
}

/// For each of some keys, a value that changes at certain moments.
pub struct Changes<T> {
    initial: T,
    lists: Vec<Vec<(Moment, T)>>,
}

impl<T: Copy + PartialEq> Changes<T> {
    fn new(key_count: usize, initial: T) -> Changes<T> {
        Changes { initial, lists: vec![Vec::new(); key_count] }
    }

    fn latest(&self, key: usize) -> T {
        self.lists[key].last().map_or(self.initial, |&(_, value)| value)
    }

    #[inline]
    fn set(&mut self, key: usize, moment: Moment, value: T) {
        self.lists[key].pop_if(|(last, _)| *last == moment);
        if self.latest(key) != value {
            self.lists[key].push((moment, value));
        }
    }

    /// The value at a moment. Lowers `until` to when that changes.
    #[inline]
    pub fn at(&self, key: usize, moment: Moment, until: &mut Moment) -> T {
        let list = &self.lists[key];
        let next = list.partition_point(|&(start, _)| start <= moment);
        *until = list.get(next).map_or(*until, |&(start, _)| start.min(*until));
        next.checked_sub(1).map_or(self.initial, |index| list[index].1)
    }
}

impl Timeline {
    pub fn new(subject: Subject, listing: &Listing) -> Timeline {
        let Subject { trail, code, .. } = subject;
        let binding_count = trail.bindings().len();
        let mut timeline = Timeline {
            bindings: Changes::new(binding_count, ExprId::MISSING),
            values: Changes::new(code.vregs.len() + Reg::COUNT, None),
            survivors: Vec::new(),
            has_stack: Changes::new(1, true),
            slots: EntitySet::new(),
        };
        let fuel = &mut Fuel::for_size(listing.insts.len() + trail.lets.all().len());
        if timeline
            .follow_lets(subject, listing, fuel)
            .and_then(|()| timeline.follow_values(subject, listing, fuel))
            .is_err()
        {
            timeline.bindings = Changes::new(binding_count, ExprId::MISSING);
        }
        timeline
    }

    fn follow_lets(
        &mut self,
        Subject { trail, tracker, .. }: Subject,
        listing: &Listing,
        fuel: &mut Fuel,
    ) -> Result<(), OutOfFuel> {
        let mut view = View::new(trail.bindings().len());
        // The bindings on which the instructions that one stands for disagree.
        let mut disputed: Vec<u32> = Vec::new();
        for (index, printed) in listing.insts.iter().enumerate() {
            let Some(inst) = printed.inst else { continue };
            let (moment, lets) = (Moment::before(index), tracker.sites.of(inst).lets);
            view.move_to(&trail.lets, lets, fuel)?;
            for &key in view.touched.iter().chain(&disputed) {
                self.bindings.set(key as usize, moment, view.value(key));
            }
            disputed.clear();
            for &rival in tracker.sites.rivals(inst) {
                view.move_to(&trail.lets, tracker.sites.of(rival).lets, fuel)?;
                for &key in &view.touched {
                    if view.value(key) != self.bindings.latest(key as usize) {
                        self.bindings.set(key as usize, moment, ExprId::MISSING);
                        disputed.push(key);
                    }
                }
            }
            view.move_to(&trail.lets, lets, fuel)?;
        }
        Ok(())
    }

    fn follow_values(
        &mut self,
        subject: Subject,
        listing: &Listing,
        fuel: &mut Fuel,
    ) -> Result<(), OutOfFuel> {
        let Subject { code, tracker, assembly, .. } = subject;
        let (machine, wanted) = (assembly.machine, wanted_values(subject));
        let (mut state, mut other, mut changed) = (State::default(), State::default(), Vec::new());
        let mut expected = None;
        for (index, printed) in listing.insts.iter().enumerate() {
            let Some(id) = printed.inst else { continue };
            let (inst, rivals) = (&code.insts[id as usize], tracker.sites.rivals(id));
            let is_shared_further = id > 0 && rivals.len() > tracker.sites.rivals(id - 1).len();
            if expected != Some(id) || is_shared_further || tracker.places.starts_block(id) {
                changed.extend(state.0.iter().map(|it| it.value).filter(|&value| wanted.contains(value)));
                fuel.burn(tracker.places.restore(code, machine, id, &mut state))?;
                for &rival in rivals {
                    fuel.burn(tracker.places.restore(code, machine, rival, &mut other))?;
                    other.0.sort_unstable();
                    state.intersect(&other);
                }
                changed.extend(state.0.iter().map(|it| it.value).filter(|&value| wanted.contains(value)));
            }
            expected = Some(id + 1);
            if machine.info(inst).traits.contains(OpcodeTraits::TAIL_CALLS) {
                self.has_stack.set(0, Moment::during(index), false);
                self.has_stack.set(0, Moment::before(index + 1), true);
            }
            let naming = if rivals.is_empty() { Naming::Exact } else { Naming::Shared };
            let phases = [Phase::Before, Phase::During, Phase::After];
            for (phase, moment) in phases.into_iter().zip([
                Moment::before(index),
                Moment::during(index),
                Moment::before(index + 1),
            ]) {
                state.step(code, machine, inst, phase, naming, &mut |value| {
                    changed.extend(wanted.contains(value).then_some(value))
                });
                changed.drain(..).for_each(|value| self.choose_place(&state, value, moment));
                if phase == Phase::During
                    && naming == Naming::Exact
                    && machine.info(inst).traits.contains(OpcodeTraits::CALLS)
                {
                    let is_operand = |it: &&Holding| {
                        code.operands_of(inst).iter().any(|operand| {
                            super::places::holding_of(operand).is_some_and(|(value, _)| value == it.value)
                        })
                    };
                    self.survivors.extend(state.0.iter().filter(is_operand).map(|&holding| (index, holding)));
                }
            }
            for operand in code.operands_of(inst) {
                if let Operand::Address(nilas_isa::Address { anchor: Anchor::Slot(slot), .. }) = *operand {
                    self.slots.insert(slot);
                }
            }
        }
        Ok(())
    }

    /// A value stays where it is for as long as it can, which keeps the lists short.
    #[inline]
    fn choose_place(&mut self, state: &State, value: VReg, moment: Moment) {
        let current = self.values.latest(value.index());
        let holdings = state.0.iter().filter(|holding| holding.value == value);
        let best =
            holdings.max_by_key(|it| (it.bytes, Some(**it) == current, matches!(it.place, Place::Slot(_))));
        self.values.set(value.index(), moment, best.copied());
    }

    #[inline]
    pub fn binding(&self, id: BindingId, moment: Moment, until: &mut Moment) -> ExprId {
        self.bindings.at(id.index(), moment, until)
    }
}

/// The values that some phantom mentions.
fn wanted_values(Subject { trail, code, tracker, .. }: Subject) -> EntitySet<VReg> {
    let mut wanted = EntitySet::new();
    for id in trail.exprs.ids() {
        if let Form::Value(value) = trail.exprs[id].form {
            wanted.extend(tracker.values.register(value));
        }
    }
    for argument in &tracker.values.arguments {
        if let Location::Reg(reg) = argument.location {
            wanted.insert(arrival(code, reg));
        }
    }
    wanted
}
