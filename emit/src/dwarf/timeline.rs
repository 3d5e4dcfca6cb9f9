//! What each binding is and where each value lies, along the printed code.

use super::chunk::Moment;
use super::holdings::{Holding, State, holding_of};
use super::places::{Phase, Places, Stepper};
use super::{Listing, Subject, Tracker};
use cranelift_entity::EntityRef;
use nilas_ir::debug::{BindingId, ExprId, Fuel, OutOfFuel, View};
use nilas_isa::{OpcodeTraits, Operand, Reg, VReg};

pub struct Timeline {
    pub bindings: Changes<ExprId>,
    pub values: Changes<Option<Holding>>,
    /// For each call, by its index in the listing, what its operands' values are held in meanwhile.
    pub survivors: Vec<(usize, Holding)>,
    /// Its one key is false during a tail call, whose frame a debugger may still show.
    pub has_stack: Changes<bool>,
}

/// For each of some keys, a value that changes at certain moments. They are set in order of time, and
/// read once [`Changes::index`] has run.
pub struct Changes<T> {
    initial: T,
    latest: Vec<T>,
    all: Vec<Change<T>>,
    /// By key: where its changes start.
    starts: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Change<T> {
    key: u32,
    moment: Moment,
    value: T,
}

impl<T: Copy + PartialEq> Changes<T> {
    fn new(key_count: usize, initial: T) -> Changes<T> {
        Changes { initial, latest: vec![initial; key_count], all: Vec::new(), starts: vec![0; key_count + 2] }
    }

    #[inline]
    fn latest(&self, key: usize) -> T {
        self.latest[key]
    }

    #[inline]
    fn set(&mut self, key: usize, moment: Moment, value: T) {
        if std::mem::replace(&mut self.latest[key], value) != value {
            self.all.push(Change { key: key as u32, moment, value });
            self.starts[key + 2] += 1;
        }
    }

    /// Sorts the changes by key, by counting.
    fn index(&mut self) {
        (2..self.starts.len()).for_each(|key| self.starts[key] += self.starts[key - 1]);
        for change in self.all.clone() {
            let next = &mut self.starts[change.key as usize + 1];
            self.all[*next as usize] = change;
            *next += 1;
        }
    }

    /// The value at a moment. Lowers `until` to when that changes.
    #[inline]
    pub fn at(&self, key: usize, moment: Moment, until: &mut Moment) -> T {
        let list = &self.all[self.starts[key] as usize..self.starts[key + 1] as usize];
        let next = list.partition_point(|change| change.moment <= moment);
        *until = list.get(next).map_or(*until, |change| change.moment.min(*until));
        next.checked_sub(1).map_or(self.initial, |index| list[index].value)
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
        };
        let fuel = &mut Fuel::for_size(listing.insts.len() + trail.lets.all().len());
        if timeline
            .follow_lets(subject, listing, fuel)
            .and_then(|()| timeline.follow_values(subject, listing, fuel))
            .is_err()
        {
            timeline.bindings = Changes::new(binding_count, ExprId::MISSING);
        }
        timeline.bindings.index();
        timeline.values.index();
        timeline.has_stack.index();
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
        let Subject { code, tracker: Tracker { places, sites, .. }, assembly, .. } = subject;
        let exact = Stepper { code, machine: assembly.machine, followed: Some(&places.followed) };
        let (mut state, mut other, mut changed) = (State::default(), State::default(), Vec::new());
        let mut expected = None;
        for (index, printed) in listing.insts.iter().enumerate() {
            let Some(id) = printed.inst else { continue };
            let (inst, rivals) = (&code.insts[id as usize], sites.rivals(id));
            let is_shared_further =
                !rivals.is_empty() && rivals.len() > sites.rivals(id.wrapping_sub(1)).len();
            if expected.replace(id + 1) != Some(id) || is_shared_further || places.starts_block(id) {
                std::mem::swap(&mut state, &mut other);
                fuel.burn(places.restore(exact, id, &mut state))?;
                let mut rival_state = State::default();
                for &rival in rivals {
                    fuel.burn(places.restore(exact, rival, &mut rival_state))?;
                    state.intersect(&rival_state);
                }
                self.note_differences(&other, &state, &mut changed);
            }
            let stepper = Stepper { followed: exact.followed.filter(|_| rivals.is_empty()), ..exact };
            stepper.step(inst, Phase::Before, &mut state, &mut |value| changed.push(value));
            self.choose_places(places, &state, &mut changed, Moment::before(index));
            let traits = assembly.machine.info(inst).traits;
            if traits.intersects(OpcodeTraits::CALLS | OpcodeTraits::TAIL_CALLS) {
                stepper.step(inst, Phase::During, &mut state, &mut |value| changed.push(value));
                self.choose_places(places, &state, &mut changed, Moment::during(index));
                self.note_call(code.operands_of(inst), traits, &state, index);
            }
            stepper.step(inst, Phase::After, &mut state, &mut |value| changed.push(value));
            self.choose_places(places, &state, &mut changed, Moment::before(index + 1));
        }
        Ok(())
    }

    /// Finds the values that lose their chosen place, or gain a better one. The new state is sorted.
    fn note_differences(&self, old: &State, new: &State, changed: &mut Vec<VReg>) {
        let chosen = |holding: &Holding| self.values.latest(holding.value().index());
        let lost = old
            .holdings()
            .iter()
            .filter(|&it| chosen(it) == Some(*it) && new.holdings().binary_search(it).is_err());
        let gained =
            new.holdings().iter().filter(|it| chosen(it).is_none_or(|chosen| chosen.bytes() < it.bytes()));
        changed.extend(lost.chain(gained).map(|holding| holding.value()));
    }

    fn note_call(&mut self, operands: &[Operand], traits: OpcodeTraits, state: &State, index: usize) {
        if traits.contains(OpcodeTraits::TAIL_CALLS) {
            self.has_stack.set(0, Moment::during(index), false);
            self.has_stack.set(0, Moment::before(index + 1), true);
        }
        for (value, _) in operands.iter().filter_map(holding_of) {
            let holding =
                state.holdings().iter().filter(|it| it.value() == value).max_by_key(|it| it.bytes());
            self.survivors.extend(holding.map(|&holding| (index, holding)));
        }
    }

    /// A value stays where it is for as long as it can, which keeps the lists short.
    #[inline]
    fn choose_places(&mut self, places: &Places, state: &State, changed: &mut Vec<VReg>, moment: Moment) {
        while let Some(value) = changed.pop() {
            if places.wanted.contains(value) {
                let current = self.values.latest(value.index());
                let holdings = state.holdings().iter().copied().filter(|holding| holding.value() == value);
                self.values.set(
                    value.index(),
                    moment,
                    holdings.max_by_key(|&it| (it.bytes(), Some(it) == current, it)),
                );
            }
        }
    }

    #[inline]
    pub fn binding(&self, id: BindingId, moment: Moment, until: &mut Moment) -> ExprId {
        self.bindings.at(id.index(), moment, until)
    }
}
