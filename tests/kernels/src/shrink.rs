//! Makes a failing kernel smaller, by dropping statements and by replacing one with its body.
//!
//! Neither can bring in a race. A body that relies on what encloses it names a register or a label
//! that is declared there, so without that it is no longer PTX, and the attempt is dropped.

use anywarp_forms::Device;

use crate::case::Case;
use crate::random::{Kernel, Part, Statement};

pub fn shrink(mut kernel: Kernel, oracle: &dyn Device, fails: impl Fn(&Case) -> bool) -> Kernel {
    let still_fails = |kernel: &Kernel| kernel.case(oracle).is_ok_and(|case| fails(&case));
    let mut one_block = kernel.clone();
    one_block.launch.grid = [1; 3];
    if still_fails(&one_block) {
        kernel = one_block;
    }
    loop {
        let size = count(&kernel.body);
        for edit in [|_| Vec::new(), bodies] {
            let mut nth = 0;
            while nth < count(&kernel.body) {
                let mut smaller = kernel.clone();
                replace(&mut smaller.body, nth, edit);
                if still_fails(&smaller) {
                    kernel = smaller;
                } else {
                    nth += 1;
                }
            }
        }
        if count(&kernel.body) == size {
            return kernel;
        }
    }
}

fn count(statements: &[Statement]) -> usize {
    statements.iter().map(|statement| 1 + statement.iter().map(count_within).sum::<usize>()).sum()
}

fn count_within(part: &Part) -> usize {
    part.statements().map_or(0, count)
}

fn bodies(statement: Statement) -> Vec<Statement> {
    statement.iter().filter_map(Part::statements).flatten().cloned().collect()
}

/// Replaces the statement that comes `nth` in a walk from the outside in.
fn replace(statements: &mut Vec<Statement>, mut nth: usize, edit: fn(Statement) -> Vec<Statement>) {
    for index in 0..statements.len() {
        if nth == 0 {
            let new = edit(statements.remove(index));
            statements.splice(index..index, new);
            return;
        }
        nth -= 1;
        for body in statements[index].iter_mut().filter_map(Part::statements_mut) {
            match nth.checked_sub(count(body)) {
                Some(rest) => nth = rest,
                None => return replace(body, nth, edit),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use anywarp_forms::Interpreter;

    use super::*;

    #[test]
    fn only_what_matters_is_left() {
        let has_shuffle = |case: &Case| case.ptx.contains("shfl.sync");
        let case = |kernel: &Kernel| kernel.case(&Interpreter::BeforePasses).unwrap();
        let lines = |kernel: &Kernel| case(kernel).ptx.lines().count();
        let is_suitable = |k: &Kernel| has_shuffle(&case(k)) && count(&k.body) > 12;
        let kernel = (0..).map(Kernel::new).find(is_suitable).unwrap();
        let small = shrink(kernel.clone(), &Interpreter::BeforePasses, has_shuffle);
        assert!(has_shuffle(&case(&small)));
        assert!(count(&small.body) <= 3 && lines(&small) < lines(&kernel));
    }
}
