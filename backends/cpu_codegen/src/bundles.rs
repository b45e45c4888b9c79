//! Finds operations that are done alike to every field of a record, such as the four pairs of
//! halves in a 16-byte load. Those are done to the records as they lie in memory, so that the
//! transpositions after the load and before the store cancel.

use std::rc::Rc;

use anywarp_ir::edit::Values;
use anywarp_ir::{BlockData, Compound, Inst, Op, Space, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::plan::Plan;
use crate::shape::LANES;

pub struct Bundle<'k> {
    /// In the order of their fields.
    pub insts: Vec<&'k Inst>,
    /// For dot products, the sum that they start from, and the only result that is used elsewhere.
    pub chain: Option<(Value, Value)>,
}

/// By each of their results.
pub type Bundles<'k> = FxHashMap<Value, Rc<Bundle<'k>>>;

/// For each field, all of its record, and its own place in that.
type Fields = FxHashMap<Value, (Values, usize)>;

type Uses = SecondaryMap<Value, u32>;

pub fn find<'k>(plan: &Plan<'k>) -> Bundles<'k> {
    let mut bundles = Bundles::default();
    if !plan.tuning.is_long && plan.tuning.is_narrow {
        let mut uses = Uses::new();
        plan.function.blocks.values().flat_map(BlockData::uses).for_each(|value| uses[value] += 1);
        plan.function.blocks.values().for_each(|data| search(plan, &uses, data, &mut bundles));
    }
    bundles
}

/// The arguments that must be fields. A dot product's sum runs from one field to the next.
pub fn operands(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Compound(Compound::DotBytes(..)) => &inst.args[..2],
        _ => &inst.args,
    }
}

fn search<'k>(plan: &Plan, uses: &Uses, data: &'k BlockData, bundles: &mut Bundles<'k>) {
    let is_candidate = |inst: &&Inst| {
        let is_flag = |&value: &Value| plan.function.types[value] == Type::B1;
        inst.op.is_pure()
            && !inst.op.is_slow()
            && matches!(inst.results[..], [result] if plan.shapes[result].affine().is_none())
            && !inst.args.iter().chain(&inst.results).any(is_flag)
    };
    let candidates: FxHashMap<(Op, Values), &Inst> = (data.insts.iter().filter(is_candidate))
        .map(|inst| ((inst.op, operands(inst).into()), inst))
        .collect();
    let mut fields = Fields::default();
    for inst in &data.insts {
        let record: Values = if loads_records(plan, inst) {
            inst.results.clone()
        } else if is_candidate(&inst)
            && !bundles.contains_key(&inst.results[0])
            && let Some(insts) = siblings(plan, &fields, &candidates, inst)
        {
            let results: Values = insts.iter().map(|inst| inst.results[0]).collect();
            let is_sum = operands(inst).len() < inst.args.len();
            let chain = if is_sum { chain(&insts, uses) } else { None };
            if !is_sum || chain.is_some() {
                let bundle = Rc::new(Bundle { insts, chain });
                bundles.extend(results.iter().map(|&result| (result, bundle.clone())));
            }
            if is_sum { Values::new() } else { results }
        } else {
            continue;
        };
        fields.extend(record.iter().zip(0..).map(|(&it, place)| (it, (record.clone(), place))));
    }
}

/// Whether the warp's records lie end to end.
fn loads_records(plan: &Plan, inst: &Inst) -> bool {
    let Op::Load(access) = inst.op else { return false };
    let count = inst.results.len();
    let bytes = count as i64 * i64::from(plan.function.types[inst.results[0]].bytes());
    count > 1
        && count.is_power_of_two()
        && access.space != Space::Local
        && !access.is_atomic()
        && plan.shapes[inst.args[0]].exact().is_some_and(|address| {
            address.group == LANES
                && address.offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == bytes)
        })
}

fn siblings<'k>(
    plan: &Plan,
    fields: &Fields,
    candidates: &FxHashMap<(Op, Values), &'k Inst>,
    inst: &Inst,
) -> Option<Vec<&'k Inst>> {
    let (model, own) = operands(inst).iter().find_map(|arg| fields.get(arg))?;
    let sibling = |place: usize| {
        let args = operands(inst).iter().map(|arg| match fields.get(arg) {
            Some((record, at)) => (record.len() == model.len() && at == own).then(|| record[place]),
            None => plan.shapes[*arg].is_uniform().then_some(*arg),
        });
        candidates.get(&(inst.op, args.collect::<Option<_>>()?)).copied()
    };
    let bundle: Vec<&Inst> = (0..model.len()).map(sibling).collect::<Option<_>>()?;
    (bundle[*own].results == inst.results).then_some(bundle)
}

/// The ends of the one chain that the dot products make, if nothing else uses its links.
fn chain(insts: &[&Inst], uses: &Uses) -> Option<(Value, Value)> {
    let is_result = |value: Value| insts.iter().any(|inst| inst.results[0] == value);
    let start = insts.iter().map(|inst| inst.args[2]).find(|&sum| !is_result(sum))?;
    let end = insts.iter().try_fold(start, |sum, _| {
        let next = insts.iter().find(|inst| inst.args[2] == sum)?;
        (sum == start || uses[sum] == 1).then_some(next.results[0])
    })?;
    Some((start, end))
}
